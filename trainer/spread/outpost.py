"""A collector in another process. It launches its games there, acts there, and reports in chunks."""

import contextlib
import itertools
import queue
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from communicator.errors import GameError
from communicator.game import Steps
from trainer.collect.acting import Acting, Traits
from trainer.collect.chunks import Brief, Chunk
from trainer.collect.collector import Collector, Directions
from trainer.collect.deputy import Deputy
from trainer.collect.director import TimeSpent
from trainer.collect.policy import Policy
from trainer.collect.pool import Pool
from trainer.config.settings import RunSettings
from trainer.events import Event
from trainer.games.choosing import Extras, create_games
from trainer.spread.station import Station

_SECONDS_BETWEEN_REPORTS = 0.25  # at most, so that lessons, saves and the console follow slow games too
_SECONDS_BETWEEN_CHECKS = 0.05
# Outposts number their episodes in strides, from different starts, so that no two share a serial or a key.
_SERIAL_STRIDE, _SERIAL_START = 2**12, 2**40 + 1


class Check(NamedTuple):
    """Answered with True. Any question is answered with None once the run is over."""

    first_steps: Steps


class Join(NamedTuple):
    """Answered with a `Welcome`."""

    first_steps: Steps


class Welcome(NamedTuple):
    traits: Traits
    brief: Brief
    seeds: Sequence[int]


class Report(NamedTuple):
    """Answered with a `Briefing`."""

    chunks: Mapping[str, Chunk]
    turn: int  # of the directions under which they were played
    events: Sequence[Event]
    time_spent: TimeSpent  # since the last
    has_connected: bool


class Briefing(NamedTuple):
    briefs: Mapping[str, Brief]
    directions: Directions


class Assignment(NamedTuple):
    number: int  # no other outpost of this run has had it
    games: range
    settings: RunSettings  # of the games and the engine
    seed: int
    factory: Any
    log_folder: str

    def run(self, station: Station, executable: Path | None) -> None:
        if executable:
            self.settings.env_settings.env_path = str(executable)
        with contextlib.ExitStack() as cleanup:
            if not (logs := Path(self.log_folder)).is_dir():
                logs = Path(cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
            games = create_games(self.settings, self.seed, logs, True, Extras(self.factory), self.games)
            outpost = Outpost(station, self.number)
            pool = Pool(games, outpost.collector, self.settings.env_settings.num_envs)
            cleanup.callback(outpost.send_the_rest)
            cleanup.callback(outpost.collector.close)
            threading.Thread(target=outpost.report_while_idle, daemon=True).start()
            with pool.started(cleanup):
                while not outpost.collector.is_closed and pool.are_running():
                    time.sleep(_SECONDS_BETWEEN_CHECKS)


class Outpost:
    """It plays one chunk while the one before is answered, so it is never more than two ahead of the run."""

    def __init__(self, station: Station, number: int) -> None:
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self.collector = Collector(self, self._events.put)
        self._station, self._number = station, number
        self._deputies: dict[str, Deputy] = {}
        self._directions = Directions({})
        self._seconds_waiting, self._due_at = 0.0, 0.0
        self._awaited = station.post(self._take_report())
        self._report()  # for the parameters of the first episodes

    def check(self, first_steps: Steps) -> None:
        self._ask(Check(first_steps))

    def acting_for(self, first_steps: Steps) -> Acting:
        name, (traits, brief, seeds) = first_steps.behavior, self._ask(Join(first_steps))
        policy = Policy(first_steps.spec, brief.graph, np.random.default_rng(seeds), traits.is_deterministic)
        serials = itertools.count(self._number * _SERIAL_START, _SERIAL_STRIDE)
        self._deputies[name] = Deputy(name, policy, traits, brief, serials, self._events.put)
        return self._deputies[name].acting

    def conclude(self) -> Directions:
        if time.monotonic() >= self._due_at or any(one.has_a_chunk for one in self._deputies.values()):
            self._report()
        return self._directions

    def report_while_idle(self) -> None:
        """The games may all be starting or paused, and the trainer takes silence for a loss."""
        while not self.collector.is_closed:
            with self.collector.lock:
                self.collector.follow(self.conclude())
            time.sleep(_SECONDS_BETWEEN_REPORTS)

    def send_the_rest(self) -> None:
        with self.collector.lock:
            self._station.ask(self._take_report())

    def _report(self) -> None:
        earlier, self._awaited = self._awaited, self._station.post(self._take_report())
        started = time.perf_counter()
        if briefing := earlier.result():
            for name, brief in briefing.briefs.items():
                self._deputies[name].follow(brief)
            if briefing.directions != self._directions:
                self._directions = briefing.directions
        else:
            self.collector.close()
        self._seconds_waiting = time.perf_counter() - started
        self._due_at = time.monotonic() + _SECONDS_BETWEEN_REPORTS

    def _take_report(self) -> Report:
        collector, waiting = self.collector, self._seconds_waiting
        spent = TimeSpent(collector.seconds_responding + waiting, waiting, collector.response_count)
        collector.seconds_responding, collector.response_count = 0.0, 0
        return Report(
            {name: deputy.take_chunk() for name, deputy in self._deputies.items()},
            self._directions.turn,
            [self._events.get() for _ in range(self._events.qsize())],
            spent,
            collector.connected_at is not None,
        )

    def _ask(self, question: Check | Join) -> Any:
        if (answer := self._station.ask(question)) is None:
            raise GameError("The run is over.")
        return answer
