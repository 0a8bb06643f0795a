"""Writes a .demo file, as Unity's Demonstration Recorder would."""

import io
from typing import BinaryIO

import numpy as np
from google.protobuf import proto

from communicator.game import Actions, Array, Steps
from communicator.unity import schema
from communicator.unity.agents import Behavior, Records, Sensor, encode_png
from communicator.unity.demos import HEADER_BYTES, NEWEST_VERSION


class DemoWriter:
    """Until it is closed the header has no count, so a file that is cut short anywhere can still be read."""

    def __init__(self, file: BinaryIO, first: Steps) -> None:
        self.record_count = 0
        self._file = file
        size, branches = first.spec.action_spec
        sensors = [
            Sensor(one.name, one.shape, is_png=len(one.shape) == 3) for one in first.spec.observation_specs
        ]
        self._behavior = Behavior(first.behavior, sensors, size, branches)
        actions = {"continuous_size": size, "branch_count": len(branches), "branch_sizes": branches}
        self._write_header()
        self._write(schema.BrainParameters(name=self._behavior.wire_name, actions=actions))

    def add(self, steps: Steps, led_here: Actions | None) -> None:
        """One record, with the action that was chosen for the one before it."""
        seen = [np.array([_as_png(one[0])], object) if one.ndim == 4 else one for one in steps.observations]
        records = Records(self._behavior, np.array(steps.agent_ids), steps.kinds, seen, steps.rewards)
        (record,) = schema.Records.FromString(self._behavior.encode(records)).rows
        action = {name: part[0].tolist() for name, part in led_here._asdict().items()} if led_here else {}
        self._write(schema.DemoPair(record=record, action=action))
        self.record_count += 1

    def finish(self) -> None:
        self._file.seek(0)
        self._write_header()

    def _write_header(self) -> None:
        header = schema.DemoHeader(version=NEWEST_VERSION, record_count=self.record_count)
        proto.serialize_length_prefixed(header, content := io.BytesIO())
        self._file.write(content.getvalue().ljust(HEADER_BYTES, b"\0"))

    def _write(self, message: object) -> None:
        proto.serialize_length_prefixed(message, self._file)
        self._file.flush()


def _as_png(image: Array) -> bytes:
    """A PNG has three planes. Repeating the last also suits a lone gray one, read as their mean."""
    return encode_png(np.pad(image, ((0, -len(image) % 3), (0, 0), (0, 0)), "edge"))
