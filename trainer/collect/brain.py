"""All that the games' side of the trainer keeps for one behavior."""

import time
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from communicator.game import Steps
from trainer.collect.acting import Acting, Traits
from trainer.collect.chunks import Brief, Chunk
from trainer.collect.courier import Courier
from trainer.collect.curriculum import Curriculum
from trainer.collect.episodes import Census, Tracked, Tracker
from trainer.collect.judge import Judge, Score, Window
from trainer.collect.policy import Player, Policy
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
    window: Window = Window()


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
        self.judge = Judge(settings, best, start.window)
        self.name = name
        self.start = start.progress
        self.step = self.start.step
        self.traits = Traits.of(settings)
        self.acting = Acting(name, policy, self.traits, self, emit)
        self._counts_at_start = start.counts
        self._episode_count = 0
        self.checkpoint_is_due = False
        self._settings = settings
        self._courier = courier
        self._last_step = last_step
        self._emit = emit
        self._clock_origin = time.monotonic() - self.start.seconds
        self._censuses: dict[int, Census] = {}  # by outpost
        self._open_at_last_step = OpenEpisodes()  # games play on for a while, which counts for nothing
        self._recent_rewards = deque(start.recent_rewards, _RECENT_EPISODES)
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
        added = self.acting.exchange_count, self._episode_count, self.update_count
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
            self.judge.window,
        )

    def summary_due(self, progress: Progress, is_last: bool = False) -> SummaryDue:
        scalars = self._curriculum.scalars() | (self._roster.take_scalars() if self._roster else {})
        scalars |= self._courier.take_scalars() if self._courier else {}
        remarks = self._curriculum.outlook(self.name) if self._courier else []
        playing = self._open_at_last_step if self.is_finished else self._open_episodes()
        return SummaryDue(self.name, progress, is_last, scalars, remarks, self.counts, playing)

    def take_score(self, is_last: bool = False) -> Score | None:
        """If one is due. At a new high the model is kept."""
        score = self.judge.verdict(self.step, self._elo, is_last)
        if score and score is self.judge.best and self._courier:
            self._courier.learner.keep_best(self.name, score)
        return score

    def opponent_for(self, team: int, decision_count: int) -> Player | None:
        if not self._roster:
            return None
        self._roster.is_finished = self.is_finished
        is_learning = self._league.is_learning(self.name, team, decision_count)
        return None if is_learning else self._roster.opponent_policy

    def count(self, steps: Steps, tracked: Tracked, choices: Choices | None) -> None:
        self._record(tracked.completed, self.step, is_current=True)
        self._advance(steps, tracked, choices, tracked.completed)

    def absorb(self, outpost: int, chunk: Chunk, is_current: bool) -> None:
        assert self._courier
        self._censuses[outpost] = chunk.census
        if chunk.played and not self.is_finished:
            steps, tracked, choices = chunk.played
            self.acting.exchange_count += chunk.exchange_count
            self._courier.note_lag(chunk.policy_version, steps.decision_count)
            self._record(tracked.completed, self.step + steps.decision_count, is_current)
            self._advance(steps, tracked, choices, tracked.completed if is_current else ())

    def forget_outpost(self, outpost: int) -> None:
        self._censuses.pop(outpost, None)

    def brief(self, collector_count: int) -> Brief:
        assert self._courier
        share = self._courier.steps_in_flight(self._open_count()) / (2 * collector_count)
        return Brief(
            self._courier.policy.graph,
            self._roster.opponent_policy.graph if self._roster else None,
            self._courier.policy_version,
            self._league.learning_team if self._roster else None,
            self.is_finished,
            max(1, int(min(share, self._settings.summary_freq / 2))),
        )

    @property
    def _elo(self) -> float | None:
        return self._roster.own.elo if self._roster else None

    def _counted_trackers(self) -> Sequence[Tracker]:
        own = self.acting.trackers(self._league.learning_team if self._roster else None)
        return own or list(self._censuses.values())

    def _open_count(self) -> int:
        return sum(tracker.open_count for tracker in self._counted_trackers())

    def _open_episodes(self) -> OpenEpisodes:
        lengths, rewards, _ = figures = Census.of(self._counted_trackers()).figures
        if not len(lengths):
            return OpenEpisodes()
        return OpenEpisodes(len(lengths), int(lengths.max()), float(rewards.mean()), bool(figures[1:].any()))

    def _record(self, episodes: Sequence[Episode], step: int, is_current: bool) -> None:
        """By `step`, all of their decisions have been made."""
        if episodes:
            self._episode_count += len(episodes)
            self._recent_rewards.extend(episode.reward for episode in episodes)
            self._emit(EpisodesCompleted(self.name, self.progress._replace(step=step), episodes))
            if self._roster and is_current:
                self._league.score(self.name, episodes)

    def _advance(
        self, steps: Steps, tracked: Tracked, choices: Choices | None, judged: Sequence[Episode]
    ) -> None:
        if self.survey:
            self.survey.add(steps, tracked)
        previous_step, self.step = self.step, self.step + steps.decision_count
        if self._courier and choices:
            self._curriculum.observe(self.name, judged, self.step / self._settings.max_steps, self._elo)
            self._courier.add(steps, tracked, choices)
            if judged:
                self._judge(judged)
            self._courier.carry(self._counted_trackers, self.step)
        if self.is_finished:
            self._open_at_last_step = self._open_episodes()
        self._mark_milestones(previous_step)

    def _judge(self, episodes: Sequence[Episode]) -> None:
        self.judge.add(episodes, self._curriculum.lessons, self._open_count())
        score = self.take_score()
        if score and self._curriculum.is_in_last_lessons and (reason := self.judge.reason_to_stop(score)):
            self._emit(Notice(f"{self.name} stops at step {self.step}: {reason}."))
            self._last_step = self.step

    def _mark_milestones(self, previous_step: int) -> None:
        every = self._settings.summary_freq
        if self.step // every > previous_step // every:
            self._emit(self.summary_due(self.progress._replace(step=self.step // every * every)))
        every = self._settings.steps_between_checkpoints
        if self.step // every > previous_step // every or self.is_finished:
            self.checkpoint_is_due = True
