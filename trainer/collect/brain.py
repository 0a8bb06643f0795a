"""All that the games' side of the trainer keeps for one behavior."""

import itertools
import time
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from communicator.game import DECISION, Actions, Steps, Verdict
from trainer.collect.courier import Courier, Learning
from trainer.collect.curriculum import Curriculum
from trainer.collect.episodes import EpisodeTracker, Tracked
from trainer.collect.hindsight import Hindsight
from trainer.collect.judge import Judge, Score
from trainer.collect.lookout import Lookout
from trainer.collect.policy import Player, Policy
from trainer.collect.screening import Screen
from trainer.collect.self_play import League, Roster, RosterState
from trainer.collect.survey import Survey
from trainer.config.behavior import BehaviorSettings
from trainer.events import (
    Counts,
    Emit,
    Episode,
    EpisodesCompleted,
    Notice,
    OpenEpisodes,
    Progress,
    SummaryDue,
)
from trainer.experience.rollout import Choices

_RECENT_EPISODES = 20


class Standing(NamedTuple):
    """What the games' side adds to a checkpoint."""

    progress: Progress = Progress()
    recent_rewards: Sequence[float] = ()
    self_play: RosterState | None = None
    random: Mapping[str, Any] | None = None  # the state of the generator that chooses actions and opponents
    counts: Counts = Counts()


