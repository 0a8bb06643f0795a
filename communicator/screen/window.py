"""The game's window: whether it is in front, and what it shows."""

import fnmatch
import glob
import threading
from typing import NamedTuple

import numpy as np

from communicator.errors import GameError
from communicator.game import Array
from communicator.screen.desktops.base import CaptureFailed, Desktop
from communicator.screen.plan import Box, Plan

_SAMPLES_PER_PIXEL = 4  # along each side. Averaging every pixel of a large screen would take a frame.


class Obstacle(Exception):
    """Why there is no playing just now. It may pass."""


class Frame(NamedTuple):
    pixels: Array  # uint8 [height, width, 3], RGB
    box: Box  # on the desktop
    measured_at: tuple[int, int] | None

    def scaled(self, region: tuple[int, ...]) -> Box:
        """From a screen file's pixels to this frame's."""
        height, width, _ = self.pixels.shape
        full_width, full_height = self.measured_at or (width, height)
        left, top, across, down = region
        if left + across > full_width or top + down > full_height:
            advice = (
                "Correct it."
                if self.measured_at
                else "Correct it, or set measured_at to the size at which you measured."
            )
            raise GameError(
                f"The region {list(region)} reaches outside the picture of {full_width}x{full_height}. It "
                f"is [left, top, width, height]. {advice}"
            )
        x, y = left * width // full_width, top * height // full_height
        right, bottom = -(-(left + across) * width // full_width), -(-(top + down) * height // full_height)
        return Box(x, y, right - x, bottom - y)

    def crop(self, region: tuple[int, ...] | None) -> Array:
        if not region:
            return self.pixels
        left, top, width, height = self.scaled(region)
        return self.pixels[top : top + height, left : left + width]

    def thinned(self, region: tuple[int, ...] | None, size: tuple[int, int]) -> Array:
        """With pixels left out, but still several for each of `size`."""
        pixels = self.crop(region)
        down, across = (
            max(have // (_SAMPLES_PER_PIXEL * want), 1)
            for have, want in zip(pixels.shape, size[::-1], strict=False)
        )
        return np.ascontiguousarray(pixels[::down, ::across])


class GameWindow:
    def __init__(self, plan: Plan, desktop: Desktop) -> None:
        self.desktop = desktop
        self.lock = threading.RLock()  # for the desktop, which several threads use
        self._plan = plan
        self._chosen = 0
        self._pattern = "*".join(map(glob.escape, _plain(plan.window).split("*")))

    def in_front(self) -> int:
        """The first window that had the title is the game's for as long as it has it."""
        with self.lock:
            window = self.desktop.front()
            title = self.desktop.title(window) if window else ""
            is_taken = self._chosen not in (0, window) and self._matches(self.desktop.title(self._chosen))
            if is_taken or not self._matches(title):
                instead = f"'{title}' is" if title else "no window is"
                raise Obstacle(
                    f"the window '{self._plan.window}' is not in front ({instead}). Click the game"
                )
            self._chosen = window
            return window

    def _matches(self, title: str) -> bool:
        return fnmatch.fnmatchcase(_plain(title), self._pattern)

    def box(self) -> Box:
        with self.lock:
            if not (box := self.desktop.box(self.in_front())):
                raise Obstacle("the game's window has closed, or is minimized")
            return box

    def look_afresh(self) -> Frame:
        with self.lock:
            self.desktop.measure_monitors()
            return self.look()

    def look(self) -> Frame:
        with self.lock:
            box = self.box()
            box = self.desktop.monitor(self._plan.monitor) if self._plan.monitor else box
            try:
                pixels = self.desktop.grab(box)[:, :, 2::-1]
            except CaptureFailed as error:
                raise Obstacle(f"the capture failed: {error}") from error
        # This is how a capture fails where a game or the system forbids it. The sample spares a full pass.
        if not (pixels[::16, ::16].any() or pixels.any()):
            raise Obstacle("the capture is all black. If the game is not, play it in a window")
        return Frame(pixels, box, self._plan.measured_at)


def _plain(title: str) -> str:
    return " ".join(title.casefold().split())
