"""macOS. The terminal needs the Screen Recording, Accessibility and Input Monitoring permissions."""

from typing import Any

import HIServices
import Quartz
from pynput import keyboard, mouse

from communicator.errors import GameError
from communicator.screen.desktops.base import Desktop
from communicator.screen.plan import Box

# In the order of their codes. By character, pynput presses the keypad's digits, and no letter with shift.
_US_KEYS = [*"asdfhgzxcv bqweryt123465 97 80 ou ip lj k  ", "comma", *" nm", "period"]
_APPLICATION_LAYER = 0


class MacDesktop(Desktop):
    """A box includes the title bar, which the system does not tell apart."""

    def __init__(self) -> None:
        super().__init__()
        self._keyboard, self._mouse = keyboard.Controller(), mouse.Controller()
        self._system = HIServices.AXUIElementCreateSystemWide()

    def front(self) -> int:
        """Spotlight and the desktop take the keyboard with no ordinary window, so its owner is asked for."""
        _, program = HIServices.AXUIElementCopyAttributeValue(self._system, "AXFocusedApplication", None)
        pid = HIServices.AXUIElementGetPid(program, None)[1] if program else None
        return next((n for n, window in self._windows().items() if window["kCGWindowOwnerPID"] == pid), 0)

    def under_pointer(self) -> int:
        place = self.pointer()
        return next((n for n, window in self._windows().items() if _box(window).contains(*place)), 0)

    def title(self, window: int) -> str:
        found = self._windows().get(window, {})
        return str(found.get("kCGWindowName") or found.get("kCGWindowOwnerName") or "")

    def box(self, window: int) -> Box | None:
        found = self._windows().get(window)
        return _box(found) if found else None

    def pointer(self) -> tuple[int, int]:
        x, y = self._mouse.position
        return round(x), round(y)

    def place_pointer(self, x: int, y: int) -> None:
        Quartz.CGWarpMouseCursorPosition((x, y))

    def move_mouse(self, right: int, down: int) -> None:
        x, y = self.pointer()
        event = Quartz.CGEventCreateMouseEvent(None, Quartz.kCGEventMouseMoved, (x + right, y + down), 0)
        Quartz.CGEventSetIntegerValueField(event, Quartz.kCGMouseEventDeltaX, right)
        Quartz.CGEventSetIntegerValueField(event, Quartz.kCGMouseEventDeltaY, down)
        Quartz.CGEventPost(Quartz.kCGHIDEventTap, event)

    def set_button(self, name: str, is_down: bool) -> None:
        if name.startswith("mouse_"):
            (self._mouse.press if is_down else self._mouse.release)(mouse.Button[name.removeprefix("mouse_")])
        elif name in _US_KEYS:
            self._keyboard.touch(keyboard.KeyCode.from_vk(_US_KEYS.index(name)), is_down)
        elif name in keyboard.Key.__members__:
            self._keyboard.touch(keyboard.Key[name], is_down)
        else:
            raise GameError(f"A Mac has no key '{name}'. Use another.")

    def _windows(self) -> dict[int, Any]:
        """From front to back, without the menu bar, the Dock and their like."""
        shown = Quartz.CGWindowListCopyWindowInfo(
            Quartz.kCGWindowListOptionOnScreenOnly, Quartz.kCGNullWindowID
        )
        return {one["kCGWindowNumber"]: one for one in shown if one["kCGWindowLayer"] == _APPLICATION_LAYER}


def _box(window: Any) -> Box:
    return Box(*(round(window["kCGWindowBounds"][name]) for name in ("X", "Y", "Width", "Height")))
