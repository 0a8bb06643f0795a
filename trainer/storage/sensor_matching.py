"""Which of a game's sensors and values are those that a checkpoint was trained on."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from communicator.game import Array
from trainer.config.sensors import ENTITIES, IMAGE, VECTOR, stack_size

NEW = -1  # in place of a position in the old array


class Sensor(NamedTuple):
    place: int
    name: str  # empty if the checkpoint does not tell
    shape: tuple[int, ...]

    @property
    def plain_name(self) -> str:
        """Unity writes sizes into names."""
        return re.sub(r"^StackingSensor_size\d+_|_size\d+$", "", self.name)

    def __str__(self) -> str:
        return f"sensor {self.name or self.place} {list(self.shape)}"


def sensors_of(layout: dict[str, Any]) -> list[Sensor]:
    shapes = layout["observation shapes"]
    pairs = zip(layout.get("sensor names") or [""] * len(shapes), shapes, strict=True)
    return [Sensor(place, name, tuple(shape)) for place, (name, shape) in enumerate(pairs) if all(shape)]


def match_sensors(old: list[Sensor], new: list[Sensor]) -> dict[Sensor, Sensor]:
    """From new to old. Unity sorts sensors by name, so an added one may stand anywhere."""
    if [sensor.shape for sensor in old] == [sensor.shape for sensor in new] and (
        sorted(sensor.name for sensor in old) != sorted(sensor.name for sensor in new)
    ):
        return dict(zip(new, old, strict=True))
    tests: list[Callable[[Sensor, Sensor], bool]] = [
        lambda was, now: was.name == now.name,
        lambda was, now: was.plain_name == now.plain_name,
        lambda was, now: was.shape == now.shape,
        lambda was, now: not was.name and now.shape[-1] > was.shape[-1],
    ]
    matches: dict[Sensor, Sensor] = {}
    for test in tests:
        for was in (sensor for sensor in old if sensor not in matches.values()):
            candidates = (
                now for now in new if now not in matches and _can_become(was, now) and test(was, now)
            )
            if found := next(candidates, None):
                matches[found] = was
    return matches


def _can_become(was: Sensor, now: Sensor) -> bool:
    return len(was.shape) == len(now.shape) and (len(was.shape) != IMAGE or was.shape == now.shape)


def first_of(old_count: int, new_count: int) -> Array:
    positions = np.arange(new_count)
    return np.where(positions < old_count, positions, NEW)


def value_positions(was: Sensor, now: Sensor) -> Array:
    """For each value of a vector or an entity. Additions are taken to come last in every frame."""
    if len(now.shape) == ENTITIES:
        return first_of(was.shape[1], now.shape[1])
    assert len(now.shape) == VECTOR
    frames = stack_size(now.name)
    old_frames = stack_size(was.name) if was.name else frames
    if was.shape[0] % old_frames or now.shape[0] % frames:
        frames = old_frames = 1
    old_width = was.shape[0] // old_frames
    values = first_of(old_width, now.shape[0] // frames)
    old_frame = np.arange(old_frames - frames, old_frames)[:, None]  # the newest frame is the last
    return np.where((values != NEW) & (old_frame >= 0), old_frame * old_width + values, NEW).ravel()
