"""Routes every game's steps to the brain named after their behavior."""

import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from communicator import limits
from communicator.errors import GameError
from communicator.game import Actions, Orders, Parameter, Responder, Stat, Steps, Verdict
from communicator.timing import timing_stats
from trainer.collect.brain import Brain, Standing
from trainer.collect.curriculum import Curriculum, CurriculumState
from trainer.collect.self_play import League
from trainer.events import Emit, Notice, StatsReceived


class Save(NamedTuple):
    """Every behavior as it stood at one moment."""

    standings: Mapping[str, Standing]
    numbered: Collection[str]  # the behaviors for which it counts as one of keep_checkpoints
    curriculum: CurriculumState


class BrainSource(Protocol):
    def check(self, first_steps: Steps) -> None: ...

    def create(self, first_steps: Steps) -> Brain: ...


class Collector:
    """Games take turns only while the trainer works on their steps, so a slow one holds up nobody."""

    def __init__(
        self,
        brain_source: BrainSource,
        curriculum: Curriculum,
        league: League,
        on_save: Callable[[Save], None] | None,
        emit: Emit,
        is_real_time: bool = False,
    ) -> None:
        self.emit, self.is_real_time = emit, is_real_time
        self.save_is_due = False
        self._on_save = on_save
        self.brains: dict[str, Brain] = {}
        self.announced: set[str] = set()  # some may have yet to get their brains
        self.seconds_responding = 0.0
        self.response_count = 0
        self._brain_source = brain_source
        self._curriculum, self._league = curriculum, league
        self._told: dict[int, dict[str, Parameter]] = {}  # by game: the parameters that it has
        self._outdated_games: set[int] = set()
        self._set_parameters: dict[str, Parameter] = {}  # by a callback, in place of the config's
        self._parameters_have_changed = False
        self._games_to_reset: set[int] = set()
        self._shapes: dict[str, object] = {}  # by behavior
        self._lock = threading.Lock()
        self._is_closed = False
        self._connected_at: float | None = None

    @property
    def seconds_connected(self) -> float | None:
        """Since the first game's handshake."""
        return None if self._connected_at is None else time.monotonic() - self._connected_at

    @property
    def seconds_waiting_for_updates(self) -> float:
        return sum(brain.seconds_waiting_for_updates for brain in self.brains.values())

    def responder_for(self, game: int, label: str = "") -> Responder:
        return _GameResponder(self, game, label)

    def check(self, first_steps: Steps) -> None:
        behavior, team, spec = first_steps.behavior, first_steps.team, first_steps.spec
        shapes = [sensor.shape for sensor in spec.observation_specs], spec.action_spec
        count = len(self._shapes.keys() | {behavior})
        limits.require(count, limits.BEHAVIORS, "behaviors", "Let agents of one kind share a Behavior Name.")
        if self._shapes.setdefault(behavior, shapes) != shapes:
            raise GameError(
                f"Team {team} of behavior '{behavior}' has other sensors or actions than the "
                "agents seen before under that name. Give each kind of agent its own Behavior Name."
            )
        self._brain_source.check(first_steps)
        self.announced = self.announced | {behavior}  # a new set, since other threads read it

    def respond(self, game: int, steps: Steps) -> Actions:
        with self._lock:
            if self._is_closed or game in self._games_to_reset:
                return Actions.idle(steps)
            brain = self.brains.get(steps.behavior)
            if brain is None:
                brain = self._brain_source.create(steps)
                self.brains = self.brains | {steps.behavior: brain}  # a new dict, since other threads read it
                self.save_is_due = True  # so that there is a run to resume from the first step on
            started = time.perf_counter()
            actions = brain.respond(game, steps)
            self.seconds_responding += time.perf_counter() - started
            self.response_count += 1
            return actions

    def settle(self, game: int, verdicts: Sequence[Verdict]) -> None:
        with self._lock:
            for brain in () if self._is_closed else self.brains.values():
                brain.settle(game, verdicts)

    def take_orders(self, game: int) -> Orders | None:
        """Between exchanges, so that no exchange is split between two lessons or two learning teams."""
        with self._lock:
            if self._is_closed:
                return None
            self._connected_at = self._connected_at or time.monotonic()
            for brain in self.brains.values():
                brain.games_in_exchange.discard(game)
            # Without training, restored measures must not move a lesson on.
            met = self._curriculum.advance() if self._on_save else []
            if met or self._parameters_have_changed:
                self._outdated_games, self._parameters_have_changed = set(self._told), False
            if self._league.advance() or any(criteria.require_reset for criteria in met):
                self._games_to_reset = set(self._told)
                for other in self._told:
                    self._drop_episodes(other)
            self._save_if_due()
            reset = game in self._games_to_reset
            if not (reset or game in self._outdated_games or game not in self._told):
                return None
            self._games_to_reset.discard(game)
            self._outdated_games.discard(game)
            # Sending a sampler again would restart it from its seed.
            before = self._told.get(game, {})
            self._told[game] = self._curriculum.values(game) | self._set_parameters
            return Orders(
                {name: new for name, new in self._told[game].items() if before.get(name) != new}, reset
            )

    def set_parameter(self, name: str, parameter: Parameter) -> None:
        """Takes no lock, since a game may hold it for as long as the learner waits for this thread."""
        self._set_parameters = self._set_parameters | {name: parameter}
        self._parameters_have_changed = True

    def forget_agents(self, game: int) -> None:
        with self._lock:
            self._drop_episodes(game)
            self._told.pop(game, None)
            self._games_to_reset.discard(game)

    def oldest_open_serials(self) -> dict[str, int]:
        with self._lock:
            return {name: brain.oldest_open_serial() for name, brain in self.brains.items()}

    def _drop_episodes(self, game: int) -> None:
        for brain in self.brains.values():
            brain.forget_agents(game)

    def save(self, numbered: Collection[str]) -> None:
        """With the lock held, or once closed."""
        self.save_is_due = False
        for brain in self.brains.values():
            brain.checkpoint_is_due = False
        if self._on_save:
            standings = {name: brain.standing() for name, brain in self.brains.items()}
            self._on_save(Save(standings, numbered, self._curriculum.state()))

    def save_if_idle(self) -> None:
        """A game that is playing sees to a due save at the end of its exchange. One that is paused cannot."""
        if self.save_is_due and self._lock.acquire(blocking=False):
            try:
                self._save_if_due()
            finally:
                self._lock.release()

    def _save_if_due(self) -> None:
        numbered = [name for name, brain in self.brains.items() if brain.checkpoint_is_due]
        if numbered or self.save_is_due:
            self.save(numbered)

    def close(self) -> bool:
        """True once any exchange in progress is over. After that the brains no longer change."""
        self._is_closed = True
        return not self._lock.locked()


@dataclass(frozen=True)
class _GameResponder:
    collector: Collector
    game: int
    label: str

    def check(self, first_steps: Steps) -> None:
        self.collector.check(first_steps)

    def respond(self, exchange: Sequence[Steps]) -> list[Actions]:
        collector, brains, started = self.collector, self.collector.brains, time.perf_counter()
        actions = [collector.respond(self.game, steps) for steps in exchange]
        # Building a behavior's networks is no step's wait, and a screen game times the whole of its own.
        if (
            collector.is_real_time
            and exchange
            and brains is collector.brains
            and not exchange[0].is_provisional
        ):
            self.record_stats(timing_stats(time.perf_counter() - started))
        return actions

    def settle(self, verdicts: Sequence[Verdict]) -> None:
        self.collector.settle(self.game, verdicts)

    def take_orders(self) -> Orders | None:
        return self.collector.take_orders(self.game)

    def record_stats(self, stats: Sequence[Stat]) -> None:
        self.collector.emit(StatsReceived(stats))

    def forget_agents(self) -> None:
        self.collector.forget_agents(self.game)

    def notify(self, message: str, is_warning: bool = False) -> None:
        self.collector.emit(Notice(self.label + message, is_warning))
