"""Gathers one behavior's numbers from one summary to the next."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from communicator.game import Aggregation, Stat
from trainer.events import Episode, Progress

REWARD = "Environment/Cumulative Reward"
GROUP_REWARD = "Environment/Group Cumulative Reward"
EPISODE_LENGTH = "Environment/Episode Length"


@dataclass(frozen=True)
class Summary:
    progress: Progress
    steps_per_second: float
    scalars: dict[str, float]  # by TensorBoard tag; a tag with no data is absent
    histograms: dict[str, list[float]]


class Tally:
    def __init__(self, start: Progress, reward_strength: float) -> None:
        self.previous = start
        self._reward_strength = reward_strength
        self._has_group_reward = False
        self._values: defaultdict[str, list[float]] = defaultdict(list)
        self._aggregations = {REWARD: Aggregation.HISTOGRAM}

    @property
    def has_episodes(self) -> bool:
        return REWARD in self._values

    def add_episodes(self, episodes: Sequence[Episode]) -> None:
        for episode in episodes:
            self._values[REWARD].append(episode.reward)
            self._values[EPISODE_LENGTH].append(episode.length)
            total = episode.reward + episode.group_reward
            self._values["Policy/Extrinsic Reward"].append(self._reward_strength * total)
            if not episode.left_early:  # or else it missed some of its group's reward
                self._values[GROUP_REWARD].append(episode.group_reward)
            self._has_group_reward |= episode.group_reward != 0

    def add_metrics(self, metrics: Mapping[str, float]) -> None:
        for tag, value in metrics.items():
            self._values[tag].append(value)

    def add_stats(self, stats: Sequence[Stat]) -> None:
        for name, value, aggregation in stats:
            # The game's own numbers must not mix with those counted from episodes.
            tag = f"Game/{name}" if name in (REWARD, GROUP_REWARD, EPISODE_LENGTH) else name
            if math.isfinite(value):
                self._values[tag].append(value)
                self._aggregations[tag] = aggregation

    def summarize(self, progress: Progress) -> Summary:
        values, self._values = self._values, defaultdict(list)
        if not self._has_group_reward:
            values.pop(GROUP_REWARD, None)
        scalars, histograms = {}, {}
        for tag, numbers in values.items():
            aggregation = self._aggregations.get(tag, Aggregation.AVERAGE)
            if aggregation == Aggregation.MOST_RECENT:
                scalars[tag] = numbers[-1]
            else:
                scalars[tag] = float(np.sum(numbers) if aggregation == Aggregation.SUM else np.mean(numbers))
            if aggregation == Aggregation.HISTOGRAM:
                histograms[tag] = numbers
        previous, self.previous = self.previous, progress
        speed = (progress.step - previous.step) / max(progress.seconds - previous.seconds, 1e-9)
        return Summary(progress, speed, scalars, histograms)
