"""Starts the games of one collector, watches them, and ends them."""

import contextlib
import threading
from collections.abc import Iterator, Mapping
from typing import Protocol

from communicator.game import Game
from trainer.collect.collector import Collector
from trainer.events import Notice


class Games(Protocol):
    """All those of a run, here or elsewhere."""

    def started(self, cleanup: contextlib.ExitStack) -> contextlib.AbstractContextManager[None]:
        """On leaving they are asked to quit. `cleanup` waits for that, so that saving can come first."""

    def are_running(self) -> bool:
        """False once all have quit. Raises whatever has gone wrong. Call it several times a second."""


class Pool:
    def __init__(self, games: Mapping[int, Game], collector: Collector, count_in_run: int) -> None:
        self._running, self._collector, self._is_alone = dict(games), collector, count_in_run == 1

    @contextlib.contextmanager
    def started(self, cleanup: contextlib.ExitStack) -> Iterator[None]:
        with contextlib.ExitStack() as farewells:
            for index, game in self._running.items():
                game.start(self._collector.responder_for(index, "" if self._is_alone else f"Game {index}: "))
                cleanup.callback(game.close)
                farewells.callback(game.ask_to_quit)
            yield

    def are_running(self) -> bool:
        for index in [index for index, game in self._running.items() if not game.is_running()]:
            del self._running[index]
            if self._running:  # on a thread, since the lock's holder may be waiting for this one
                threading.Thread(target=self._collector.forget_agents, args=[index], daemon=True).start()
            self._collector.emit(
                Notice("The game has stopped." if self._is_alone else f"Game {index} has quit.")
            )
        return bool(self._running)
