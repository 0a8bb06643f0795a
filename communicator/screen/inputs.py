"""The keys, buttons and axes that a screen file can name."""

import difflib
import re
import string
from collections.abc import Iterable
from typing import NamedTuple

KEYS = (
    *string.ascii_lowercase,
    *string.digits,
    *(f"f{number}" for number in range(1, 13)),
    *["space", "enter", "tab", "esc", "backspace", "shift", "ctrl", "alt", "up", "down", "left", "right"],
    *["insert", "delete", "home", "end", "page_up", "page_down", "comma", "period"],
)
MOUSE_BUTTONS = ("mouse_left", "mouse_right", "mouse_middle")
MOUSE_AXES = ("mouse_x", "mouse_y")  # in pixels for each step, right and down
PAD_BUTTONS = tuple(
    f"pad_{name}"
    for name in (
        *[
            "a",
            "b",
            "x",
            "y",
            "start",
            "back",
            "left_shoulder",
            "right_shoulder",
            "left_thumb",
            "right_thumb",
        ],
        *["dpad_up", "dpad_down", "dpad_left", "dpad_right"],
    )
)
PAD_AXES = ("left_stick_x", "left_stick_y", "right_stick_x", "right_stick_y", "left_trigger", "right_trigger")
BUTTONS, AXES = (*KEYS, *MOUSE_BUTTONS, *PAD_BUTTONS), (*MOUSE_AXES, *PAD_AXES)

_ALSO_CALLED = {"escape": "esc", "return": "enter", "control": "ctrl", "spacebar": "space"}
_MOST_MOUSE_PIXELS = 2000


class Inputs(NamedTuple):
    """All that is held at one time."""

    buttons: frozenset[str] = frozenset()
    axes: tuple[tuple[str, float], ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Inputs":
        """From words such as 'w+shift' or 'mouse_x=-20'."""
        buttons, axes = set(), {}
        for word in re.split(r"(?<!=)[+\s]+", re.sub(r"\s*=\s*", "=", text.strip().lower())):
            name, equals, amount = word.partition("=")
            if name in AXES or equals:
                axes[name] = checked_amount(name, amount)
            else:
                buttons.add(checked_name(name, BUTTONS))
        return cls(frozenset(buttons), tuple(axes.items()))

    @classmethod
    def together(cls, parts: Iterable["Inputs"]) -> "Inputs":
        buttons: set[str] = set()
        axes: dict[str, float] = {}
        for part in parts:
            buttons |= part.buttons
            for name, amount in part.axes:
                axes[name] = axes.get(name, 0.0) + amount
        return cls(frozenset(buttons), tuple(axes.items()))

    @property
    def names(self) -> set[str]:
        return {*self.buttons, *dict(self.axes)}

    @property
    def needs_gamepad(self) -> bool:
        return not self.names.isdisjoint([*PAD_BUTTONS, *PAD_AXES])


def checked_name(name: str, known: tuple[str, ...]) -> str:
    name = _ALSO_CALLED.get(name, name)
    if name not in known:
        close = difflib.get_close_matches(name, known, n=1)
        listed = ", ".join(one for one in known if not re.fullmatch(r".|f\d+", one))
        advice = (
            f"Did you mean '{close[0]}'?"
            if close
            else f"Use {listed}" + ", a letter, a digit or f1 to f12" * ("a" in known) + "."
        )
        raise ValueError(f"'{name}' is no input that can be used there. {advice}")
    return name


def checked_amount(axis: str, amount: str | float) -> float:
    most = _MOST_MOUSE_PIXELS if checked_name(axis, AXES) in MOUSE_AXES else 1
    if not (re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)", str(amount)) and 0 < abs(float(amount)) <= most):
        raise ValueError(
            f"{axis} needs an amount from -{most} to {most}, other than 0. Write it like {axis}=-1."
        )
    return float(amount)
