"""Image observations: each package version's axis order, and PNG data."""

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
        planes = np.concatenate([_planes(file + _PNG_END, height, width) for file in files])
    except (OSError, ValueError) as error:
        raise GameError(
            f"A camera sent a picture that cannot be read ({error}). Set its Compression Type to None."
        ) from error

    if not channel_mapping:
        channel_mapping = [0, 0, 0] if channels == 1 else range(channels)
    # Early in an episode, a stacked sensor sends too few planes for the frames that it does not have yet.
    missing = len(channel_mapping) - len(planes)
    if missing > 0:
        planes = np.concatenate([np.zeros((missing, height, width), np.uint8), planes])
    picture = np.zeros(shape, np.uint8)
    for channel in range(channels):
        sources = [plane for plane, target in enumerate(channel_mapping) if target == channel]
        if sources:
            picture[channel] = planes[sources[0]] if len(sources) == 1 else planes[sources].mean(0).round()
    return picture


def _planes(file: bytes, height: int, width: int) -> Array:
    with Image.open(io.BytesIO(file), formats=["PNG"]) as image:
        if image.size != (width, height):
            raise ValueError(f"it is {image.width}x{image.height}, but the sensor declares {width}x{height}")
        return np.asarray(image.convert("RGB")).transpose(2, 0, 1)
