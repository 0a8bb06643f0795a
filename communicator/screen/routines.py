"""All that happens between episodes: waiting for the window, resets, and getting out of menus."""

import time
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

from communicator.bridges.world import Exchange
from communicator.screen.hands import Hands
from communicator.screen.inputs import Inputs
from communicator.screen.outbox import Outbox
from communicator.screen.plan import Move
from communicator.screen.readers import Reader
from communicator.screen.window import Frame, GameWindow, Obstacle

T = TypeVar("T")
Script = Generator[Exchange, Any, T]  # it yields often, so that the trainer can stop it at any time

_SECONDS_BETWEEN_LOOKS = 0.05
_TAP_SECONDS = 0.1  # games that poll the keyboard miss a shorter one
_SECONDS_OF_PATIENCE = 30.0
_SECONDS_TO_LET_GO = 0.5  # for whoever has just come back to the game with a click or Alt+Tab


class Routines:
    def __init__(self, window: GameWindow, hands: Hands, readers: Sequence[Reader], outbox: Outbox) -> None:
        self._window, self._hands, self._outbox = window, hands, outbox
        self._readers = {reader.name: reader for reader in readers}

    def wait(self, seconds: float) -> Script[None]:
        until = time.perf_counter() + seconds
        while (left := until - time.perf_counter()) > 0:
            time.sleep(min(left, _SECONDS_BETWEEN_LOOKS))
            yield self._outbox.take()

    def clear_frame(self) -> Script[Frame]:
        def look() -> Frame:
            self._hands.require_free()
            return self._window.look_afresh()

        return (yield from self._when_possible(look))

    def perform(self, moves: Sequence[Move]) -> Script[None]:
        for move in moves:
            if name := move.wait_for or move.wait_until_gone:
                yield from self._await(name, bool(move.wait_for), move.seconds or _SECONDS_OF_PATIENCE)
            elif move.wait:
                yield from self.wait(move.wait)
            else:
                yield from self._press(move)

    def _press(self, move: Move) -> Script[None]:
        seconds = move.seconds or _TAP_SECONDS

        def press() -> None:
            if move.click:
                frame = self._window.look()
                x, y = frame.scaled((*move.click, 1, 1)).middle
                self._hands.point_at(frame.box.left + x, frame.box.top + y)
            self._hands.hold(move.press or Inputs.parse("mouse_left"), seconds + 1)

        yield from self._when_possible(press)
        yield from self.wait(seconds)
        self._hands.let_go()
        yield from self.wait(_TAP_SECONDS)

    def _await(self, name: str, is_wanted: bool, seconds: float) -> Script[None]:
        reader, until = self._readers[name], time.perf_counter() + seconds
        while (reader.read((yield from self.clear_frame())) >= reader.detector.similarity) != is_wanted:
            if time.perf_counter() > until:
                what = "appeared" if is_wanted else "gone"
                self._outbox.say(
                    f"'{name}' has not {what} within {seconds:g} s. Going on without that.", True
                )
                return
            yield from self.wait(_SECONDS_BETWEEN_LOOKS)

    def _when_possible(self, attempt: Callable[[], T]) -> Script[T]:
        said, since = "", time.perf_counter()
        while True:
            try:
                result = attempt()
            except Obstacle as obstacle:
                # Not for a loading screen's few black frames.
                if str(obstacle) != said and time.perf_counter() - since >= _SECONDS_TO_LET_GO:
                    said = str(obstacle)
                    self._outbox.say(f"Waiting: {said}.")
                yield from self.wait(_SECONDS_TO_LET_GO)
            else:
                if said:
                    self._outbox.say("Playing.", may_repeat=True)
                return result
