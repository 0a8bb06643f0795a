"""Turns a game that pushes into one that is stepped: its thread waits here for the script's next move."""

import queue
import warnings
from collections.abc import Sequence
from typing import NamedTuple

from communicator.game import Actions, Orders, Stat, Steps, Verdict


class _Move(NamedTuple):
    actions: Sequence[Actions] | None  # None resets


class Handover:
    def __init__(self) -> None:
        self.exchanges: queue.SimpleQueue[Sequence[Steps] | None] = queue.SimpleQueue()  # None: it is ready
        self._moves: queue.SimpleQueue[_Move] = queue.SimpleQueue()
        self._has_begun = self._resets = self._is_closed = False

    def move(self, actions: Sequence[Actions] | None) -> None:
        self._moves.put(_Move(actions))

    def close(self) -> None:
        self._is_closed = True
        self.move(None)

    def respond(self, exchange: Sequence[Steps]) -> Sequence[Actions]:
        actions = self._wait(exchange)
        self._resets = actions is None
        return [Actions.idle(steps) for steps in exchange] if actions is None else actions

    def take_orders(self) -> Orders | None:
        if not self._has_begun:  # so that what the script sends before its first reset arrives in time
            self._has_begun = True
            self._wait(None)
        resets, self._resets = self._resets, False
        return Orders({}, reset=True) if resets else None

    def check(self, first_steps: Steps) -> None:
        """Any behavior will do."""

    def record_stats(self, stats: Sequence[Stat]) -> None:
        """A StatsSideChannel gets them."""

    def settle(self, verdicts: Sequence[Verdict]) -> None:
        """Unity sends no provisional records."""

    def forget_agents(self) -> None:
        """The script sees which agents there are."""

    def notify(self, message: str, is_warning: bool = False) -> None:
        if is_warning:
            warnings.warn(message, stacklevel=2)
        elif message.startswith("Listening"):
            print(message, flush=True)

    def _wait(self, exchange: Sequence[Steps] | None) -> Sequence[Actions] | None:
        self.exchanges.put(exchange)
        return None if self._is_closed else self._moves.get().actions
