"""A behavior's own spaces as plain data, which travels inside its model."""

import math
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
from mlagents_envs.base_env import ActionSpec
from pydantic import BaseModel, ConfigDict

from communicator import limits
from communicator.bridges.frames import Frames
from communicator.errors import GameError

MASK_KEY = "action_mask"
_SMALLEST_IMAGE_SIDE = 20

Path = tuple[str | int, ...]  # through Dict and Tuple spaces


class Part(NamedTuple):
    """One array inside an observation or action."""

    path: Path
    kind: Literal["values", "choices", "image", "buffer"]
    shape: tuple[int, ...]
    dtype: str = "float32"
    low: tuple[float, ...] = ()  # for each value; an image has one for all; observed values have none
    high: tuple[float, ...] = ()
    has_channels_last: bool = False


class Interface(BaseModel):
    model_config = ConfigDict(defer_build=True, ser_json_inf_nan="constants")

    sensors: list[Part]
    controls: list[Part]
    frames: Frames = Frames()

    @classmethod
    def of_spaces(cls, observation_space: Any, action_space: Any, frames: Frames) -> "Interface":
        sensors = [_sensor(*leaf) for leaf in _leaves(observation_space) if leaf[0][:1] != (MASK_KEY,)]
        controls = [_control(*leaf) for leaf in _leaves(action_space)]
        if (frames.size or frames.grayscale) and not any(part.kind == "image" for part in sensors):
            raise GameError(
                "The game has no image for --image-size or --grayscale to change. An image is a Box with "
                f"sides of at least {_SMALLEST_IMAGE_SIDE}. Leave those settings out."
            )
        return cls(sensors=sensors, controls=controls, frames=frames)

    @classmethod
    def of_unity(cls, sensor_shapes: list[tuple[int, ...]], actions: ActionSpec) -> "Interface":
        """The spaces that our Gymnasium wrappers give a Unity behavior."""
        kinds: dict[int, Any] = {1: "values", 2: "buffer", 3: "image"}
        sensors = [
            Part((f"obs_{index}",) * (len(sensor_shapes) > 1), kinds[len(shape)], shape)
            for index, shape in enumerate(sensor_shapes)
        ]
        size, branches = actions
        is_hybrid, controls = bool(size and branches), []
        if size:
            controls.append(
                Part(("continuous",) * is_hybrid, "values", (size,), low=(-1,) * size, high=(1,) * size)
            )
        if branches:
            shape = () if len(branches) == 1 else (len(branches),)
            bounds = (0,) * len(branches), tuple(count - 1 for count in branches)
            controls.append(Part(("discrete",) * is_hybrid, "choices", shape, "int64", *bounds))
        return cls(sensors=sensors, controls=controls)


def _leaves(space: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    from gymnasium import spaces

    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        for key, inner in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _leaves(inner, (*path, key))
    elif isinstance(space, (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)):
        yield path, space
    else:
        where = f" at '{'.'.join(map(str, path))}'" if path else ""
        raise GameError(
            f"The game has a {type(space).__module__}.{type(space).__name__} space{where}. Wrap it so that "
            "it has only Gymnasium's Box, Discrete, MultiDiscrete, MultiBinary, Dict and Tuple."
        )


def _sensor(path: Path, space: Any) -> Part:
    from gymnasium import spaces

    shape, dtype = space.shape, space.dtype.name
    if isinstance(space, (spaces.Discrete, spaces.MultiDiscrete)):
        return _control(path, space)
    limits.require(math.prod(shape), limits.SENSOR_VALUES, "values in one observation", "Make it smaller.")
    has_channels_last = len(shape) > 2 and shape[-1] < shape[-3] and shape[-1] < shape[-2]
    sides = shape[-3:-1] if has_channels_last else shape[-2:]
    has_picture_rank = len(shape) in (3, 4) or (len(shape) == 2 and dtype == "uint8")
    if not (has_picture_rank and min(sides) >= _SMALLEST_IMAGE_SIDE):
        return Part(path, "values", shape)
    low, high = (space.low.min(), space.high.max()) if isinstance(space, spaces.Box) else (0, 1)
    return Part(path, "image", shape, dtype, (float(low),), (float(high),), has_channels_last)


def _control(path: Path, space: Any) -> Part:
    from gymnasium import spaces

    kind: Any = "choices"
    if isinstance(space, spaces.Box):
        kind, low, high = "values", space.low, space.high
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(space.shape), np.ones(space.shape)
    else:
        low, high = (
            space.start,
            space.start + (space.n if isinstance(space, spaces.Discrete) else space.nvec) - 1,
        )
    count = np.size(low) if kind == "values" else int(np.sum(np.subtract(high, low, dtype=float) + 1))
    limits.require(count, limits.ACTIONS, "actions or choices in one space", "Split it into smaller ones.")
    lows, highs = (tuple(np.ravel(bound).astype(float).tolist()) for bound in (low, high))
    return Part(path, kind, space.shape, space.dtype.name, lows, highs)
