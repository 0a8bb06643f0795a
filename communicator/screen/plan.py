"""What a screen file holds. docs/screen.md explains each setting."""

import re
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from PIL import ImageColor
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from communicator import limits
from communicator.bridges.frames import Frames
from communicator.screen.inputs import KEYS, Inputs, checked_amount, checked_name
from communicator.sizes import sides_of

_MOST_PIXELS = 16384
# The system would act on these, and not the game.
_SYSTEM_SHORTCUTS = [
    {"ctrl", "esc"},
    *({"alt", key} for key in ("tab", "f4", "esc", "space", "enter")),
    *({"ctrl", "alt", key} for key in ("delete", "t", *(f"f{number}" for number in range(1, 13)))),
]


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def middle(self) -> tuple[int, int]:
        return self.left + self.width // 2, self.top + self.height // 2

    def contains(self, x: int, y: int) -> bool:
        return 0 <= x - self.left < self.width and 0 <= y - self.top < self.height


def _numbers(count: int, form: str) -> BeforeValidator:
    def read(value: Any) -> Any:
        parts = re.split(r"[,\s]+", value.strip("()")) if isinstance(value, str) else value
        if not isinstance(parts, (list, tuple)) or len(parts) != count:
            raise ValueError(f"give {count} numbers: {form}.")
        return parts

    return BeforeValidator(read)


def _color(value: Any) -> Any:
    if value is None:
        raise ValueError("there is no color. A # begins a comment, so write it in quotes, like '#c00000'.")
    try:
        return ImageColor.getrgb(value)[:3] if isinstance(value, str) else value
    except ValueError:
        raise ValueError(f"'{value}' is no color. Write it like red, '#c00000' or [192, 0, 0].") from None


def _inputs(value: Any) -> Inputs:
    if not isinstance(value, str):
        raise ValueError("a choice is a few inputs joined by +, such as w+shift or mouse_x=20.")
    return Inputs.parse(value)


def _title(title: str) -> str:
    if not title.strip("* "):
        raise ValueError(
            "that would send keys to any window. Give the game's title, or a part with * around it."
        )
    return title


def _choices(value: Any) -> Any:
    """Holding nothing is always a choice, so it need not be written."""
    listed = value.split(",") if isinstance(value, str) else value
    if not isinstance(listed, list):
        return value
    return [one for one in listed if str(one).strip().lower() not in ("none", "nothing")]


_Place = Annotated[int, Field(ge=0, le=_MOST_PIXELS)]
_Length = Annotated[int, Field(ge=1, le=_MOST_PIXELS)]
_Side = Annotated[int, Field(ge=1, le=limits.IMAGE_SIDE)]
_Level = Annotated[int, Field(ge=0, le=255)]
_Seconds = Annotated[float, Field(gt=0, le=86_400)]
_Reward = Annotated[float, Field(ge=-1e6, le=1e6)]
_Region = Annotated[tuple[_Place, _Place, _Length, _Length], _numbers(4, "[left, top, width, height]")]
_Color = Annotated[tuple[_Level, _Level, _Level] | None, BeforeValidator(_color)]
_Inputs = Annotated[Any, AfterValidator(_inputs)]
_Name = Annotated[str, Field(min_length=1, max_length=50)]


