"""Hears the keyboard and the mouse, whichever window is in front. Only what a screen file names is kept."""

import contextlib
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from communicator.screen.inputs import Inputs
from communicator.screen.plan import Box

# What a key is called when it is let go with shift down, on a US layout.
_UNSHIFTED = dict(zip("!@#$%^&*()<>,.", [*"1234567890", *["comma", "period"] * 2], strict=True))
_SHARE_THAT_COUNTS = 0.5


@contextlib.contextmanager
def hearing_keys(hear: Callable[[str, bool], None]) -> Iterator[None]:
    from pynput import keyboard

    def heard(key: Any, is_down: bool) -> None:
        if isinstance(key, keyboard.Key):
            hear(key.name.removesuffix("_l").removesuffix("_r"), is_down)
        elif key and (character := listener.canonical(key).char):
            hear(_UNSHIFTED.get(character, character), is_down)

    listener = keyboard.Listener(lambda key: heard(key, True), lambda key: heard(key, False))
    with listener:
        yield


class Person:
    """What someone holds and moves, from one frame to the next."""

    def __init__(self, buttons: frozenset[str]) -> None:
        self._buttons = buttons
        self._lock = threading.Lock()
        self._down_since: dict[str, float] = {}
        self._seconds_down: defaultdict[str, float] = defaultdict(float)
        self._taken_at = time.perf_counter()
        self._pressed: set[str] = set()
        self._motion = [0.0, 0.0]
        self._place: tuple[int, int] | None = None
        self._middle = -10, -10

    @contextlib.contextmanager
    def heard(self) -> Iterator[None]:
        from pynput import mouse

        self._mouse = mouse.Controller()
        clicks = lambda _x, _y, button, is_down: self._hear(f"mouse_{button.name}", is_down)  # noqa: E731
        with hearing_keys(self._hear), mouse.Listener(lambda x, y: self._hear_motion(x, y), clicks):
            yield

    def take(self, box: Box) -> Inputs:
        """What was down for most of the time. A tap that is shorter counts in the step in which it ends."""
        with self._lock:
            now, self._middle = time.perf_counter(), box.middle
            for name, since in self._down_since.items():
                self._seconds_down[name] += now - since
                self._down_since[name] = now
            least = _SHARE_THAT_COUNTS * (now - self._taken_at)
            held = {name for name, seconds in self._seconds_down.items() if seconds >= least}
            held |= self._pressed - self._down_since.keys()
            self._pressed -= held
            axes = ("mouse_x", self._motion[0]), ("mouse_y", self._motion[1])
            self._seconds_down.clear()
            self._taken_at, self._motion = now, [0.0, 0.0]
        return Inputs(frozenset(held), axes)

    def _hear(self, name: str, is_down: bool) -> None:
        with self._lock:
            if is_down and name in self._buttons and name not in self._down_since:
                self._down_since[name] = time.perf_counter()
                self._pressed.add(name)
            elif not is_down and name in self._down_since:
                self._seconds_down[name] += time.perf_counter() - self._down_since.pop(name)

    def _hear_motion(self, x: int, y: int) -> None:
        """A game that holds the pointer keeps putting it back in the middle, which is not the person's doing.

        Windows does not report that, but it reports a motion before it moves the pointer.
        """
        is_windows = sys.platform == "win32"
        before, self._place = self._mouse.position if is_windows else self._place, (x, y)
        is_put_back = not is_windows and abs(x - self._middle[0]) + abs(y - self._middle[1]) <= 1
        if before and not is_put_back:
            with self._lock:
                self._motion[0] += x - before[0]
                self._motion[1] += y - before[1]
