"""The trainer's half of one connection, from handshake to stop: request bytes in, reply bytes out."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from itertools import starmap
from typing import Any
from uuid import UUID

from google.protobuf.message import DecodeError

from communicator import limits
from communicator.errors import MessageRefused
from communicator.game import Orders, Responder, Stat
from communicator.unity import images, schema, side_channels
from communicator.unity.actions import ActionEncoder
from communicator.unity.records import RecordDecoder

STOP_REPLY: bytes = schema.Message(header={"status": schema.STATUS_STOP}).SerializeToString()
# Without a `step`, even an empty one, Unity keeps waiting agents in its queue and misassigns later actions.
_EMPTY_STEP: bytes = schema.Message(
    header={"status": schema.STATUS_OK}, input={"step": {}}
).SerializeToString()
_MAX_REPLY_BYTES = 4 * 2**20  # the receive limit of Unity's gRPC client
_CHANNELS_MENTIONED = 20


@dataclass(frozen=True)
class Setup:
    """What a game is told before its first episode, and how its images are to be read."""

    seed: int = 0
    num_areas: int = 1
    side_channel: bytes = b""
    float_image_order: str | None = None  # "hwc" or "chw"; by default, that of the package version
    mailbox: side_channels.Mailbox | None = None  # for the user's own side channels


def parse_request(request: bytes) -> Any:
    try:
        return schema.Message.FromString(request)
    except DecodeError as error:
        raise _unreadable(error) from error


def is_handshake(message: Any) -> bool:
    return bool(message.output.introduction.api_version) and not message.output.HasField("step")


class Conversation:
    def __init__(self, setup: Setup, responder: Responder) -> None:
        self.has_quit = False
        self._setup = setup
        self._responder = responder
        self._package_version = ""
        self._answer: Callable[[Any], bytes] = self._welcome
        self._announced: dict[str, Any] = {}
        self._codecs: dict[str, tuple[RecordDecoder, ActionEncoder]] = {}
        self._unknown_channels: set[UUID] = set()

    def reply_to(self, message: Any) -> bytes:
        if message.header.status != schema.STATUS_OK:
            self.has_quit = True
            return STOP_REPLY
        return self._answer(message.output)

    def _welcome(self, output: Any) -> bytes:
        introduction = output.introduction
        self._package_version = introduction.package_version[: limits.NAME_BYTES]
        if introduction.api_version.split(".")[0] != schema.API_VERSION.split(".")[0]:
            raise MessageRefused(
                f"The game speaks version {introduction.api_version:.20} of the ML-Agents protocol, and this "
                f"trainer speaks {schema.API_VERSION}. Build the game with com.unity.ml-agents 2.x to 4.x."
            )
        self._responder.notify(f"Connected to a game with ML-Agents package {self._package_version}.")
        self._answer = self._begin
        welcome = {
            "seed": self._setup.seed,
            "api_version": schema.API_VERSION,
            "package_version": "trainer",
            "capabilities": {name: name != "training_analytics" for name in schema.CAPABILITIES},
            "num_areas": self._setup.num_areas,
        }
        return schema.Message(
            header={"status": schema.STATUS_OK}, input={"welcome": welcome}
        ).SerializeToString()

    def _begin(self, _output: Any) -> bytes:
        self._answer = self._step
        # Only side-channel data in this reply is applied before the first episode.
        side_channel = self._setup.side_channel + self._messages(self._responder.take_orders())
        step = {"command": schema.COMMAND_RESET, "side_channel": side_channel}
        return schema.Message(header={"status": schema.STATUS_OK}, input={"step": step}).SerializeToString()

    def _step(self, output: Any) -> bytes:
        team_count = max(len(self._announced) + len(output.introduction.behaviors), len(output.step.records))
        limits.require(team_count, limits.TEAMS, "teams", "Let agents share Behavior Names and Team Ids.")
        for parameters in output.introduction.behaviors:
            # A part of a message would keep all of it in memory.
            self._announced[parameters.name] = schema.BrainParameters.FromString(
                parameters.SerializeToString()
            )
        stats = self._read_side_channels(output.step.side_channel) if output.step.side_channel else ()
        batches = []
        for entry in output.step.records:
            name, payload = entry.name, entry.payload
            # Behaviors are listed while they have no records, even before they are announced.
            if not payload:
                continue
            try:
                decoder, encoder = self._codecs.get(name) or self._add_codec(name, payload)
                batches.append((name, encoder, decoder.decode(payload)))
            except (DecodeError, ValueError, IndexError) as error:
                raise _unreadable(error) from error

        reply = schema.Message.FromString(_EMPTY_STEP)
        answers = self._responder.respond([steps for _, _, steps in batches])
        for (name, encoder, _), actions in zip(batches, answers, strict=True):
            if len(actions.continuous):
                reply.input.step.actions.add(name=name, payload=encoder.encode(actions))
        if stats:
            self._responder.record_stats(stats)
        if (orders := self._responder.take_orders()) or self._setup.mailbox:
            reply.input.step.side_channel = self._messages(orders)
        if orders and orders.reset:
            reply.input.step.command = schema.COMMAND_RESET
        encoded = reply.SerializeToString()
        if len(encoded) > _MAX_REPLY_BYTES:
            raise MessageRefused(
                "The actions for one step exceed the 4 MiB that Unity can receive. "
                "Put fewer agents in the scene, and run more games with --num-envs."
            )
        return encoded

    def _messages(self, orders: Orders | None) -> bytes:
        parameters = starmap(side_channels.pack_parameter, orders.parameters.items() if orders else ())
        return b"".join(parameters) + (self._setup.mailbox.take_outgoing() if self._setup.mailbox else b"")

    def _add_codec(self, name: str, payload: bytes) -> tuple[RecordDecoder, ActionEncoder]:
        if name not in self._announced:
            raise ValueError(f"records for '{name:.200}' came before its description")
        order = self._setup.float_image_order
        decoder = RecordDecoder(self._announced[name], payload, self._package_version, order)
        self._responder.check(decoder.decode(payload))
        if decoder.float_order_matters and not order and images.release(self._package_version) == (4, 0, 0):
            self._responder.notify(
                f"Reading the uncompressed images of '{decoder.behavior}' as package 4.0.0 sends them. "
                "If yours is a later copy from Unity's git repository, add --float-image-order chw."
            )
        self._codecs[name] = decoder, ActionEncoder(decoder.spec.action_spec)
        return self._codecs[name]

    def _read_side_channels(self, data: bytes) -> list[Stat]:
        stats, mailbox, mail = [], self._setup.mailbox, []
        try:
            for count, (channel, payload) in enumerate(side_channels.unframe(data), start=1):
                limits.require(count, limits.SIDE_MESSAGES, "side-channel messages at once", "Send fewer.")
                if is_mail := mailbox and mailbox.takes(channel):
                    mail.append((channel, payload))
                if channel == side_channels.STATS:
                    stats.append(side_channels.read_stat(payload))
                elif (
                    not (is_mail or channel in self._unknown_channels)
                    and len(self._unknown_channels) < _CHANNELS_MENTIONED
                ):
                    self._unknown_channels.add(channel)
                    self._responder.notify(f"Ignoring the game's messages on custom side channel {channel}.")
        except (struct.error, ValueError) as error:
            raise _unreadable(error) from error
        if mailbox:  # only now, so that a mistake in the user's code is not blamed on the game
            mailbox.deliver(mail)
        return stats


def _unreadable(error: Exception) -> MessageRefused:
    return MessageRefused(
        f"The game sent a message that cannot be read ({error}). "
        "Check that it is built with an unmodified com.unity.ml-agents 2.x to 4.x."
    )
