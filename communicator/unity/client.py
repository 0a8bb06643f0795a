"""The game's half of the protocol, for games written in Python. It sends what Unity's C# package sends."""

import struct
from collections.abc import Sequence
from typing import Any
from uuid import UUID

import grpc
import numpy as np

from communicator.game import Actions, Stat
from communicator.parameters import Parameters
from communicator.unity import schema, side_channels
from communicator.unity.agents import Behavior, Records


class TrainerLeft(Exception):
    """The trainer said stop, or is gone. Unity quits in both cases."""


class Client:
    def __init__(self, port: int, host: str = "localhost") -> None:
        self.parameters = Parameters()
        self.mail: list[tuple[UUID, bytes]] = []  # from the latest reply, on any side channel
        self._channel = grpc.insecure_channel(f"{host}:{port}", options=[("grpc.enable_http_proxy", 0)])
        self._call = self._channel.unary_unary(schema.METHOD_PATH)
        self._announced: set[str] = set()
        introduction = {
            "name": "AcademySingleton",
            "api_version": schema.API_VERSION,
            "package_version": "4.0.0",
            "capabilities": dict.fromkeys(schema.CAPABILITIES, True),
        }
        welcome = self._send(schema.Message(output={"introduction": introduction})).welcome
        self.seed: int = welcome.seed
        self.num_areas: int = welcome.num_areas
        self._send(schema.Message())

    def exchange(
        self, batches: Sequence[Records], stats: Sequence[Stat] = (), mail: Sequence[tuple[UUID, bytes]] = ()
    ) -> list[Actions] | None:
        """The actions for each batch, or None if the trainer resets the game."""
        request = schema.Message()
        for records in batches:
            behavior = records.behavior
            request.output.step.records.add(name=behavior.wire_name, payload=behavior.encode(records))
            if behavior.wire_name not in self._announced and len(records.agent_ids):
                self._announce(behavior, request)
        for stat in stats:
            payload = side_channels.pack_string(stat.name) + struct.pack("<fi", stat.value, stat.aggregation)
            request.output.step.side_channel += side_channels.frame(side_channels.STATS, payload)
        for channel, payload in mail:
            request.output.step.side_channel += side_channels.frame(channel, payload)

        step = self._send(request).step
        if step.command == schema.COMMAND_RESET:
            return None
        payloads = {entry.name: entry.payload for entry in step.actions}
        return [_read_actions(payloads.get(records.behavior.wire_name, b""), records) for records in batches]

    def quit(self) -> None:
        """What Unity sends when the user presses Stop."""
        self._call(schema.Message(header={"status": schema.STATUS_STOP}).SerializeToString())
        self._channel.close()

    def _announce(self, behavior: Behavior, request: Any) -> None:
        self._announced.add(behavior.wire_name)
        actions = {
            "continuous_size": behavior.continuous_size,
            "branch_count": len(behavior.branch_sizes),
            "branch_sizes": behavior.branch_sizes,
        }
        request.output.introduction.behaviors.add(name=behavior.wire_name, is_training=True, actions=actions)

    def _send(self, request: Any) -> Any:
        request.header.status = schema.STATUS_OK
        try:
            reply = schema.Message.FromString(self._call(request.SerializeToString()))
        except grpc.RpcError as error:
            raise TrainerLeft from error
        if reply.header.status != schema.STATUS_OK or reply.input.step.command == schema.COMMAND_QUIT:
            raise TrainerLeft
        self.mail = list(side_channels.unframe(reply.input.step.side_channel))
        for channel, payload in self.mail:
            if channel == side_channels.PARAMETERS:
                self.parameters.set(*side_channels.read_parameter(payload))
        return reply.input


def _read_actions(payload: bytes, records: Records) -> Actions:
    merged = schema.ActionColumns.FromString(payload).merged
    count = len(records.kinds) - np.count_nonzero(records.kinds)
    return Actions(
        np.array(merged.continuous[:], np.float32).reshape(count, records.behavior.continuous_size),
        np.array(merged.discrete[:], np.int32).reshape(count, len(records.behavior.branch_sizes)),
    )
