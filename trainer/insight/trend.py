"""Whether a behavior's reward is going anywhere."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from trainer.events import Episode

WINDOW = 100  # episodes
_FEWEST = 10  # on each side of a comparison
_STANDARD_ERRORS = 3.0

Direction = Literal["rising", "flat", "falling"]


def direction(before: Sequence[float], after: Sequence[float]) -> Direction:
    """Flat unless the means differ by more than chance would make them."""
    change = float(np.mean(after) - np.mean(before))
    error = float(np.var(before, ddof=1) / len(before) + np.var(after, ddof=1) / len(after)) ** 0.5
    if abs(change) <= _STANDARD_ERRORS * error + 1e-6 * abs(float(np.mean(before))):
        return "flat"
    return "rising" if change > 0 else "falling"


class Trend:
    """Of an agent's reward plus its group's."""

    def __init__(self) -> None:
        self.count = 0
        self._group_reward = 0.0  # the latest whole one, which stands in for an early leaver's
        self.first: list[float] = []
        self._recent: deque[float] = deque(maxlen=2 * WINDOW)

    @property
    def latest(self) -> list[float]:
        return list(self._recent)[-WINDOW:]

    def add(self, episodes: Iterable[Episode]) -> None:
        for episode in episodes:
            self.count += 1
            if not episode.left_early:
                self._group_reward = episode.group_reward
            self._recent.append(episode.reward + self._group_reward)
            if len(self.first) < WINDOW:
                self.first.append(self._recent[-1])

    def lately(self) -> Direction | None:
        rewards, half = list(self._recent), len(self._recent) // 2
        return direction(rewards[:half], rewards[half:]) if half >= _FEWEST else None

    def since_the_start(self) -> Direction | None:
        return direction(self.first, self.latest) if self.count >= 2 * WINDOW else None
