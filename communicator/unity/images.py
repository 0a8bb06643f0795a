"""Image observations: each package version's axis order, and PNG data."""

import io
import re
import struct
from collections.abc import Sequence

import numpy as np
from PIL.PngImagePlugin import PngImageFile

from communicator.errors import MessageRefused
from communicator.game import Array

_PNG_END = b"\x00\x00\x00\x00IEND\xaeB`\x82"


def release(package_version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"[0-9]+", package_version)[:3])


def shape_is_hwc(dimension_properties: Sequence[int], otherwise: bool) -> bool:
    """Whether the declared shape has its channels last. The two picture axes have property 2."""
    by_properties: dict[tuple[int, ...], bool] = {(2, 2, 1): True, (1, 2, 2): False}
    return by_properties.get(tuple(dimension_properties), otherwise)


def floats_are_hwc(package_version: str) -> bool:
    """Packages 3.0.0 and 4.0.0 declare channels first, yet still send them last."""
    return release(package_version) < (4, 0, 1)


class PngDecoder:
    """For one sensor. A stack sends each frame several times, so the last exchange's are kept."""

    def __init__(self, shape: tuple[int, ...], channel_mapping: Sequence[int]) -> None:
        self._shape = channels, height, width = shape
        mapping = channel_mapping or ([0, 0, 0] if channels == 1 else range(channels))
        self._plane_count = len(mapping)
        self._file_count = -(-len(mapping) // 3)
        self.decoded_bytes = max(3 * self._file_count, channels) * height * width  # for each record
        self._sources = [
            [plane for plane, target in enumerate(mapping) if target == channel]
            for channel in range(channels)
        ]
        self._black = bytes(height * width)
        self._recent: dict[bytes, list[bytes]] = {}  # each file's planes

    def decode(self, observations: Sequence[bytes]) -> Array:
        """Each is PNG files back to back, of three planes. Gives uint8 [records, channels, height, width]."""
        earlier, self._recent = self._recent, {}
        channels: list[bytes] = []
        for data in observations:
            planes = []
            for file in data.removesuffix(_PNG_END).split(_PNG_END, self._file_count)[: self._file_count]:
                if file not in self._recent:
                    self._recent[file] = earlier.get(file) or _planes(file + _PNG_END, *self._shape[1:])
                planes += self._recent[file]
            # Early in an episode, a stack sends too few planes for the frames that it does not have yet.
            planes[:0] = [self._black] * (self._plane_count - len(planes))
            channels += (_mean([planes[i] for i in sources] or [self._black]) for sources in self._sources)
        return np.frombuffer(bytearray().join(channels), np.uint8).reshape(-1, *self._shape)


def _mean(planes: list[bytes]) -> bytes:
    if len(planes) == 1:
        return planes[0]
    stacked = np.frombuffer(b"".join(planes), np.uint8).reshape(len(planes), -1)
    return stacked.mean(0, np.float32).round().astype(np.uint8).tobytes()


def _planes(file: bytes, height: int, width: int) -> list[bytes]:
    try:
        with PngImageFile(io.BytesIO(file)) as image:
            if image.size != (width, height):
                raise ValueError(
                    f"it is {image.width}x{image.height}, but the sensor declares {width}x{height}"
                )
            colors = image if image.mode in ("RGB", "RGBA") else image.convert("RGB")
            return [colors.tobytes("raw", color) for color in "RGB"]
    except (OSError, ValueError, SyntaxError, IndexError, struct.error) as error:
        raise MessageRefused(
            f"A camera sent a picture that cannot be read ({error}). Set its Compression Type to None."
        ) from error
