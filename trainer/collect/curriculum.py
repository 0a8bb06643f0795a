"""Which lesson each environment parameter is in, and when it moves on."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from communicator import game
from trainer.config.fields import INT32_MAX
from trainer.config.parameters import CompletionCriteria, Lesson, Parameter
from trainer.config.settings import MAX_GAMES
from trainer.events import Emit, Episode, Notice

_SMOOTHING = 0.25  # the weight of the measure as it stood before the latest episode


class Measures(NamedTuple):
    episode_count: int = 0
    rewards: Sequence[float] = ()
    group_rewards: Sequence[float] = ()
    reward: float | None = None
    smoothed_reward: float | None = None


class CurriculumState(NamedTuple):
    lessons: Mapping[str, int] = {}  # by parameter
    measures: Mapping[str, Measures] = {}  # by behavior


class _Performance:
    """How one behavior has done since any lesson last changed."""

    def __init__(self, window: int, saved: Measures) -> None:
        self.episode_count = saved.episode_count
        self.progress = 0.0
        self.elo: float | None = None
        self.reward, self.smoothed_reward = saved.reward, saved.smoothed_reward
        self._rewards = deque(saved.rewards, window)
        self._group_rewards = deque(saved.group_rewards, window)

    def state(self) -> Measures:
        rewards, group_rewards = list(self._rewards), list(self._group_rewards)
        return Measures(self.episode_count, rewards, group_rewards, self.reward, self.smoothed_reward)

    def add(self, episode: Episode) -> None:
        self.episode_count += 1
        self._rewards.append(episode.reward)
        if not episode.left_early:  # or else it missed some of its group's reward
            self._group_rewards.append(episode.group_reward)
        self.reward = sum(sum(part) / len(part) for part in (self._rewards, self._group_rewards) if part)
        before = self.reward if self.smoothed_reward is None else self.smoothed_reward
        self.smoothed_reward = _SMOOTHING * before + (1 - _SMOOTHING) * self.reward

    def measure(self, criteria: CompletionCriteria) -> float | None:
        if criteria.measure == "reward":
            return self.smoothed_reward if criteria.signal_smoothing else self.reward
        return self.progress if criteria.measure == "progress" else self.elo


class Curriculum:
    def __init__(
        self, parameters: Mapping[str, Parameter], saved: CurriculumState, seed: int, emit: Emit
    ) -> None:
        self._parameters = parameters
        self._seed = seed
        self._emit = emit
        self.lessons = {
            name: min(max(saved.lessons.get(name, 0), 0), len(parameter.curriculum) - 1)
            for name, parameter in parameters.items()
            if len(parameter.curriculum) > 1
        }
        # As in mlagents-learn, a behavior's mean is over the most episodes that any lesson asks of it.
        self._windows: dict[str, int] = {}
        for criteria in (c for parameter in parameters.values() for c in parameter.criteria):
            window = self._windows.get(criteria.behavior, 1)
            self._windows[criteria.behavior] = max(window, criteria.min_lesson_length)
        self._begin_measuring(saved.measures if saved.lessons == self.lessons else {})
        for name in self.lessons:
            self._announce(name)

    @property
    def judged_behaviors(self) -> list[str]:
        return list(self._windows)

    @property
    def is_in_last_lessons(self) -> bool:
        return not self._current_criteria(lambda _: True)

    def state(self) -> CurriculumState:
        return CurriculumState(self.lessons, {name: one.state() for name, one in self._standings.items()})

    def values(self) -> dict[str, game.Parameter]:
        """Each sampler's seed leaves room for every game to add its number."""
        values = {}
        for position, name in enumerate(self._parameters, start=1):
            value = self._lesson(name).value
            sampler = value.sampler_parameters
            seed = sampler.seed if sampler.seed != -1 else self._seed + position * MAX_GAMES
            values[name] = game.Parameter(value.sampler_type, sampler.numbers, seed & INT32_MAX)
        return values

    def observe(self, behavior: str, episodes: Sequence[Episode], progress: float, elo: float | None) -> None:
        if standing := self._standings.get(behavior):
            standing.progress, standing.elo = progress, elo
            for episode in episodes:
                standing.add(episode)

    def advance(self) -> list[CompletionCriteria]:
        """Moves on from each lesson that is complete. Returns the criteria that were met."""
        met = self._current_criteria(self._is_met)
        for name in met:
            self.lessons = self.lessons | {name: self.lessons[name] + 1}  # other threads read the old one
            self._announce(name)
        if met:
            self._begin_measuring({})
        return list(met.values())

    def scalars(self) -> dict[str, float]:
        return {f"Environment/Lesson Number/{name}": number for name, number in self.lessons.items()}

    def outlook(self, behavior: str) -> list[str]:
        """How far away each next lesson is, of those that this behavior decides."""
        lines = []
        for name, criteria in self._current_criteria(lambda c: c.behavior == behavior).items():
            standing = self._standings[behavior]
            shown = "{:.1%}".format if criteria.measure == "progress" else "{:.5g}".format
            now = "none yet" if (value := standing.measure(criteria)) is None else f"now {shown(value)}"
            needs = f"{criteria.measure} above {shown(criteria.threshold)} ({now})"
            if (missing := criteria.min_lesson_length - standing.episode_count) > 0:
                needs += f" and {missing} more episodes"
            lines.append(f"'{name}' is in {self._title(name)}. The next needs {needs}.")
        return lines

    def _current_criteria(
        self, is_wanted: Callable[[CompletionCriteria], bool]
    ) -> dict[str, CompletionCriteria]:
        remaining = {name: self._parameters[name].criteria[number:] for name, number in self.lessons.items()}
        return {
            name: criteria[0] for name, criteria in remaining.items() if criteria and is_wanted(criteria[0])
        }

    def _is_met(self, criteria: CompletionCriteria) -> bool:
        standing = self._standings[criteria.behavior]
        value = standing.measure(criteria)
        is_above = value is not None and value > criteria.threshold
        return is_above and standing.episode_count >= criteria.min_lesson_length

    def _begin_measuring(self, saved: Mapping[str, Measures]) -> None:
        self._standings = {
            behavior: _Performance(window, saved.get(behavior, Measures()))
            for behavior, window in self._windows.items()
        }

    def _lesson(self, name: str) -> Lesson:
        return self._parameters[name].curriculum[self.lessons.get(name, 0)]

    def _title(self, name: str) -> str:
        count = len(self._parameters[name].curriculum)
        return f"lesson '{self._lesson(name).name}' ({self.lessons[name] + 1} of {count})"

    def _announce(self, name: str) -> None:
        value = self._lesson(name).value
        numbers = ", ".join(f"{number:g}" for number in value.sampler_parameters.numbers)
        shown = numbers if value.sampler_type == "constant" else f"{value.sampler_type}({numbers})"
        self._emit(Notice(f"Parameter '{name}' is in {self._title(name)}, with the value {shown}."))
