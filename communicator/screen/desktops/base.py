"""What a screen game needs of the system. Places are in a capture's pixels, whatever the scaling."""

from abc import ABC, abstractmethod

import mss
import numpy as np

from communicator.errors import GameError
from communicator.game import Array
from communicator.screen.plan import Box


class CaptureFailed(Exception):
    pass


class Desktop(ABC):
    """A window is a number, and 0 is none. One that has closed has no title and no box."""

    def __init__(self) -> None:
        self._capture = mss.MSS()

    @abstractmethod
    def front(self) -> int:
        """The window that keys would go to."""

    @abstractmethod
    def under_pointer(self) -> int:
        """The window that a click would go to."""

    @abstractmethod
    def title(self, window: int) -> str: ...

    @abstractmethod
    def box(self, window: int) -> Box | None:
        """Without its frame."""

    @abstractmethod
    def pointer(self) -> tuple[int, int]: ...

    @abstractmethod
    def place_pointer(self, x: int, y: int) -> None:
        """Unlike `move_mouse`, this is no motion to a game that reads the mouse itself."""

    @abstractmethod
    def move_mouse(self, right: int, down: int) -> None: ...

    @abstractmethod
    def set_button(self, name: str, is_down: bool) -> None:
        """A key, or a mouse button."""

    def measure_monitors(self) -> None:
        """Anew, since a game may change the resolution when it comes to the front."""
        self._capture.close()
        self._capture = mss.MSS()

    def monitor(self, number: int) -> Box:
        monitors = self._capture.monitors
        if number >= len(monitors):
            raise GameError(
                f"There is no monitor {number}: the last is {len(monitors) - 1}. Correct 'monitor'."
            )
        return Box(*(monitors[number][name] for name in Box._fields))

    def grab(self, box: Box) -> Array:
        """uint8 [height, width, 4]: blue, green, red and one that means nothing."""
        whole = self.monitor(0)
        if not (
            0 <= box.left - whole.left <= whole.width - box.width
            and 0 <= box.top - whole.top <= whole.height - box.height
        ):
            raise CaptureFailed("part of the window is off the screen")
        try:
            shot = self._capture.grab(box._asdict())
        except mss.ScreenShotError as error:
            raise CaptureFailed(str(error)) from error
        return np.frombuffer(shot.raw, np.uint8).reshape(shot.height, shot.width, 4)
