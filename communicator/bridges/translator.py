"""From a game's own observations to sensors, and from the policy's actions to the game's own."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from mlagents_envs.base_env import (
    ActionSpec,
    BehaviorSpec,
    DimensionProperty,
    ObservationSpec,
    ObservationType,
)

from communicator.bridges.frames import Frames, stacked
from communicator.bridges.interface import MASK_KEY, Interface, Part, Path
from communicator.errors import GameError
from communicator.game import Actions, Array

_UNBOUNDED = 1e30  # some games write the largest float32 for infinity


class Translator:
    """For one behavior. It keeps each agent's stack of frames."""

    def __init__(self, interface: Interface) -> None:
        has_images = any(part.kind == "image" for part in interface.sensors)
        self._sensors = [
            _Sensor(part, interface.frames, stacks=part.kind == "image" or not has_images)
            for part in interface.sensors
        ]
        self._controls = [_Control(part) for part in interface.controls]
        self._stacks: dict[Hashable, list[Array]] | None = {} if interface.frames.stack > 1 else None
        branches = tuple(size for control in self._controls for size in control.branches)
        actions = ActionSpec(sum(control.continuous_size for control in self._controls), branches)
        self.spec = BehaviorSpec([sensor.spec for sensor in self._sensors], actions)
        self.all_allowed = np.ones(sum(branches), np.bool_)

    def observe(self, agent: Hashable, observation: Any) -> list[Array]:
        """Copies, since a game may write its next observation into the same array."""
        seen = [sensor.read(observation) for sensor in self._sensors]
        if self._stacks is not None:
            earlier: Sequence[Array | None] = self._stacks.get(agent) or [None] * len(seen)
            seen = self._stacks[agent] = [
                stacked(before, frame, sensor.stack)
                for sensor, before, frame in zip(self._sensors, earlier, seen, strict=True)
            ]
        return seen

    def forget(self, agent: Hashable) -> None:
        if self._stacks:
            self._stacks.pop(agent, None)

    def allowed(self, observation: Any, mask: Any = None) -> Array:
        """A mask is true for what may be chosen: one array, or one for each branch."""
        if mask is None and isinstance(observation, dict):
            mask = observation.get(MASK_KEY)
        if mask is None or not self.all_allowed.size:
            return self.all_allowed
        allowed = self._flattened(mask) != 0
        if allowed.shape != self.all_allowed.shape:
            raise GameError(
                f"An action mask has {allowed.size} values, and the actions have {self.all_allowed.size} "
                "choices. Give one for each choice, true if it is allowed."
            )
        return allowed

    def _flattened(self, mask: Any, path: Path = ()) -> Array:
        if isinstance(mask, dict):  # in the space's order, which Gymnasium sorts
            inner = (control.path for control in self._controls if control.branches)
            keys = dict.fromkeys(one[len(path)] for one in inner if one[:-1][: len(path)] == path and one)
            parts = {key: mask.get(key) for key in keys}
        elif isinstance(mask, (list, tuple)) and mask and not np.isscalar(mask[0]):
            parts = dict(enumerate(mask))
        else:
            return np.ravel(mask)
        masks = [self._flattened(part, (*path, key)) for key, part in parts.items() if part is not None]
        return np.concatenate([[], *masks])

    def for_game(self, actions: Actions) -> Sequence[Any]:
        """One for each agent."""
        columns, (continuous, discrete) = [], actions
        for control in self._controls:
            size, count = control.continuous_size, len(control.branches)
            columns.append(control.write(discrete[:, :count] if count else continuous[:, :size]))
            continuous, discrete = continuous[:, size:], discrete[:, count:]
        if not self._controls[0].path:
            return columns[0]
        paths = [control.path for control in self._controls]
        return [_nested(list(zip(paths, parts, strict=True))) for parts in zip(*columns, strict=True)]


