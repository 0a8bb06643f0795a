"""Reads what C#'s OutgoingMessage wrote."""

import struct
from typing import Any


class IncomingMessage:
    """Each method gives its default once the message has been read to the end."""

    def __init__(self, buffer: bytes, offset: int = 0) -> None:
        self.buffer, self.offset = buffer, offset

    def read_bool(self, default_value: bool = False) -> bool:
        return default_value if self._is_read else self._take("?")[0]

    def read_int32(self, default_value: int = 0) -> int:
        return default_value if self._is_read else self._take("i")[0]

    def read_float32(self, default_value: float = 0.0) -> float:
        return default_value if self._is_read else self._take("f")[0]

    def read_float32_list(self, default_value: list[float] | None = None) -> list[float]:
        return list(default_value or ()) if self._is_read else list(self._take(f"{self.read_int32()}f"))

    def read_string(self, default_value: str = "") -> str:
        return default_value if self._is_read else self._take(f"{self.read_int32()}s")[0].decode("ascii")

    def get_raw_bytes(self) -> bytes:
        """The whole message."""
        return bytes(self.buffer)

    @property
    def _is_read(self) -> bool:
        return self.offset >= len(self.buffer)

    def _take(self, form: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{form}", self.buffer, self.offset)
        self.offset += struct.calcsize(f"<{form}")
        return values
