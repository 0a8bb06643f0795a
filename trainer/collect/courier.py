"""Takes a behavior's experience to the learner, and brings its new policies back."""

import statistics
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from communicator.game import Steps
from trainer import metrics
from trainer.collect.episodes import Tracked, Tracker
from trainer.collect.judge import Score
from trainer.collect.pacing import Pacing
from trainer.collect.policy import Opened, Policy
from trainer.config.behavior import BehaviorSettings
from trainer.experience.rollout import Choices, Rollout, Trajectories

# Before the first on-policy update, it gives the settings to go on with, or None to wait.
Revise = Callable[[], BehaviorSettings | None]
Trackers = Callable[[], Sequence[Tracker]]  # of the teams that learn


class Learning(Protocol):
    """The boundary to the learner: experience in, an acting graph out."""

    def update(self, behavior: str, trajectories: Trajectories, step: int) -> Future[bytes]: ...

    def keep_best(self, behavior: str, score: Score) -> None:
        """Exports the policy of the latest update. Does not wait for the file."""


@dataclass(eq=False)
class Courier:
    """Keeps the games waiting for a policy that is due, so that a seed decides the run."""

    name: str
    settings: BehaviorSettings
    policy: Policy
    learner: Learning
    revise: Revise | None = None  # until it has been done
    has_one_game: bool = True  # or else timing has a say anyway, and a policy may as well come early
    is_spread: bool = False  # over collectors in other processes

    def __post_init__(self) -> None:
        self.update_count = self.policy_version = 0
        self.seconds_waiting = 0.0
        self._rollout = Rollout(self.settings.sequence_length)
        self._pacing = Pacing(self.settings, self.is_spread)
        self._steps_by_lag: Counter[int] = Counter()
        self._next_graph: Future[bytes] | None = None

    def add(self, steps: Steps, tracked: Tracked, choices: Choices) -> None:
        company = tracked.company_or_alone() if self.settings.learns_from_teammates else None
        self._rollout.append(tracked.serials, steps, choices, company)
        self._pacing.count(tracked, steps.kinds)

    def carry(self, trackers: Trackers, step: int) -> None:
        started = time.perf_counter()
        due_graph, awaited, version = None, self._next_graph, self.update_count
        if awaited and (self._pacing.new_policy_is_due or (not self.has_one_game and awaited.done())):
            due_graph, self._next_graph = awaited, None
        if self._has_enough(trackers) and (not self.revise or self._adopt(self.revise())):
            self._next_graph = self._send(trackers, step)
        # Only now, so that the learner has its next work while the new policy is loaded.
        if due_graph:
            self.policy.load(due_graph.result())
            self.policy_version = version
        self.seconds_waiting += time.perf_counter() - started

    def take_scalars(self) -> dict[str, float]:
        lags, self._steps_by_lag = +self._steps_by_lag, Counter()
        if not lags:
            return {}
        mean = statistics.fmean(list(lags), list(lags.values()))
        return {metrics.UPDATES_BEHIND.tag: mean, metrics.MOST_UPDATES_BEHIND.tag: float(max(lags))}

    def note_lag(self, policy_version: int, step_count: int) -> None:
        self._steps_by_lag[self.update_count - policy_version] += step_count

    def steps_in_flight(self, open_episode_count: int) -> float:
        return self._pacing.steps_in_flight(open_episode_count)

    def _has_enough(self, trackers: Trackers, buffers: int = 1) -> bool:
        pacing = self._pacing  # the first test is quick, and nearly always fails
        return pacing.buffer_is_full and pacing.holds(buffers, sum(one.open_count for one in trackers()))

    def _adopt(self, revised: BehaviorSettings | None) -> bool:
        if revised:
            self._pacing, self.revise = self._pacing.continued_with(revised), None
        return revised is not None

    def _take(self, trackers: Trackers) -> Trajectories:
        self._pacing.restart()
        return self._rollout.take(np.concatenate([tracker.open_episodes() for tracker in trackers()]))

    def _send(self, trackers: Trackers, step: int) -> Future[bytes]:
        self.update_count += 1
        return self.learner.update(self.name, self._take(trackers), step)


class RealTimeCourier(Courier):
    """Never waits. A policy takes over when it is ready, and experience leaves when the learner is free."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._thread = ThreadPoolExecutor(1)
        self._errand: Future[Opened] | Future[BehaviorSettings | None] | None = None
        self._sent_at = 0
        self._lags: list[int] = []
        self._unused_count = 0

    def carry(self, trackers: Trackers, step: int) -> None:
        if self._errand and self._errand.done():
            result, self._errand = self._errand.result(), None
            if isinstance(result, Opened):
                self.policy.adopt(result)
                self._lags.append(step - self._sent_at)
            else:
                self._adopt(result)
        if self._errand:
            # Or else each update would have more to do than the last, and fall further behind.
            if not (self.settings.is_off_policy or self.revise) and self._has_enough(trackers, buffers=2):
                self._unused_count += len(self._take(trackers).rows_with_outcome())
        elif self._has_enough(trackers):
            if self.revise:
                self._errand = self._thread.submit(self.revise)
            else:
                graph, self._sent_at = self._send(trackers, step), step
                self._errand = self._thread.submit(lambda: Opened.of(graph.result()))

    def take_scalars(self) -> dict[str, float]:
        scalars = {metrics.UNUSED_STEPS.tag: float(self._unused_count)}
        if self._lags:
            scalars[metrics.POLICY_LAG.tag] = statistics.fmean(self._lags)
        self._lags, self._unused_count = [], 0
        return scalars
