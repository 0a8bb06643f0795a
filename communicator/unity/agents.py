"""The agents of a game written in Python: their sensors, and their records as Unity would send them."""

import io
import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from communicator.game import DECISION, INTERRUPTED, Array
from communicator.unity import schema
from communicator.unity.wire import field_prefix, varint

_FLOAT = struct.Struct("<f")
_DIMENSION_PROPERTIES = {1: [1], 2: [4, 1], 3: [1, 2, 2]}  # by rank: a vector, a buffer, an image


class Sensor(NamedTuple):
    name: str
    shape: tuple[int, ...]  # an image's is channels, height, width
    is_goal: bool = False
    is_png: bool = False  # its observations are then an object array of what `encode_png` returns


def vector_sensor(size: int) -> Sensor:
    return Sensor(f"VectorSensor_size{size}", (size,))


def encode_png(picture: Array) -> bytes:
    """From uint8 [channels, height, width], where the channels are a multiple of three."""
    files = io.BytesIO()
    for planes in np.split(picture, len(picture) // 3):
        Image.fromarray(planes.transpose(1, 2, 0)).save(files, "PNG")
    return files.getvalue()


class Records(NamedTuple):
    """One behavior's records for one exchange. The fields are those of `Steps`."""

    behavior: "Behavior"
    agent_ids: Array
    kinds: Array
    observations: Sequence[Array]
    rewards: Array
    forbidden: Array | None = None  # bool [records, sum of branch sizes]
    group_ids: Array | None = None
    group_rewards: Array | None = None


class Behavior:
    def __init__(
        self,
        name: str,
        sensors: Sequence[Sensor],
        continuous_size: int = 0,
        branch_sizes: Sequence[int] = (),
        team: int = 0,
    ) -> None:
        self.wire_name = f"{name}?team={team}"
        self.continuous_size = continuous_size
        self.branch_sizes = tuple(branch_sizes)
        self._sensors = [(sensor, _description(sensor)) for sensor in sensors]

    def encode(self, records: Records) -> bytes:
        sensors = zip(self._sensors, records.observations, strict=True)
        columns = [_observations(sensor, description, values) for (sensor, description), values in sensors]
        parts: list[bytes] = []
        rows = zip(records.agent_ids.tolist(), records.kinds.tolist(), records.rewards.tolist(), strict=True)
        for row, (agent_id, kind, reward) in enumerate(rows):
            # As in Unity, fields that are zero are left out.
            record = b"\x3d" + _FLOAT.pack(reward) if reward else b""
            if kind != DECISION:
                record += b"\x40\x01\x48\x01" if kind == INTERRUPTED else b"\x40\x01"
            if agent_id:
                record += b"\x50" + varint(agent_id)
            if records.forbidden is not None:
                record += field_prefix(11, sum(self.branch_sizes)) + records.forbidden[row].tobytes()
            if records.group_ids is not None and records.group_rewards is not None:
                record += b"\x70" + varint(records.group_ids.item(row))
                if group_reward := records.group_rewards.item(row):
                    record += b"\x7d" + _FLOAT.pack(group_reward)
            for column in columns:
                record += column[row]
            parts += (b"\x0a", varint(len(record)), record)
        return b"".join(parts)


def _description(sensor: Sensor) -> bytes:
    """All of an observation's message but its values. For floats, it ends where they begin."""
    description: bytes = schema.Observation(
        shape=sensor.shape,
        compression=int(sensor.is_png),
        dimension_properties=_DIMENSION_PROPERTIES[len(sensor.shape)],
        observation_type=int(sensor.is_goal),
        name=sensor.name,
    ).SerializeToString()
    if sensor.is_png:
        return description
    size = 4 * math.prod(sensor.shape)
    values = field_prefix(1, size)
    start = description + field_prefix(4, len(values) + size) + values
    return field_prefix(13, len(start) + size) + start


def _observations(sensor: Sensor, description: bytes, values: Array) -> list[bytes]:
    """The sensor's field in each record."""
    if sensor.is_png:
        messages = (description + field_prefix(3, len(files)) + files for files in values)
        return [field_prefix(13, len(message)) + message for message in messages]
    if values.ndim == 4:
        values = values.transpose(0, 2, 3, 1)  # the order of package 4.0.0, which the client claims to be
    floats, size = values.astype("<f4").tobytes(), 4 * math.prod(sensor.shape)
    return [description + floats[row * size : (row + 1) * size] for row in range(len(values))]
