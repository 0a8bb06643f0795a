"""Routes the steps of some games by behavior name, and passes on their orders.

The same class runs in the trainer's process, in a child process and on a Ray node. Only its home differs.
"""

import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from communicator.game import Actions, Orders, Parameter, Responder, Stat, Steps, Verdict
from communicator.timing import timing_stats
from trainer.collect.acting import Acting
from trainer.config.fields import INT32_MAX
from trainer.events import Emit, Notice, StatsReceived


class Directions(NamedTuple):
    """What holds for every game of a run."""

    parameters: Mapping[str, Parameter]
    turn: int = 0  # counts the changes of lesson and of learning team
    reset_count: int = 0  # counts those of them that begin every episode anew


class Home(Protocol):
    """The run's director, or in another process the outpost that speaks for it."""

    def check(self, first_steps: Steps) -> None: ...

    def acting_for(self, first_steps: Steps) -> Acting:
        """With the collector's lock held."""

    def conclude(self) -> Directions:
        """At the end of each exchange, with the lock held. The same object until they change."""


class Collector:
    """Games take turns only while the trainer works on their steps, so a slow one holds up nobody."""

    def __init__(self, home: Home, emit: Emit, is_real_time: bool = False) -> None:
        self.emit, self.is_real_time = emit, is_real_time
        self.lock = threading.Lock()
        self.is_closed = False
        self.actings: dict[str, Acting] = {}  # by behavior
        self.seconds_responding = 0.0
        self.response_count = 0
        self.connected_at: float | None = None  # the first game's handshake
        self._home = home
        self._directions = Directions({})
        self._told: dict[int, dict[str, Parameter]] = {}  # by game: the parameters that it has
        self._outdated_games: set[int] = set()
        self._games_to_reset: set[int] = set()

    def responder_for(self, game: int, label: str = "") -> Responder:
        return _GameResponder(self, self._home, game, label)

    def respond(self, game: int, steps: Steps) -> Actions:
        with self.lock:
            if self.is_closed or game in self._games_to_reset:
                return Actions.idle(steps)
            acting = self.actings.get(steps.behavior)
            if acting is None:
                acting = self._home.acting_for(steps)
                self.actings = self.actings | {steps.behavior: acting}  # other threads read the old one
            started = time.perf_counter()
            actions = acting.respond(game, steps)
            self.seconds_responding += time.perf_counter() - started
            self.response_count += 1
            return actions

    def settle(self, game: int, verdicts: Sequence[Verdict]) -> None:
        with self.lock:
            for acting in () if self.is_closed else self.actings.values():
                acting.settle(game, verdicts)

    def take_orders(self, game: int) -> Orders | None:
        """Between exchanges, so that no exchange is split between two lessons or two learning teams."""
        with self.lock:
            if self.is_closed:
                return None
            self.connected_at = self.connected_at or time.monotonic()
            for acting in self.actings.values():
                acting.games_in_exchange.discard(game)
            self.follow(self._home.conclude())
            reset = game in self._games_to_reset
            if not (reset or game in self._outdated_games or game not in self._told):
                return None
            self._games_to_reset.discard(game)
            self._outdated_games.discard(game)
            before = self._told.get(game, {})
            # Each game needs its own seeds, or all would draw the same values.
            self._told[game] = now = {
                name: one if one.kind == "constant" else one._replace(seed=(one.seed + game) & INT32_MAX)
                for name, one in self._directions.parameters.items()
            }
            # Sending a sampler again would restart it from its seed.
            return Orders({name: one for name, one in now.items() if before.get(name) != one}, reset)

    def follow(self, directions: Directions) -> None:
        """With the lock held."""
        if directions is self._directions:
            return
        self._outdated_games = set(self._told)
        if directions.reset_count != self._directions.reset_count:
            self._games_to_reset = set(self._told)
            for game in self._told:
                self._drop_episodes(game)
        self._directions = directions

    def forget_agents(self, game: int) -> None:
        with self.lock:
            self._drop_episodes(game)
            self._told.pop(game, None)
            self._games_to_reset.discard(game)

    def oldest_open_serials(self) -> dict[str, int]:
        with self.lock:
            return {name: acting.oldest_open_serial() for name, acting in self.actings.items()}

    def close(self) -> bool:
        """True once any exchange in progress is over. After that nothing more is counted."""
        self.is_closed = True
        return not self.lock.locked()

    def _drop_episodes(self, game: int) -> None:
        for acting in self.actings.values():
            acting.forget_agents(game)


@dataclass(frozen=True)
class _GameResponder:
    collector: Collector
    home: Home
    game: int
    label: str

    def check(self, first_steps: Steps) -> None:
        self.home.check(first_steps)

    def respond(self, exchange: Sequence[Steps]) -> list[Actions]:
        collector, actings, started = self.collector, self.collector.actings, time.perf_counter()
        actions = [collector.respond(self.game, steps) for steps in exchange]
        # Building a behavior's networks is no step's wait, and a screen game times the whole of its own.
        if (
            collector.is_real_time
            and exchange
            and actings is collector.actings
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
