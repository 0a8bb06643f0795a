"""Linux, with or without a window manager."""

import os
from typing import Any

import Xlib.display
import Xlib.error
from Xlib import XK, X
from Xlib.ext import xtest

from communicator.errors import GameError
from communicator.screen.desktops.base import Desktop
from communicator.screen.plan import Box

_MOUSE_BUTTONS = {"mouse_left": 1, "mouse_middle": 2, "mouse_right": 3}
_SYMBOLS = {
    "enter": "Return",
    "esc": "Escape",
    "backspace": "BackSpace",
    "shift": "Shift_L",
    "ctrl": "Control_L",
    "alt": "Alt_L",
    "page_up": "Page_Up",
    "page_down": "Page_Down",
}


class X11Desktop(Desktop):
    def __init__(self) -> None:
        try:
            self._display = Xlib.display.Display()
        except Xlib.error.DisplayError as error:
            raise GameError(
                f"There is no screen to play on (DISPLAY is '{os.environ.get('DISPLAY', '')}'). Start this "
                "in the game's own X11 session, or start both under Xvfb."
            ) from error
        super().__init__()
        self._root = self._display.screen().root
        self._name_atom = self._display.intern_atom("_NET_WM_NAME")
        self._known: dict[int, int] = {}

    def front(self) -> int:
        focus = self._display.get_input_focus().focus
        if isinstance(focus, int):
            return self.under_pointer() if focus == X.PointerRoot else 0
        return self._titled_owner(focus)

    def under_pointer(self) -> int:
        window = self._root
        try:
            while child := window.query_pointer().child:
                window = child
        except Xlib.error.XError:
            return 0
        return self._titled_owner(window)

    def title(self, window: int) -> str:
        try:
            own = self._window(window)
            name = own.get_full_property(self._name_atom, X.AnyPropertyType)
            return name.value.decode(errors="replace") if name else str(own.get_wm_name() or "")
        except Xlib.error.XError:
            return ""

    def box(self, window: int) -> Box | None:
        try:
            own = self._window(window)
            size, corner = own.get_geometry(), self._root.translate_coords(own, 0, 0)
        except Xlib.error.XError:
            return None
        return Box(corner.x, corner.y, size.width, size.height)

    def pointer(self) -> tuple[int, int]:
        place = self._root.query_pointer()
        return place.root_x, place.root_y

    def place_pointer(self, x: int, y: int) -> None:
        self._root.warp_pointer(x, y)
        self._display.sync()

    def move_mouse(self, right: int, down: int) -> None:
        self._send(X.MotionNotify, detail=1, x=right, y=down)

    def set_button(self, name: str, is_down: bool) -> None:
        if name in _MOUSE_BUTTONS:
            self._send(X.ButtonPress if is_down else X.ButtonRelease, detail=_MOUSE_BUTTONS[name])
            return
        symbol = XK.string_to_keysym(_SYMBOLS.get(name, name)) or XK.string_to_keysym(name.capitalize())
        if not (code := self._display.keysym_to_keycode(symbol)):
            raise GameError(
                f"This keyboard layout has no key '{name}'. Switch to one that has, or use another key."
            )
        self._send(X.KeyPress if is_down else X.KeyRelease, detail=code)

    def _send(self, kind: int, **details: int) -> None:
        xtest.fake_input(self._display, kind, **details)
        self._display.sync()

    def _window(self, number: int) -> Any:
        return self._display.create_resource_object("window", number)

    def _titled_owner(self, inner: Any) -> int:
        """Toolkits give the focus and the pointer to nameless windows inside their own."""
        if inner.id not in self._known:
            window = inner
            try:
                while window and not self.title(window.id):
                    window = window.query_tree().parent
            except Xlib.error.XError:
                window = None
            if not window:
                return 0
            # Only while it is recent, since ids are used again.
            self._known = dict(list(self._known.items())[-1:]) | {inner.id: window.id}
        return self._known[inner.id]