class Brain:
    """With no `courier` it only acts. After `last_step` it still acts, for the sake of other behaviors."""

    def __init__(
        self,
        *,
        name: str,
        settings: BehaviorSettings,
        policy: Player,
        courier: Courier | None,
        start: Standing,
        last_step: int | None,
        curriculum: Curriculum,
        league: League,
        random: np.random.Generator,
        emit: Emit,
        best: Score | None = None,
        survey: Survey | None = None,
    ) -> None:
        self.survey = survey
        self.judge = Judge(settings, best)
        self.name = name
        self.start = start.progress
        self.step = self.start.step
        self.lookout = Lookout(name, emit)
        self.games_in_exchange: set[int] = set()  # two teams in one exchange count as one
        self._counts_at_start = start.counts
        self._exchange_count = self._episode_count = 0
        self.checkpoint_is_due = False
        self._settings = settings
        self._policy = policy
        self._courier = courier
        self._last_step = last_step
        self._emit = emit
        self._clock_origin = time.monotonic() - self.start.seconds
        self._trackers: dict[tuple[int, int], EpisodeTracker] = {}  # by game and team
        self._serials = itertools.count()
        self._hindsights: dict[int, Hindsight] = {}  # by game
        self._recent_rewards = deque(start.recent_rewards, _RECENT_EPISODES)
        self._screen = Screen(all(network.normalize for network in settings.networks.values()), emit)
        self._random = random
        if start.random and courier:
            random.bit_generator.state = start.random
        self._curriculum, self._league = curriculum, league
        self._roster = None
        if settings.self_play and courier and isinstance(policy, Policy):
            state = start.self_play or RosterState(settings.self_play.initial_elo)
            self._roster = Roster(settings.self_play, policy, state, random)
            league.join(name, self._roster, state.learning_team)

    @property
    def progress(self) -> Progress:
        return Progress(self.step, time.monotonic() - self._clock_origin)

    @property
    def update_count(self) -> int:
        return self._courier.update_count if self._courier else 0

    @property
    def seconds_waiting_for_updates(self) -> float:
        return self._courier.seconds_waiting if self._courier else 0.0

    @property
    def counts(self) -> Counts:
        added = self._exchange_count, self._episode_count, self.update_count
        return Counts(*(before + more for before, more in zip(self._counts_at_start, added, strict=True)))

    @property
    def is_finished(self) -> bool:
        return self._last_step is not None and self.step >= self._last_step

    def standing(self) -> Standing:
        self_play = self._roster.state(self._league.learning_team) if self._roster else None
        return Standing(
            self.progress,
            list(self._recent_rewards),
            self_play,
            self._random.bit_generator.state,
            self.counts,
        )

    def summary_due(self, progress: Progress, is_last: bool = False) -> SummaryDue:
        scalars = self._curriculum.scalars() | (self._roster.take_scalars() if self._roster else {})
        scalars |= self._courier.take_scalars() if self._courier else {}
        remarks = self._curriculum.outlook(self.name) if self._courier else []
        return SummaryDue(self.name, progress, is_last, scalars, remarks, self.counts, self._open_episodes())

    def oldest_open_serial(self) -> int:
        """Every episode with a lower number is over."""
        serials = (tracker.open_episodes() for tracker in self._trackers.values())
        return int(np.concatenate([*serials, [next(self._serials)]]).min())

    def respond(self, game: int, steps: Steps) -> Actions:
        if not steps.is_provisional:
            return self._play(game, steps, self._policy)
        if game not in self._hindsights:
            self._hindsights[game] = Hindsight(self._policy)
        return self._hindsights[game].act(steps)

    def settle(self, game: int, verdicts: Sequence[Verdict]) -> None:
        for steps, made in self._hindsights[game].settle(verdicts) if game in self._hindsights else ():
            self.games_in_exchange.discard(game)  # each came in an exchange of its own
            self._play(game, steps, made)

    def forget_agents(self, game: int) -> None:
        self._trackers = {key: tracker for key, tracker in self._trackers.items() if key[0] != game}
        self._hindsights.pop(game, None)

    def _play(self, game: int, steps: Steps, policy: Player) -> Actions:
        steps, broken = self._screen.clean(game, steps)
        tracker, counts = self._tracker(game, steps.team), not self.is_finished
        if self._roster:
            self._roster.is_finished = self.is_finished
            if not self._league.is_learning(self.name, steps.team, steps.decision_count):
                policy, counts = self._roster.opponent_policy, False
        tracked = tracker.track(steps, broken)
        actions, choices, memories = policy.act(steps, tracked.memories)
        if memories is not None:
            tracker.remember(tracked, memories)
        if counts and (broken is None or not broken.all()):
            if game not in self.games_in_exchange:
                self.games_in_exchange.add(game)
                self._exchange_count += 1
            self.lookout.see(game, steps, actions)
            self._count(steps, tracked, choices)
        if steps.decision_count < len(steps.agent_ids):
            deciding = steps.kinds == DECISION
            return Actions(actions.continuous[deciding], actions.discrete[deciding])
        return actions

    def _tracker(self, game: int, team: int) -> EpisodeTracker:
        if (game, team) not in self._trackers:
            self._trackers[game, team] = EpisodeTracker(
                self._serials, self._policy.memory_size, self._settings.trainer_type == "poca"
            )
        return self._trackers[game, team]

    def _counted_trackers(self) -> list[EpisodeTracker]:
        if not self._roster:
            return list(self._trackers.values())
        return [
            tracker for (_, team), tracker in self._trackers.items() if team == self._league.learning_team
        ]

    def _open_episodes(self) -> OpenEpisodes:
        figures = np.hstack(
            [np.zeros((3, 0)), *(tracker.open_figures() for tracker in self._counted_trackers())]
        )
        lengths, rewards, _ = figures
        if not len(lengths):
            return OpenEpisodes()
        return OpenEpisodes(len(lengths), int(lengths.max()), float(rewards.mean()), bool(figures[1:].any()))

    def _count(self, steps: Steps, tracked: Tracked, choices: Choices | None) -> None:
        if tracked.completed:
            self._episode_count += len(tracked.completed)
            self._recent_rewards.extend(episode.reward for episode in tracked.completed)
            self._emit(EpisodesCompleted(self.name, self.progress, tracked.completed))
            if self._roster:
                self._league.score(self.name, tracked.completed)
        if self.survey:
            self.survey.add(steps, tracked)
        previous_step, self.step = self.step, self.step + steps.decision_count
        if self._courier and choices:
            elo = self._roster.own.elo if self._roster else None
            self._curriculum.observe(self.name, tracked.completed, self.step / self._settings.max_steps, elo)
            self._courier.add(steps, tracked, choices)
            if tracked.completed:
                self._judge(self._courier.learner, tracked.completed, elo)
            self._courier.carry(self._counted_trackers(), self.step)
        self._mark_milestones(previous_step)

    def _judge(self, learner: Learning, episodes: Sequence[Episode], elo: float | None) -> None:
        agent_count = sum(tracker.open_count for tracker in self._counted_trackers())
        self.judge.add(episodes, self._curriculum.lessons, agent_count)
        if not (score := self.judge.verdict(self.step, elo)):
            return
        if score is self.judge.best:
            learner.keep_best(self.name, score)
        if self._curriculum.is_in_last_lessons and (reason := self.judge.reason_to_stop(score)):
            self._emit(Notice(f"{self.name} stops at step {self.step}: {reason}."))
            self._last_step = self.step

    def _mark_milestones(self, previous_step: int) -> None:
        every = self._settings.summary_freq
        if self.step // every > previous_step // every:
            self._emit(self.summary_due(self.progress._replace(step=self.step // every * every)))
        every = self._settings.steps_between_checkpoints
        if self.step // every > previous_step // every or self.is_finished:
            self.checkpoint_is_due = True
