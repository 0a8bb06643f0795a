"""Protobuf's framing, for the two places that write arrays without a message object per agent."""

from functools import lru_cache


@lru_cache(maxsize=8192)
def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def field_prefix(number: int, length: int) -> bytes:
    """What precedes the `length` bytes of a string, submessage or packed array."""
    return varint(number << 3 | 2) + varint(length)
