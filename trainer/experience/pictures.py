"""Stores images as one bytes object for each plane.

Equal planes can then be one object, which is how a stacked sensor's frames are held once, and Python frees
a plane when the last record that shows it is overwritten.
"""

import math
from collections.abc import Sequence

import numpy as np

from communicator.game import Array

PIXEL_SCALE = 1 / 255
_GRAY_LEVELS = 3 * 255  # Unity's gray is the mean of three bytes

Planes = dict[bytes, bytes]  # each plane in use, as its own key


def compact(images: Array) -> Array:
    """An uncompressed camera's floats as uint8. Other floats, such as a grid sensor's, stay exact."""
    if images.dtype == np.uint8 or images.min() < 0 or images.max() > 1:
        return images
    levels = images * _GRAY_LEVELS
    if np.abs(levels - np.rint(levels)).max() > 1e-3:
        return images
    return np.rint(images * 255).astype(np.uint8)


def as_floats(values: Array) -> Array:
    return np.multiply(values, PIXEL_SCALE, dtype=np.float32) if values.dtype == np.uint8 else values


def stored(observations: Sequence[Array], known: Planes) -> list[Array]:
    """Every sensor's values, with images packed. They may have been packed already."""
    return [
        packed(seen, known) if seen.ndim == 4 else shared(seen, known) if seen.dtype == object else seen
        for seen in observations
    ]


def packed(images: Array, known: Planes) -> Array:
    """From [records, channels, height, width] to object [records, channels]."""
    planes = [plane.tobytes() for image in compact(images) for plane in image]
    return shared(np.array(planes, object).reshape(images.shape[:2]), known)


def shared(planes: Array, known: Planes) -> Array:
    """Replaces each plane by its equal in `known`, or else adds it there."""
    listed = planes.ravel().tolist()
    return np.array(list(map(known.setdefault, listed, listed)), object).reshape(planes.shape)


def unpacked(planes: Array, shape: tuple[int, ...]) -> Array:
    """To [records, *shape]: uint8, unless some plane had to be kept as float32."""
    listed, pixel_count = planes.ravel().tolist(), math.prod(shape[1:])
    if max(map(len, listed)) == pixel_count:
        return np.frombuffer(bytearray().join(listed), np.uint8).reshape(-1, *shape)
    floats = (as_floats(np.frombuffer(p, np.uint8)).tobytes() if len(p) == pixel_count else p for p in listed)
    return np.frombuffer(bytearray().join(floats), np.float32).reshape(-1, *shape)


def shifted(images: Array, shifts: Array) -> Array:
    """Moves each image down and right by its row of `shifts`. The edges are repeated into the gap."""
    most = int(np.abs(shifts).max())
    padded = np.pad(images, ((0, 0), (0, 0), (most, most), (most, most)), "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, images.shape[2:], (2, 3))
    return windows[np.arange(len(images)), :, most - shifts[:, 0], most - shifts[:, 1]]
