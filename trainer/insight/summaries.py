"""Gathers one behavior's numbers from one summary to the next."""

import math
import re
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from communicator.game import Aggregation, Stat
from trainer import metrics
from trainer.events import Episode, Progress

REWARD, GROUP_REWARD, EPISODE_LENGTH = (
    metrics.REWARD.tag,
    metrics.GROUP_REWARD.tag,
    metrics.EPISODE_LENGTH.tag,
)
_SUCCESS = re.compile(r"(.*/)?(is[ _]?)?success([ _]?rate)?", re.IGNORECASE)
_VALUES_IN_HISTOGRAM = 100_000  # the latest, of a game's own statistic


@dataclass(frozen=True)
class Summary:
    progress: Progress
    steps_per_second: float
    scalars: dict[str, float]  # by TensorBoard tag; a tag with no data is absent
    histograms: dict[str, list[float]]


class _Series:
    """Takes no more memory for more numbers, since a behavior that only opposes has no summaries."""

    def __init__(self) -> None:
        self.count, self.total, self.last = 0, 0.0, 0.0

    def append(self, value: float) -> None:
        self.count, self.total, self.last = self.count + 1, self.total + value, value

    def aggregated(self, aggregation: Aggregation) -> float:
        if aggregation == Aggregation.MOST_RECENT:
            return self.last
        return self.total if aggregation == Aggregation.SUM else self.total / self.count


class Tally:
    def __init__(self, start: Progress, reward_strength: float) -> None:
        self.previous = start
        self._reward_strength = reward_strength
        self._has_group_reward = False
        self._values: defaultdict[str, _Series] = defaultdict(_Series)
        self._histograms: dict[str, deque[float]] = {}
        self._aggregations: dict[str, Aggregation] = {}

    @property
    def has_episodes(self) -> bool:
        return REWARD in self._values

    def add_episodes(self, episodes: Sequence[Episode]) -> None:
        for episode in episodes:
            self._values[REWARD].append(episode.reward)
            self._histograms.setdefault(REWARD, deque()).append(episode.reward)
            self._values[EPISODE_LENGTH].append(episode.length)
            total = episode.reward + episode.group_reward
            self._values["Policy/Extrinsic Reward"].append(self._reward_strength * total)
            if not episode.left_early:  # or else it missed some of its group's reward
                self._values[GROUP_REWARD].append(episode.group_reward)
            self._has_group_reward |= episode.group_reward != 0

    def add_metrics(self, figures: Mapping[str, float]) -> None:
        for tag, value in figures.items():
            self._values[tag].append(value)

    def add_stats(self, stats: Sequence[Stat]) -> None:
        for name, value, aggregation in stats:
            # The game's own numbers must not mix with those counted from episodes.
            tag = f"Game/{name}" if name in (REWARD, GROUP_REWARD, EPISODE_LENGTH) else name
            if math.isfinite(value):
                if tag != metrics.SUCCESS_RATE.tag and _SUCCESS.fullmatch(tag):
                    self._values[metrics.SUCCESS_RATE.tag].append(value)
                self._values[tag].append(value)
                self._aggregations[tag] = aggregation
                if aggregation == Aggregation.HISTOGRAM:
                    self._histograms.setdefault(tag, deque(maxlen=_VALUES_IN_HISTOGRAM)).append(value)

    def summarize(self, progress: Progress) -> Summary:
        values, self._values = self._values, defaultdict(_Series)
        if not self._has_group_reward:
            values.pop(GROUP_REWARD, None)
        scalars = {
            tag: series.aggregated(self._aggregations.get(tag, Aggregation.AVERAGE))
            for tag, series in values.items()
        }
        histograms, self._histograms = {tag: list(numbers) for tag, numbers in self._histograms.items()}, {}
        if latencies := histograms.get(metrics.LATENCY.tag):
            scalars[metrics.LONGEST_LATENCY.tag] = max(latencies)
        previous, self.previous = self.previous, progress
        speed = (progress.step - previous.step) / max(progress.seconds - previous.seconds, 1e-9)
        return Summary(progress, speed, scalars, histograms)
