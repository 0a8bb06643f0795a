"""Windows. DirectX games read scan codes, which pynput sends, and relative motion, which it does not."""

import contextlib
import ctypes
import functools
import sys
from ctypes import wintypes
from typing import Any

from pynput import keyboard, mouse

from communicator.game import Array
from communicator.screen.desktops.base import CaptureFailed, Desktop
from communicator.screen.plan import Box

assert sys.platform == "win32"

_PER_MONITOR_V2 = wintypes.HANDLE(-4)
_ROOT_ANCESTOR = 2
_MOUSE_MOVED = 1
_VIRTUAL_KEYS = {"comma": 0xBC, "period": 0xBE}  # a letter's or digit's is its capital


class WindowsDesktop(Desktop):
    def __init__(self) -> None:
        self._user32 = user32 = ctypes.WinDLL("user32")
        # Before anything is measured, or else Windows reports sizes divided by the display's scaling.
        user32.SetProcessDpiAwarenessContext(_PER_MONITOR_V2)
        for function in (user32.GetForegroundWindow, user32.WindowFromPoint, user32.GetAncestor):
            function.restype = wintypes.HWND
        super().__init__()
        self._keyboard, self._mouse = keyboard.Controller(), mouse.Controller()

    def front(self) -> int:
        return self._user32.GetForegroundWindow() or 0

    def under_pointer(self) -> int:
        inner = self._user32.WindowFromPoint(wintypes.POINT(*self.pointer()))
        return self._user32.GetAncestor(wintypes.HWND(inner), _ROOT_ANCESTOR) or 0

    def title(self, window: int) -> str:
        text = ctypes.create_unicode_buffer(512)
        self._user32.GetWindowTextW(wintypes.HWND(window), text, len(text))
        return text.value

    def box(self, window: int) -> Box | None:
        handle, inside, corner = wintypes.HWND(window), wintypes.RECT(), wintypes.POINT()
        self._user32.GetClientRect(handle, ctypes.byref(inside))
        self._user32.ClientToScreen(handle, ctypes.byref(corner))
        return (
            Box(corner.x, corner.y, inside.right, inside.bottom) if inside.right and inside.bottom else None
        )

    def pointer(self) -> tuple[int, int]:
        self._user32.GetCursorPos(ctypes.byref(place := wintypes.POINT()))
        return place.x, place.y

    def place_pointer(self, x: int, y: int) -> None:
        self._user32.SetCursorPos(x, y)

    def move_mouse(self, right: int, down: int) -> None:
        self._user32.mouse_event(_MOUSE_MOVED, right, down, 0, None)

    def set_button(self, name: str, is_down: bool) -> None:
        if name.startswith("mouse_"):
            (self._mouse.press if is_down else self._mouse.release)(mouse.Button[name.removeprefix("mouse_")])
        elif name in keyboard.Key.__members__:
            self._keyboard.touch(keyboard.Key[name], is_down)
        else:  # as a character it would be typed as text wherever the layout wants shift for it
            code = _VIRTUAL_KEYS.get(name) or ord(name.upper())
            self._keyboard.touch(keyboard.KeyCode.from_vk(code), is_down)

    def grab(self, box: Box) -> Array:
        """GDI sees nothing of a game that has the main screen to itself, and Desktop Duplication does."""
        is_full_screen = box == (0, 0, self._user32.GetSystemMetrics(0), self._user32.GetSystemMetrics(1))
        if not (is_full_screen and self._duplicator):
            return super().grab(box)
        if (frame := self._duplicator.grab(new_frame_only=False)) is None:
            raise CaptureFailed("Desktop Duplication gave no frame")
        return frame

    @functools.cached_property
    def _duplicator(self) -> Any:
        """None where the driver has none, as over Remote Desktop and on some laptops with two GPUs."""
        with contextlib.suppress(Exception):  # COM's errors have no narrower class in common
            import dxcam

            return dxcam.create(output_color="BGRA", processor_backend="numpy")
        return None
