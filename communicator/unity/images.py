"""Image observations: each package version's axis order, and PNG data."""

import functools
import io
import re
from collections.abc import Sequence

import numpy as np
from PIL import Image

from communicator.game import Array, GameError

_PNG_END = b"\x00\x00\x00\x00IEND\xaeB`\x82"


def release(package_version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"[0-9]+", package_version)[:3])


def shape_is_hwc(dimension_properties: Sequence[int], package_version: str) -> bool:
    """Whether the declared shape has its channels last. The two picture axes have property 2."""
    by_properties: dict[tuple[int, ...], bool] = {(2, 2, 1): True, (1, 2, 2): False}
    return by_properties.get(tuple(dimension_properties), release(package_version) < (3,))


def floats_are_hwc(package_version: str) -> bool:
    """Packages 3.0.0 and 4.0.0 declare channels first, yet still send them last."""
    return release(package_version) < (4, 0, 1)


def decode_png(data: bytes, shape: tuple[int, ...], channel_mapping: Sequence[int]) -> Array:
    """PNG files back to back, three planes each, to uint8 [channels, height, width]."""
    channels, height, width = shape
    try:
        files = data.split(_PNG_END)[:-1]
        planes = [plane for file in files for plane in _planes(file + _PNG_END, height, width)]
        if not planes:
            raise ValueError("it is no PNG")
    except (OSError, ValueError) as error:
        raise GameError(
            f"A camera sent a picture that cannot be read ({error}). Set its Compression Type to None."
        ) from error

    mapping = tuple(channel_mapping or ([0, 0, 0] if channels == 1 else range(channels)))
    # Early in an episode, a stacked sensor sends too few planes for the frames that it does not have yet.
    black = bytes(height * width)
    planes[:0] = [black] * (len(mapping) - len(planes))
    picture = (
        _mean([planes[index] for index in sources] or [black]) for sources in _sources(mapping, channels)
    )
    return np.frombuffer(b"".join(picture), np.uint8).reshape(shape)


@functools.cache
def _sources(mapping: tuple[int, ...], channels: int) -> list[list[int]]:
    return [
        [plane for plane, target in enumerate(mapping) if target == channel] for channel in range(channels)
    ]


def _mean(planes: list[bytes]) -> bytes:
    if len(planes) == 1:
        return planes[0]
    stacked = np.frombuffer(b"".join(planes), np.uint8).reshape(len(planes), -1)
    return stacked.mean(0, np.float32).round().astype(np.uint8).tobytes()


def _planes(file: bytes, height: int, width: int) -> list[bytes]:
    with Image.open(io.BytesIO(file), formats=["PNG"]) as image:
        if image.size != (width, height):
            raise ValueError(f"it is {image.width}x{image.height}, but the sensor declares {width}x{height}")
        colors = image if image.mode in ("RGB", "RGBA") else image.convert("RGB")
        return [colors.tobytes("raw", color) for color in "RGB"]
