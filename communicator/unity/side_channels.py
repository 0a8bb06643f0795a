"""Messages that travel beside the steps: engine settings, environment parameters and statistics."""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple
from uuid import UUID

from communicator import limits
from communicator.game import Aggregation, Parameter, Stat

ENGINE = UUID("e951342c-4f7e-11ea-b238-784f4387d1f7")
PARAMETERS = UUID("534c891e-810f-11ea-a9d0-822485860400")
STATS = UUID("a1d8f7b7-cec8-50f9-b78b-d3e165a78520")

_SAMPLERS = ("uniform", "gaussian", "multirangeuniform")
_HEADER = struct.Struct("<16sI")


class Mailbox(NamedTuple):
    """One game's end of the user's own side channels."""

    takes: Callable[[UUID], bool]
    deliver: Callable[[Iterable[tuple[UUID, bytes]]], None]
    take_outgoing: Callable[[], bytes]


def frame(channel: UUID, payload: bytes) -> bytes:
    # .NET stores a UUID's first three groups little-endian.
    return _HEADER.pack(channel.bytes_le, len(payload)) + payload


def unframe(data: bytes) -> Iterator[tuple[UUID, bytes]]:
    offset = 0
    while offset < len(data):
        channel, length = _HEADER.unpack_from(data, offset)
        (payload,) = struct.unpack_from(f"{length}s", data, offset + _HEADER.size)
        offset += _HEADER.size + length
        yield UUID(bytes_le=channel), payload


def pack_string(text: str) -> bytes:
    encoded = text.encode("ascii")
    return struct.pack("<I", len(encoded)) + encoded


def unpack_string(payload: bytes) -> tuple[str, bytes]:
    """The string at the start of a payload, and what follows it."""
    (length,) = struct.unpack_from("<I", payload)
    return payload[4 : 4 + length].decode("ascii", "replace"), payload[4 + length :]


def engine_settings(
    *,
    width: int | None = None,
    height: int | None = None,
    quality_level: int | None = None,
    time_scale: float | None = None,
    target_frame_rate: int | None = None,
    capture_frame_rate: int | None = None,
) -> bytes:
    settings = [
        ("ii", width, height),
        ("i", quality_level),
        ("f", time_scale),
        ("i", target_frame_rate),
        ("i", capture_frame_rate),
    ]
    return b"".join(
        frame(ENGINE, struct.pack(f"<i{form}", kind, *values))
        for kind, (form, *values) in enumerate(settings)
        if None not in values
    )


def pack_parameter(name: str, parameter: Parameter) -> bytes:
    kind, numbers, seed = parameter
    if kind == "constant":
        header = struct.pack("<i", 0)
    else:
        header = struct.pack("<iii", 1, seed, _SAMPLERS.index(kind))
        header += struct.pack("<i", len(numbers)) if kind == "multirangeuniform" else b""
    return frame(PARAMETERS, pack_string(name) + header + struct.pack(f"<{len(numbers)}f", *numbers))


def read_parameter(payload: bytes) -> tuple[str, Parameter]:
    name, rest = unpack_string(payload)
    kind, seed, start = "constant", 0, 4
    if struct.unpack_from("<i", rest)[0]:
        seed, sampler = struct.unpack_from("<ii", rest, 4)
        kind = _SAMPLERS[sampler]
        start = 16 if kind == "multirangeuniform" else 12
    return name, Parameter(kind, struct.unpack_from(f"<{(len(rest) - start) // 4}f", rest, start), seed)


def read_stat(payload: bytes) -> Stat:
    name, rest = unpack_string(payload)
    value, aggregation = struct.unpack_from("<fi", rest)
    return Stat(name[: limits.NAME_BYTES], value, Aggregation(aggregation))
