"""Turns what the detectors read, frame after frame, into rewards and endings."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from communicator.screen.plan import Detector

# A sign is gone only when it matches this much less, so that one near the threshold does not flicker.
_HYSTERESIS = 0.15


class Ruling(NamedTuple):
    rewards: Counter[str]  # by detector
    is_declared_over: bool = False  # by a sign or a function
    is_past_a_limit: bool = False  # a gauge is
    shown_menu: str | None = None

    @property
    def menu(self) -> str | None:
        return None if self.is_declared_over else self.shown_menu

    @property
    def is_done(self) -> bool:
        """A menu that covers a bar empties it, so there a gauge proves nothing."""
        return self.is_declared_over or (self.is_past_a_limit and not self.shown_menu)

    def joined(self, other: "Ruling") -> "Ruling":
        """With the endings and menus that other detectors found in the same frame."""
        findings: Any = (first or second for first, second in zip(self[1:], other[1:], strict=True))
        return Ruling(self.rewards, *findings)


class Referee:
    """For one episode. The first reading of each detector only says where things stand."""

    def __init__(self, detectors: Mapping[str, Detector]) -> None:
        self._detectors = detectors
        self._latest: dict[str, float] = {}

    def rule(self, readings: Mapping[str, Any]) -> Ruling:
        rewards: Any = Counter()
        is_declared_over, is_past_a_limit, menu = False, False, None
        for name, reading in readings.items():
            detector = self._detectors[name]
            if reading is None:  # a number that could not be read
                continue
            if detector.function:
                reward, ends = reading
            else:
                reward, ends = (self._gauge if detector.is_gauge else self._sign)(name, detector, reading)
            rewards[name] = reward
            is_declared_over |= ends and not detector.is_gauge
            is_past_a_limit |= ends and detector.is_gauge
            if detector.recover is not None and self._latest[name]:
                menu = menu or name
        return Ruling(rewards, is_declared_over, is_past_a_limit, menu)

    def _sign(self, name: str, detector: Detector, similarity: float) -> tuple[float, bool]:
        was_shown = self._latest.get(name)
        is_shown = self._latest[name] = similarity >= detector.similarity - _HYSTERESIS * bool(was_shown)
        return detector.reward * (is_shown and was_shown is False), is_shown and detector.ends

    def _gauge(self, name: str, detector: Detector, value: float) -> tuple[float, bool]:
        change, self._latest[name] = value - self._latest.get(name, value), value
        if detector.max_change and abs(change) > detector.max_change:  # a misreading, or a new round
            return 0.0, False
        is_low = detector.ends_below is not None and value < detector.ends_below
        is_high = detector.ends_above is not None and value > detector.ends_above
        if change < 0 and detector.reward_on_fall is not None:
            return -change * detector.reward_on_fall, is_low or is_high
        return change * detector.reward, is_low or is_high
