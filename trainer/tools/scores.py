"""The score of a model, from the first episodes to begin. The first to end would be the short ones."""

import heapq
import math
import statistics
from collections.abc import Iterable, Sequence
from typing import Any

from trainer.events import Episode

# Student's t at 97.5%, by degrees of freedom. Past these, the series below is right to three digits.
_FEW_DEGREES = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776}
_NORMAL_QUANTILE = 1.959964


def t_quantile(degrees: int) -> float:
    """Abramowitz and Stegun, 26.7.5."""
    x = _NORMAL_QUANTILE
    terms = [
        (x**3 + x) / 4,
        (5 * x**5 + 16 * x**3 + 3 * x) / 96,
        (3 * x**7 + 19 * x**5 + 17 * x**3 - 15 * x) / 384,
    ]
    return _FEW_DEGREES.get(degrees) or x + sum(term / degrees ** (n + 1) for n, term in enumerate(terms))


class FirstEpisodes:
    def __init__(self, wanted: int) -> None:
        self._wanted = wanted
        self._waiting: list[tuple[int, Episode]] = []  # a heap, by serial number
        self.settled: list[Episode] = []

    @property
    def is_complete(self) -> bool:
        return len(self.settled) >= self._wanted

    def add(self, episodes: Iterable[Episode]) -> None:
        for episode in () if self.is_complete else episodes:
            heapq.heappush(self._waiting, (episode.serial, episode))
        if len(self._waiting) > 2 * self._wanted:
            self._waiting = heapq.nsmallest(self._wanted, self._waiting)

    def settle(self, oldest_open_serial: int) -> None:
        """An episode counts once all that began before it are over."""
        while self._waiting and self._waiting[0][0] < oldest_open_serial and not self.is_complete:
            self.settled.append(heapq.heappop(self._waiting)[1])


def score(episodes: Sequence[Episode]) -> dict[str, Any]:
    rewards = [episode.reward for episode in episodes]
    group_rewards = [episode.group_reward for episode in episodes if not episode.left_early]
    return {
        "episodes": len(episodes),
        **_estimate("reward", rewards),
        **(_estimate("group_reward", group_rewards) if any(group_rewards) else {}),
        "mean_length": statistics.fmean(episode.length for episode in episodes),
        "interrupted": sum(episode.interrupted for episode in episodes),
    }


def _estimate(name: str, values: Sequence[float]) -> dict[str, Any]:
    mean, deviation, interval = statistics.fmean(values), None, None
    if len(values) > 1:
        deviation = statistics.stdev(values)
        margin = t_quantile(len(values) - 1) * deviation / math.sqrt(len(values))
        interval = [mean - margin, mean + margin]
    return {
        f"mean_{name}": mean,
        f"std_{name}": deviation,
        f"ci95_{name}": interval,
        f"min_{name}": min(values),
        f"max_{name}": max(values),
    }