class _Block(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    def _one_of(self, *names: str) -> str:
        given = [name for name in names if getattr(self, name) not in (None, False)]
        if len(given) != 1:
            raise ValueError(f"give exactly one of: {', '.join(names)}.")
        return given[0]


class Move(_Block):
    """One step of a reset or a recovery."""

    press: _Inputs = None
    click: Annotated[tuple[_Place, _Place], _numbers(2, "[left, top]")] | None = None
    wait: _Seconds | None = None
    wait_for: _Name | None = None
    wait_until_gone: _Name | None = None
    seconds: _Seconds | None = None  # to hold, or to wait at most

    @model_validator(mode="before")
    @classmethod
    def _says_what_to_do(cls, value: Any) -> Any:
        if isinstance(value, str):
            raise ValueError(
                f"'{value}' does not say what to do. Write steps like '- press: enter' and '- wait: 2'."
            )
        return value

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        self._one_of("press", "click", "wait", "wait_for", "wait_until_gone")
        return self


class Detector(_Block):
    image: Path | None = None
    text: Annotated[str, Field(pattern=r"\w")] | None = None
    bar: _Color = None
    number: bool = False
    function: Annotated[str, Field(pattern=r"^[\w.]+:[\w.]+$")] | None = None
    region: _Region | None = None
    color: _Color = None  # of the letters
    tolerance: _Level = 40
    similarity: Annotated[float, Field(gt=0.2, le=1)] = 0.8
    reward: _Reward = 0.0  # for each appearance, or each unit that a bar or number rises
    reward_on_fall: _Reward | None = None
    max_change: Annotated[float, Field(gt=0)] | None = None
    ends: bool = False
    ends_below: float | None = None
    ends_above: float | None = None
    recover: list[Move] | None = None  # which makes it a menu

    @property
    def kind(self) -> str:
        return self._one_of(*_SETTINGS_OF_KIND)

    @property
    def is_gauge(self) -> bool:
        return self.kind in ("bar", "number")

    @model_validator(mode="after")
    def _has_what_its_kind_needs(self) -> Self:
        kind, given = self.kind, self.model_fields_set
        if stray := sorted(given - {kind, *_SETTINGS_OF_KIND[kind]}):
            raise ValueError(
                f"'{stray[0]}' does not go with '{kind}', which takes "
                f"{', '.join(_SETTINGS_OF_KIND[kind]) or 'nothing else'}. Remove it."
            )
        if kind != "function" and not self.region:
            raise ValueError("'region' is missing. Add it as [left, top, width, height].")
        if "recover" in given and (self.recover is None or self.ends or self.reward):
            raise ValueError("a menu has a list of steps under 'recover', and neither 'reward' nor 'ends'.")
        return self


_OF_A_SIGN = ("region", "similarity", "reward", "ends", "recover")
_OF_A_GAUGE = ("region", "tolerance", "reward", "reward_on_fall", "max_change", "ends_below", "ends_above")
_SETTINGS_OF_KIND = {
    "image": _OF_A_SIGN,
    "text": (*_OF_A_SIGN, "color", "tolerance"),
    "bar": _OF_A_GAUGE,
    "number": (*_OF_A_GAUGE, "color"),
    "function": (),
}


class Pictures(_Block):
    at_endings: bool = False
    at_reward: Annotated[float, Field(gt=0)] | None = None


class Plan(_Block):
    window: Annotated[str, Field(max_length=200), AfterValidator(_title)]
    name: _Name = "Screen"
    monitor: Annotated[int, Field(ge=1)] | None = None
    measured_at: Annotated[tuple[_Length, _Length], BeforeValidator(sides_of)] | None = None
    region: _Region | None = None
    size: Annotated[tuple[_Side, _Side], BeforeValidator(sides_of)] = (64, 48)
    grayscale: bool = True
    frame_stack: Annotated[int, Field(ge=1, le=64)] = 4
    rate: Annotated[float, Field(ge=0.1, le=240)] = 10
    stop_key: Annotated[str, AfterValidator(lambda name: checked_name(name.lower(), KEYS))] = "f8"
    stale_seconds: _Seconds | None = 5
    actions: dict[_Name, Annotated[list[_Inputs], BeforeValidator(_choices), Field(min_length=1)]] = {}
    continuous: dict[str, float] = {}  # by axis: its amount at an action of 1
    detectors: Annotated[dict[_Name, Detector], Field(max_length=100)] = {}
    step_reward: _Reward = 0.0
    time_limit: _Seconds | None = None
    reset: list[Move] = []
    save_pictures: Pictures = Pictures()

    @property
    def frames(self) -> Frames:
        return Frames(self.frame_stack, self.size, self.grayscale)

    @property
    def moves(self) -> list[Move]:
        return [*self.reset, *(move for one in self.detectors.values() for move in one.recover or ())]

    @property
    def agents_inputs(self) -> Inputs:
        """All that the agent can hold."""
        choices = [choice for branch in self.actions.values() for choice in branch]
        return Inputs.together([*choices, Inputs(axes=tuple(self.continuous.items()))])

    @property
    def all_inputs(self) -> Inputs:
        scripted = [
            move.press or Inputs.parse("mouse_left") for move in self.moves if move.press or move.click
        ]
        return Inputs.together([self.agents_inputs, *scripted])

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        for axis, amount in self.continuous.items():
            checked_amount(axis, amount)
        if not (self.actions or self.continuous):
            raise ValueError("the agent has no actions. Add 'actions:', with a line such as 'move: [w, s]'.")
        if self.stop_key in self.all_inputs.buttons:
            raise ValueError(
                f"{self.stop_key} is the stop key, so nothing else may press it. Choose another stop_key."
            )
        for shortcut in _SYSTEM_SHORTCUTS:
            if shortcut <= self.agents_inputs.buttons:
                keys = "+".join(sorted(shortcut))
                raise ValueError(
                    f"the agent could press {keys}, which leaves the game. Bind other keys in the game."
                )
        signs = [name for name, one in self.detectors.items() if one.kind in ("image", "text")]
        for name in filter(None, (move.wait_for or move.wait_until_gone for move in self.moves)):
            if name not in signs:
                raise ValueError(
                    f"a step waits on '{name}', but no image or text detector has that name. Add one."
                )
        if self.size[0] * self.size[1] * 3 * self.frame_stack > limits.SENSOR_VALUES:
            raise ValueError("the agent's pictures are too large. Lower size or frame_stack.")
        return self
