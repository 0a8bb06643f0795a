"""A game sends the same headers with every call, and decoding them is a sixth of the time spent on HTTP/2."""

from collections.abc import Iterable

import hpack

_REFERS_TO_TABLE = 0x80  # the least first byte of a field that changes nothing in it (RFC 7541, section 6.1)


class RepeatDecoder(hpack.Decoder):
    _block: bytes | None = None

    def decode(self, data: bytes, raw: bool = False) -> Iterable[hpack.HeaderTuple]:
        if data != self._block:
            self._headers = super().decode(data, raw)
            self._block = data if min(data, default=0) >= _REFERS_TO_TABLE else None
        return self._headers
