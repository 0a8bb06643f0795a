"""Scores a behavior as it trains, for its best model and for the rules that stop it."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from trainer.config.behavior import BehaviorSettings
from trainer.events import Episode, MeanReward

MEAN_REWARD, ELO = "mean reward", "Elo"
_FEWEST_EPISODES = 100
# The first episodes to end are the short ones, which stops mattering once each agent has had a few.
_EPISODES_FOR_EACH_AGENT = 3
_VERDICTS_PER_WINDOW = 4


class Score(NamedTuple):
    value: float
    measure: str  # MEAN_REWARD or ELO
    episodes: int
    step: int
    lessons: Mapping[str, int]


class Window(NamedTuple):
    """The episodes behind the next score."""

    lessons: Mapping[str, int] | None = None
    episodes: Sequence[Episode] = ()


class Judge:
    def __init__(self, settings: BehaviorSettings, best: Score | None, saved: Window | None = None) -> None:
        self.best = best
        self._settings = settings
        self._lessons, episodes = saved or Window()
        self._episodes = deque(episodes)
        self._wanted_count, self._unjudged_count = _FEWEST_EPISODES, len(episodes)

    @property
    def window(self) -> Window:
        return Window(self._lessons, list(self._episodes))

    def add(self, episodes: Sequence[Episode], lessons: Mapping[str, int], agent_count: int) -> None:
        if lessons != self._lessons:
            self._lessons, self._unjudged_count = lessons, 0
            self._episodes.clear()
        self._wanted_count = max(_FEWEST_EPISODES, _EPISODES_FOR_EACH_AGENT * agent_count)
        self._episodes.extend(episodes)
        self._unjudged_count += len(episodes)
        while len(self._episodes) > self._wanted_count:
            self._episodes.popleft()

    def verdict(self, step: int, elo: float | None, is_last: bool = False) -> Score | None:
        """A score, if enough episodes have come since the last. It may become `best`."""
        lessons, best, count = self._lessons, self.best, len(self._episodes)
        # A run that ends early in a lesson must not leave a model of an easier one as its best.
        is_outgrown = best and (best.lessons != lessons or best.episodes < _FEWEST_EPISODES)
        if lessons is None or (count < self._wanted_count and not (is_last and is_outgrown)):
            return None
        if self._unjudged_count < (1 if is_last else self._wanted_count / _VERDICTS_PER_WINDOW):
            return None
        self._unjudged_count = 0
        value, measure = (MeanReward().add(self._episodes).value, MEAN_REWARD) if elo is None else (elo, ELO)
        score = Score(value, measure, count, step, lessons)
        if not best or is_outgrown or best.measure != measure or value > best.value:
            self.best = score
        return score

    def reason_to_stop(self, score: Score) -> str | None:
        """For the last lesson only."""
        goal, patience = self._settings.stop_at_score, self._settings.stop_after_plateau
        if goal is not None and score.value >= goal:
            over = f" over the last {score.episodes} episodes" * (score.measure == MEAN_REWARD)
            return f"its {score.measure} is {score.value:.5g}{over}, and stop_at_score is {goal:g}"
        if patience and self.best and score.step - self.best.step >= patience:
            return (
                f"its {score.measure} has not passed {self.best.value:.5g} since step {self.best.step}, and "
                f"stop_after_plateau is {patience}"
            )
        return None
