"""Turns one behavior's agent records into arrays."""

import math
import re
from typing import Any

import numpy as np
from mlagents_envs.base_env import (
    ActionSpec,
    BehaviorSpec,
    DimensionProperty,
    ObservationSpec,
    ObservationType,
)

from communicator import limits
from communicator.errors import MessageRefused
from communicator.game import DECISION, DONE, INTERRUPTED, Array, Steps
from communicator.unity import images, schema

_MAX_RANK = 8
_SMALLER = "Make the sensor smaller."
_FEWER = "Use smaller cameras or fewer agents, and run more games with --num-envs."


def split_wire_name(wire_name: str) -> tuple[str, int]:
    """'Striker?team=1' is the behavior 'Striker' on team 1. The name itself may hold any character."""
    match = re.fullmatch(r"(.*)\?team=(-?[0-9]{1,10})", wire_name, re.DOTALL)
    return (match[1], int(match[2])) if match else (wire_name, 0)


def _is_image(shape: tuple[int, ...]) -> bool:
    return len(shape) == 3 and all(shape)


def _float_sizes(payload: bytes) -> list[int]:
    return list(map(len, schema.FloatParts.FromString(payload).merged.observations.floats))


class _Sensor:
    """One observation's place in every record, as the first record describes it."""

    def __init__(self, observation: Any, package_version: str, floats_are_hwc: bool) -> None:
        self.wire_shape = shape = tuple(observation.shape)
        self.is_png = observation.compression == 1
        if min(shape, default=-1) < 0 or len(shape) > _MAX_RANK or (self.is_png and not _is_image(shape)):
            raise ValueError(f"a sensor has the shape {list(shape[:_MAX_RANK])}")
        name = observation.name[: limits.NAME_BYTES]
        limits.require(math.prod(shape), limits.SENSOR_VALUES, f"values in sensor '{name}'", _SMALLER)
        self.float_count = 0 if self.is_png else math.prod(shape)
        properties = tuple(observation.dimension_properties) or (0,) * len(shape)
        if len(properties) != len(shape):
            raise ValueError(f"sensor '{name}' describes {len(properties)} of its {len(shape)} axes")
        self.floats_are_hwc = len(shape) == 3 and floats_are_hwc
        if len(shape) == 3 and images.shape_is_hwc(properties, images.release(package_version) < (3,)):
            shape, properties = (shape[2], *shape[:2]), (properties[2], *properties[:2])
        if len(shape) == 3:
            planes = max(shape[0], len(observation.channel_mapping))
            limits.require(planes, limits.IMAGE_CHANNELS, f"channels in sensor '{name}'", _SMALLER)
            limits.require(max(shape[1:]), limits.IMAGE_SIDE, f"pixels on a side in '{name}'", _SMALLER)
        if len(observation.floats.values) != self.float_count:
            raise ValueError(f"sensor '{name}' has {len(observation.floats.values)} values for its shape")
        self.png = images.PngDecoder(shape, observation.channel_mapping[:]) if self.is_png else None
        self.spec = ObservationSpec(
            shape=shape,
            dimension_property=tuple(DimensionProperty(value) for value in properties),
            observation_type=ObservationType(observation.observation_type),
            name=name,
        )

    def shaped(self, floats: Array) -> Array:
        if self.floats_are_hwc:
            channels, height, width = self.spec.shape
            return floats.reshape(len(floats), height, width, channels).transpose(0, 3, 1, 2)
        return floats.reshape(len(floats), *self.spec.shape)


