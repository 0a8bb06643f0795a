"""A game sends the same headers with every call, and decoding them is a sixth of the time spent on HTTP/2."""

from collections.abc import Iterable

import hpack

# A block of bytes from this one up only refers to the table of known headers, and leaves it as it is.
_REFERS_TO_TABLE = 0x80


class RepeatDecoder(hpack.Decoder):
    _block: bytes | None = None

    def decode(self, data: bytes, raw: bool = False) -> Iterable[hpack.HeaderTuple]:
        if data != self._block:
            self._headers = super().decode(data, raw)
            self._block = data if min(data, default=0) >= _REFERS_TO_TABLE else None
        return self._headers
