"""Plays games through the same collector as training, with no learner and no files."""

import contextlib
import queue
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from communicator.game import Steps
from trainer.collect.brain import Brain, Standing
from trainer.collect.curriculum import Curriculum, CurriculumState
from trainer.collect.director import Director
from trainer.collect.policy import Player
from trainer.collect.pool import Pool
from trainer.collect.self_play import League
from trainer.collect.survey import Survey
from trainer.config.behavior import BehaviorSettings
from trainer.config.settings import RunSettings
from trainer.events import BehaviorAppeared, Event, Progress
from trainer.games.choosing import NO_EXTRAS, Extras, create_games

_SECONDS_BETWEEN_CHECKS = 0.05


class Playing:
    def __init__(
        self,
        settings: RunSettings,
        seed: int,
        lessons: CurriculumState,
        player_for: Callable[[Steps], Player],
        extras: Extras = NO_EXTRAS,
    ) -> None:
        """`player_for` gets each team's first steps, and raises if it has none for them."""
        self._settings, self._seed, self._player_for = settings, seed, player_for
        self._extras = extras
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._players: dict[str, Player] = {}
        emit = self._events.put
        self._curriculum = Curriculum(settings.environment_parameters or {}, lessons, seed, emit)
        self._league = League(emit)
        self.director = Director(self, self._curriculum, self._league, None, emit)

    @contextlib.contextmanager
    def started(self) -> Iterator[None]:
        with contextlib.ExitStack() as cleanup:
            logs = Path(cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
            games = create_games(self._settings, self._seed, logs, False, self._extras)
            self._pool = Pool(games, self.director.collector, len(games))
            try:
                with self._pool.started(cleanup):
                    yield
            finally:
                while not self.director.collector.close():
                    time.sleep(_SECONDS_BETWEEN_CHECKS)

    def goes_on(self) -> bool:
        """Waits a moment. False once every game has quit."""
        time.sleep(_SECONDS_BETWEEN_CHECKS)
        return self._pool.are_running()

    def take_events(self) -> list[Event]:
        return [self._events.get() for _ in range(self._events.qsize())]

    def check(self, first_steps: Steps) -> None:
        self._players.setdefault(first_steps.behavior, self._player_for(first_steps))

    def create(self, first_steps: Steps) -> Brain:
        name = first_steps.behavior
        self._events.put(BehaviorAppeared(name, first_steps.spec, Progress(), None))
        return Brain(
            name=name,
            settings=self._settings.find_behavior(name) or BehaviorSettings(),
            policy=self._players[name],
            courier=None,
            start=Standing(),
            last_step=None,
            curriculum=self._curriculum,
            league=self._league,
            random=np.random.default_rng(self._seed),
            emit=self._events.put,
            survey=Survey(),
        )