class RecordDecoder:
    """Decodes the records that arrive under one wire name."""

    def __init__(
        self,
        parameters: Any,
        first_payload: bytes,
        package_version: str,
        float_image_order: str | None = None,
        is_recording: bool = False,
    ) -> None:
        floats_are_hwc = (
            float_image_order == "hwc" if float_image_order else images.floats_are_hwc(package_version)
        )
        self._float_image_order = "hwc" if floats_are_hwc else "chw"
        self._uses_barracuda = images.release(package_version) < (3,)
        self.behavior, self.team = split_wire_name(parameters.name)
        limits.require(
            len(self.behavior.encode()), limits.NAME_BYTES, "bytes in a Behavior Name", "Shorten it."
        )
        first_record = schema.Records.FromString(first_payload).rows[0]
        limits.require(len(first_record.observations), limits.SENSORS, "sensors for one agent", "Merge some.")
        self._sensors = [
            _Sensor(schema.Observation.FromString(observation), package_version, floats_are_hwc)
            for observation in first_record.observations
        ]
        actions = ActionSpec(parameters.actions.continuous_size, tuple(parameters.actions.branch_sizes))
        if min(sizes := [actions.continuous_size, *actions.discrete_branches]) < 0:
            raise ValueError("an action has a negative size")
        limits.require(
            sum(sizes), limits.ACTIONS, f"actions for '{self.behavior}'", "Use more, smaller branches."
        )
        self.spec = BehaviorSpec([sensor.spec for sensor in self._sensors], actions)
        self._wire_shapes = [size for sensor in self._sensors for size in sensor.wire_shape]
        self._float_sizes = _float_sizes(schema.Records(rows=[first_record]).SerializeToString())
        self._float_count = sum(sensor.float_count for sensor in self._sensors)
        self._png_count = sum(sensor.is_png for sensor in self._sensors)
        self._mask_size = sum(actions.discrete_branches)
        # A small PNG file, or a mask that is left out, can stand for a lot of memory.
        record_bytes = (
            1 + self._mask_size + sum(sensor.png.decoded_bytes for sensor in self._sensors if sensor.png)
        )
        self._max_records = min(limits.RECORDS, limits.MESSAGE_BYTES // record_bytes)
        if is_recording:
            self._max_records = limits.DEMO_BYTES // record_bytes

    @classmethod
    def for_demo(cls, parameters: Any, payload: bytes, float_image_order: str) -> "RecordDecoder":
        """With no package version to go by: only 2.x and older declare channels last, or say nothing."""
        observations = map(
            schema.Observation.FromString, schema.Records.FromString(payload).rows[0].observations
        )
        is_old = any(
            len(o.shape) == 3 and images.shape_is_hwc(o.dimension_properties, True) for o in observations
        )
        return cls(parameters, payload, "2", "hwc" if is_old else float_image_order, is_recording=True)

    @property
    def float_order_matters(self) -> bool:
        shapes = [sensor.spec.shape for sensor in self._sensors if not sensor.is_png]
        return any(len(shape) == 3 and shape[0] > 1 for shape in shapes)

    def decode(self, payload: bytes) -> Steps:
        rows = schema.Records.FromString(payload).rows
        count = len(rows)
        limits.require(count, self._max_records, "records of one behavior at once", _FEWER)
        rows, merged = rows[:], schema.RecordColumns.FromString(payload).merged

        # Zeros are left off the wire, so scalars only line up by row. `merged` tells which are in use.
        kinds = np.zeros(count, np.int8)
        if merged.done:
            kinds[:] = [(INTERRUPTED if r.max_step_reached else DONE) if r.done else DECISION for r in rows]
        group_ids, group_rewards = np.zeros(count, np.int32), np.zeros(count, np.float32)
        if merged.group_id:
            group_ids[:] = [row.group_id for row in rows]
        if merged.group_reward:
            group_rewards[:] = [row.group_reward for row in rows]
        return Steps(
            behavior=self.behavior,
            team=self.team,
            spec=self.spec,
            agent_ids=[row.id for row in rows],
            kinds=kinds,
            observations=self._observations(merged.observations, payload, count),
            rewards=np.array([row.reward for row in rows], np.float32),
            group_rewards=group_rewards,
            group_ids=group_ids,
            allowed_actions=self._allowed_actions(merged.forbidden, rows),
            uses_barracuda=self._uses_barracuda,
            float_image_order=self._float_image_order,
        )

    def _observations(self, merged: Any, payload: bytes, count: int) -> list[Array]:
        float_count = count * self._float_count
        if (
            merged.shape[:] != self._wire_shapes * count
            or len(merged.floats.values) != float_count
            or _float_sizes(payload) != self._float_sizes * count
            or len(merged.png) != count * self._png_count
        ):
            raise self._agents_differ("observations")
        # Serializing a packed array is one memcpy, behind a short prefix.
        merged.floats.DiscardUnknownFields()
        packed = merged.floats.SerializeToString()
        floats = np.frombuffer(packed[len(packed) - 4 * float_count :], "<f4")
        floats = floats.reshape(count, self._float_count)

        observations = []
        float_offset = png_offset = 0
        for sensor in self._sensors:
            if sensor.png:
                observations.append(sensor.png.decode(merged.png[png_offset :: self._png_count]))
                png_offset += 1
            else:
                observations.append(
                    sensor.shaped(floats[:, float_offset : float_offset + sensor.float_count])
                )
                float_offset += sensor.float_count
        return observations

    def _allowed_actions(self, all_forbidden: Any, rows: list[Any]) -> Array:
        allowed = np.ones((len(rows), self._mask_size), np.bool_)
        if all_forbidden:
            # An agent's mask is empty until it first sets one.
            masking = [index for index, row in enumerate(rows) if len(row.forbidden) == self._mask_size]
            if len(all_forbidden) != len(masking) * self._mask_size:
                raise self._agents_differ("discrete branches")
            forbidden = np.frombuffer(bytes(all_forbidden[:]), np.bool_)
            allowed[masking] = ~forbidden.reshape(len(masking), self._mask_size)
        return allowed

    def _agents_differ(self, what: str) -> MessageRefused:
        return MessageRefused(
            f"The agents of behavior '{self.behavior}' do not all have the same {what}. Give them equal "
            "sensors and Behavior Parameters, or give each kind of agent its own Behavior Name."
        )
