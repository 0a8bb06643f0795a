"""Shrinks a game's pictures, and stacks each agent's latest ones."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from communicator.game import Array


class Frames(NamedTuple):
    stack: int = 1
    size: tuple[int, int] | None = None  # width and height
    grayscale: bool = False

    def shape_of(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Of one frame, from that of a picture."""
        return 1 if self.grayscale and shape[0] == 3 else shape[0], *(self.size or shape[:0:-1])[::-1]

    def shrunk(self, picture: Array) -> Array:
        """Both are [channels, height, width], of uint8 or float32. The result is always a copy."""
        if not (self.size or self.grayscale):
            return picture.copy()
        if not (self.grayscale and len(picture) == 3):
            planes = [Image.fromarray(plane) for plane in picture]
        elif picture.dtype == np.uint8:
            planes = [Image.fromarray(picture.transpose(1, 2, 0)).convert("L")]
        else:
            planes = [Image.fromarray(picture.mean(0))]
        return np.array([plane.resize(self.size or plane.size, Image.Resampling.BOX) for plane in planes])


def stacked(earlier: Array | None, frame: Array, count: int) -> Array:
    """Oldest first. An episode begins with zeros in place of the frames that it has not had, as in Unity."""
    if earlier is None:
        earlier = np.zeros((count * len(frame), *frame.shape[1:]), frame.dtype)
    return np.concatenate([earlier[len(frame) :], frame])


def side_by_side(stack: Array, frame_count: int) -> bytes:
    """A PNG of a stack's frames, oldest first. Channels that are no colors are shown apart too."""
    levels = stack if stack.dtype == np.uint8 else (stack.clip(0, 1) * 255).round().astype(np.uint8)
    has_colors = len(levels) % (3 * frame_count) == 0
    frames = levels.reshape(-1, 3, *levels.shape[1:]) if has_colors else levels[:, None].repeat(3, 1)
    Image.fromarray(np.hstack(list(frames.transpose(0, 2, 3, 1)))).save(file := io.BytesIO(), "PNG")
    return file.getvalue()
