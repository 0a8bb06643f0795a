"""Presses what it is told to, only in the game's window, and lets go whenever that is in doubt."""

import contextlib
import threading
import time
from collections.abc import Iterable, Iterator

from communicator.errors import GameError
from communicator.screen.desktops.base import Desktop
from communicator.screen.gamepad import Gamepad
from communicator.screen.inputs import KEYS, MOUSE_BUTTONS, Inputs
from communicator.screen.listening import hearing_keys
from communicator.screen.plan import Plan
from communicator.screen.window import GameWindow, Obstacle

_SECONDS_BETWEEN_CHECKS = 0.025
# The system's pointer acceleration may carry the pointer this many times as far.
_ACCELERATION = 3


class Hands:
    def __init__(self, plan: Plan, window: GameWindow) -> None:
        self._window, self._desktop, self._stop_key = window, window.desktop, plan.stop_key
        self._gamepad = Gamepad() if plan.all_inputs.needs_gamepad else None
        self._held = Inputs()
        self._until = 0.0
        self._fractions = 0.0, 0.0  # of a pixel, which the mouse is still owed
        self._is_paused = self._stop_key_is_down = self._is_closed = False
        self._unreported: Obstacle | None = None

    @contextlib.contextmanager
    def watched(self) -> Iterator[None]:
        threading.Thread(target=self._watch, name="hands", daemon=True).start()
        with hearing_keys(self._hear):
            try:
                yield
            finally:
                self._is_closed = True
                self.let_go()

    def require_free(self) -> None:
        """Raises during a pause, and once after anything that has made it let go."""
        obstacle, self._unreported = self._unreported, None
        if obstacle or self._is_paused:
            raise obstacle or self._pause

    def hold(self, inputs: Inputs, most_seconds: float) -> None:
        """Until the next call."""
        with self._window.lock:
            try:
                self.require_free()
                window = self._window.in_front()
                self._release(self._held.buttons - inputs.buttons)
                self._use_mouse(window, inputs)
            except Obstacle:
                self.let_go()
                raise
            pressed = inputs.buttons - self._held.buttons
            self._held, self._until = inputs, time.perf_counter() + most_seconds
            # Modifiers first, or else a combination would not count as one.
            for name in sorted(_of_the_desktop(pressed), key=lambda one: one not in ("shift", "ctrl", "alt")):
                self._desktop.set_button(name, True)
            if self._gamepad:
                self._gamepad.hold(inputs)

    def point_at(self, x: int, y: int) -> None:
        with self._window.lock:
            self.require_free()
            self._window.in_front()
            self._desktop.place_pointer(x, y)

    def let_go(self) -> None:
        with self._window.lock:
            self._release(self._held.buttons)
            if self._gamepad:
                self._gamepad.hold(Inputs())
            self._held = Inputs()

    @property
    def _pause(self) -> Obstacle:
        return Obstacle(f"{self._stop_key.upper()} has paused the game. Press it again to go on")

    def _release(self, names: frozenset[str]) -> None:
        release(self._desktop, names)
        self._held = self._held._replace(buttons=self._held.buttons - names)

    def _use_mouse(self, window: int, inputs: Inputs) -> None:
        """Clicks go to the window under the pointer, whichever is in front, so the pointer is kept in."""
        desktop, amounts = self._desktop, dict(inputs.axes)
        wanted = (
            amounts.get("mouse_x", 0) + self._fractions[0],
            amounts.get("mouse_y", 0) + self._fractions[1],
        )
        right, down = map(round, wanted)
        self._fractions = wanted[0] - right, wanted[1] - down
        if not (right or down or inputs.buttons.intersection(MOUSE_BUTTONS)):
            return
        box, (x, y) = self._window.box(), desktop.pointer()
        stays_in = box.contains(x + _ACCELERATION * right, y + _ACCELERATION * down)
        if not (stays_in and desktop.under_pointer() == window):
            desktop.place_pointer(*box.middle)
        if right or down:
            desktop.move_mouse(right, down)
        if desktop.under_pointer() != window:
            desktop.place_pointer(*box.middle)
            if desktop.under_pointer() != window:
                raise Obstacle("another window covers the middle of the game, and would get its clicks")

    def _hear(self, name: str, is_down: bool) -> None:
        if name == self._stop_key:
            if is_down and not self._stop_key_is_down:  # a key that is held repeats
                self._is_paused = not self._is_paused
                self._unreported = self._pause if self._is_paused else self._unreported
            self._stop_key_is_down = is_down

    def _watch(self) -> None:
        """The thread that plays may be waiting for a trainer that is suspended, or for a slow rate."""
        while not self._is_closed:
            time.sleep(_SECONDS_BETWEEN_CHECKS)
            with self._window.lock:
                try:
                    if self._held == Inputs():
                        continue
                    if self._is_paused:
                        raise self._pause
                    if time.perf_counter() > self._until:
                        raise Obstacle("the trainer was held up")
                    self._window.in_front()
                except Obstacle as obstacle:
                    self._unreported = obstacle
                    self.let_go()


def release(desktop: Desktop, names: Iterable[str]) -> None:
    for name in _of_the_desktop(names):
        with contextlib.suppress(GameError):  # a key that cannot be pressed must not keep the others down
            desktop.set_button(name, False)


def _of_the_desktop(names: Iterable[str]) -> list[str]:
    return [name for name in names if name in KEYS or name in MOUSE_BUTTONS]
