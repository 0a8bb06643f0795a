"""What one detector sees in a frame: how well a sign matches, a gauge's value, or a function's verdict."""

import difflib
import functools
import inspect
import math
import re
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from PIL import Image

from communicator import user_code
from communicator.errors import GameError
from communicator.game import Array
from communicator.screen.plan import Detector
from communicator.screen.window import Frame
from communicator.telemetry import silent_onnxruntime

_QUICK_PIXELS = 40_000  # in a region. Searching this many takes a few milliseconds.
_FLAT_DEVIATION, _UNLIKE_DISTANCE = 2.0, 128.0  # in levels
_LEAST_CONFIDENCE = 0.5
_LOOKALIKES = str.maketrans("01l", "oii")
_MARGIN = 4  # pixels around letters, which the OCR model expects


class Reader:
    def __init__(self, name: str, detector: Detector) -> None:
        cv2.setNumThreads(1)  # its idle threads would spin on the game's cores
        self.name, self.detector = name, detector
        kind, region = detector.kind, detector.region
        self.is_quick = bool(region and kind in ("image", "bar") and region[2] * region[3] <= _QUICK_PIXELS)
        self.words = ""  # that were last read
        self._latest: tuple[Array, float | None] | None = None
        self._measure: Callable[[Array], float | None] = getattr(self, f"_read_{kind}", self._read_bar)
        if detector.image:
            self._template = _Template(name, detector)
        elif detector.function:
            self._code = user_code.find(detector.function)
        elif kind != "bar":
            _ocr()

    def begin_episode(self) -> None:
        if self.detector.function:
            self._function: Any = self._code() if inspect.isclass(self._code) else self._code

    def read(self, frame: Frame) -> Any:
        if self.detector.function:
            return _verdict(self.name, self._function(frame.pixels.copy()))
        pixels = cut(frame, self.detector)
        if color := self.detector.bar or self.detector.color:
            low, high = (np.add(color, sign * self.detector.tolerance).clip(0, 255) for sign in (-1, 1))
            pixels = cv2.inRange(pixels, low.astype(np.uint8), high.astype(np.uint8))
        if self._latest is None or not np.array_equal(pixels, self._latest[0]):
            self._latest = pixels, self._measure(pixels)
        return self._latest[1]

    def _read_image(self, pixels: Array) -> float:
        return self._template.similarity(pixels)

    def _read_bar(self, is_filled: Array) -> float:
        return fill(is_filled)

    def _read_text(self, pixels: Array) -> float:
        self.words = _words(pixels)
        return likeness(str(self.detector.text), self.words)

    def _read_number(self, pixels: Array) -> float | None:
        self.words = _words(pixels)
        return first_number(self.words)


def cut(frame: Frame, detector: Detector) -> Array:
    """Its region, at the size at which that was measured."""
    assert detector.region
    pixels, size = np.ascontiguousarray(frame.crop(detector.region)), detector.region[2:]
    return pixels if pixels.shape[1::-1] == size else cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def fill(is_filled: Array) -> float:
    """Along the longer side. A third across is enough, since bars are shaded and have numbers on them."""
    return float(((is_filled > 0).mean(int(is_filled.shape[0] > is_filled.shape[1])) >= 1 / 3).mean())


def likeness(wanted: str, words: str) -> float:
    """From 0 to 1: how well the worst of the wanted words is found. OCR often loses the spaces."""
    words, scores = re.sub(r"\W", "", words.casefold().translate(_LOOKALIKES)), []
    for word in re.findall(r"\w+", wanted.casefold().translate(_LOOKALIKES)):
        stretches = (words[i : i + len(word)] for i in range(max(len(words) - len(word), 0) + 1))
        scores.append(max(difflib.SequenceMatcher(None, word, stretch).ratio() for stretch in stretches))
    return min(scores)


def first_number(words: str) -> float | None:
    """A comma, a point or a space before exactly three digits parts thousands."""
    match = re.search(r"(-?)([1-9]\d{0,2}(?:[,. ]\d{3}(?!\d))+|\d+)(?:[,.](\d+))?", words)
    return float(f"{match[1]}{re.sub('[,. ]', '', match[2])}.{match[3] or 0}") if match else None


class _Template:
    def __init__(self, name: str, detector: Detector) -> None:
        assert detector.image and detector.region
        try:
            with Image.open(detector.image) as image:
                if image.width > detector.region[2] or image.height > detector.region[3]:
                    raise OSError(f"it is {image.width}x{image.height}, which is larger than the region")
                layers = np.array(image.convert("RGBA"))
        except (OSError, Image.DecompressionBombError) as error:
            raise GameError(
                f"Cannot use {detector.image}, the image of '{name}': {error.args[-1]}. To cut it from the "
                f"live game, run trainer check with --cut {name}."
            ) from error
        self._pixels, is_shown = np.ascontiguousarray(layers[..., :3]), layers[..., 3] > 127
        if not is_shown.any():
            raise GameError(
                f"All of {detector.image} is transparent. Erase only what is not part of the sign."
            )
        self._mask = None if is_shown.all() else is_shown.astype(np.uint8)
        self._value_count = 3 * int(is_shown.sum())
        self._is_flat = self._pixels[is_shown].std(0).max() < _FLAT_DEVIATION

    def similarity(self, pixels: Array) -> float:
        """The best correlation anywhere in the region. One color has none, so there it is the distance."""
        if self._is_flat:
            squares = cv2.matchTemplate(pixels, self._pixels, cv2.TM_SQDIFF, mask=self._mask).min()
            return max(1 - math.sqrt(max(squares, 0) / self._value_count) / _UNLIKE_DISTANCE, 0.0)
        matches = cv2.matchTemplate(pixels, self._pixels, cv2.TM_CCOEFF_NORMED, mask=self._mask)
        # Through a mask, a flat patch divides by zero.
        return float(np.where(matches < 1.01, matches, 0).clip(0, 1).max())


@functools.cache
def _ocr() -> Any:
    silent_onnxruntime()
    from rapidocr import RapidOCR

    threads = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
    return RapidOCR(
        params={"Global.use_det": False, "Global.use_cls": False, "Global.log_level": "error", **threads}
    )


def _words(pixels: Array) -> str:
    """On one line."""
    if not np.ptp(pixels, (0, 1)).any():
        return ""
    if pixels.ndim == 2:
        left, top, width, height = cv2.boundingRect(pixels)
        letters = np.pad(pixels[top : top + height, left : left + width], _MARGIN)
        pixels = (255 - letters)[..., None].repeat(3, 2)
    result = _ocr()(np.ascontiguousarray(pixels[..., ::-1]))
    return result.txts[0] if result.txts and result.scores[0] >= _LEAST_CONFIDENCE else ""


def _verdict(name: str, returned: Any) -> tuple[float, bool]:
    try:
        reward, is_done = returned if isinstance(returned, tuple) else (returned or 0, False)
        if math.isfinite(reward):
            return float(reward), bool(is_done)
    except (TypeError, ValueError):
        pass
    raise GameError(
        f"The function of '{name}' returned {returned!r:.80}. Return a finite reward, or a reward and "
        "whether the episode is done."
    )