class _Sensor:
    def __init__(self, part: Part, frames: Frames, stacks: bool) -> None:
        self.stack = frames.stack if stacks else 1
        self._part, self._frames, self._size = part, frames, math.prod(part.shape)
        self._name = ".".join(map(str, part.path)) or "observation"
        shape: tuple[int, ...] = part.shape if part.kind == "buffer" else (self._size,)
        if part.kind == "image":
            shape = frames.shape_of(self._as_planes(np.empty(part.shape, np.bool_)).shape)
        elif part.kind == "choices":
            self._low = np.array(part.low, np.int64)
            self._counts = np.array(part.high, np.int64) - self._low + 1
            self._starts, shape = np.cumsum(self._counts) - self._counts, (int(self._counts.sum()),)
        self._width = shape[0]
        name = self._name if self.stack == 1 else f"StackingSensor_size{self.stack}_{self._name}"
        properties = (DimensionProperty.NONE,) * len(shape)
        shape = (self.stack * shape[0], *shape[1:])
        self.spec = ObservationSpec(shape, properties, ObservationType.DEFAULT, name)

    def read(self, observation: Any) -> Array:
        part = self._part
        try:
            for key in part.path:
                observation = observation[key]
            if part.kind == "values":
                return np.array(observation, np.float32).reshape(self._size)
            if part.kind == "choices":
                return self._one_hots(np.asarray(observation, np.int64).reshape(self._size) - self._low)
            values = np.asarray(observation)
            if values.shape != part.shape:
                raise ValueError(f"its shape is {values.shape}")
            return values.astype(np.float32) if part.kind == "buffer" else self._picture(values)
        except (LookupError, TypeError, ValueError) as error:
            raise GameError(
                f"'{self._name}' does not fit the observation space, which has the shape {part.shape} there "
                f"({error}). Make the two agree."
            ) from error

    def _one_hots(self, chosen: Array) -> Array:
        if chosen.min() < 0 or (chosen >= self._counts).any():
            raise ValueError(f"{chosen + self._low} is out of range")
        hot = np.zeros(self._width, np.float32)
        hot[self._starts + chosen] = 1
        return hot

    def _picture(self, values: Array) -> Array:
        """Bytes stay bytes. Anything else is scaled to 0 to 1, if it has bounds."""
        part = self._part
        if not part.low:  # from Unity, where either will do
            return values.copy() if values.dtype == np.uint8 else values.astype(np.float32)
        (low,), (high,) = part.low, part.high
        if (part.dtype, low, high) == ("uint8", 0, 255):
            values = values.astype(np.uint8, copy=False)
        else:
            values = values.astype(np.float32)
            values = (values - low) / (high - low) if 0 < high - low < _UNBOUNDED else values
        return self._frames.shrunk(self._as_planes(values))

    def _as_planes(self, values: Array) -> Array:
        values = np.moveaxis(values, -1, -3) if self._part.has_channels_last else values
        return values.reshape(-1, *values.shape[-2:])


class _Control:
    """The policy's -1 to 1 spans a Box's bounds. Where one is missing, it spans 2 from the other."""

    def __init__(self, part: Part) -> None:
        self.path, self._part = part.path, part
        low, high = np.array(part.low), np.array(part.high)
        is_choice = part.kind == "choices"
        self.branches = (high - low + 1).astype(int).tolist() if is_choice else []
        self.continuous_size = 0 if is_choice else len(low)
        has_low, has_high = low > -_UNBOUNDED, high < _UNBOUNDED
        self._low = np.where(has_low, low, np.where(has_high, high - 2, -1))
        self._high = np.where(has_high, high, self._low + 2)
        self._half_range = (self._high - self._low) / 2
        self._is_whole = np.dtype(part.dtype).kind != "f"

    def write(self, values: Array) -> Sequence[Any]:
        if self.continuous_size:
            values = np.minimum(self._low + (values + 1.0) * self._half_range, self._high)
            values = np.rint(values) if self._is_whole else values
        else:
            values = values + self._low
        values = values.astype(self._part.dtype).reshape(-1, *self._part.shape)
        return list(values) if self._part.shape or self.continuous_size else values.tolist()


def _nested(parts: list[tuple[Path, Any]]) -> Any:
    if not parts[0][0]:
        return parts[0][1]
    inner = {
        key: _nested([(path[1:], value) for path, value in parts if path[0] == key])
        for key in dict.fromkeys(path[0] for path, _ in parts)
    }
    return tuple(inner.values()) if list(inner) == list(range(len(inner))) else inner
