"""The records of one behavior since its last update."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from communicator.game import Array, Steps


class Choices(NamedTuple):
    """What the policy chose for each record, as it will learn from it."""

    continuous: Array  # float32 [records, continuous size], before clipping and scaling
    discrete: Array  # int64 [records, branches]
    log_probs: Array  # float32 [records, continuous size + branches]


@dataclass(frozen=True)
class Trajectories:
    """Records with each episode's together and in order, so that row i + 1 is the outcome of row i.

    An episode's last row has no outcome: it is an ending, or a decision that is still open.
    """

    episodes: Array  # int64 [records]: a serial number
    kinds: Array
    rewards: Array  # what arrived with the record, so the result of the row before
    group_rewards: Array
    allowed_actions: Array
    choices: Choices
    observations: list[Array]

    def rows_with_outcome(self) -> Array:
        return np.flatnonzero(self.episodes[:-1] == self.episodes[1:])


class Rollout:
    """Appends in arrival order, in place. Sorting by episode waits until the records are taken."""

    def __init__(self) -> None:
        self._columns: list[Array] = []
        self._length = 0

    def append(self, episodes: Array, steps: Steps, choices: Choices) -> None:
        values = (
            episodes,
            steps.kinds,
            steps.rewards,
            steps.group_rewards,
            steps.allowed_actions,
            *choices,
            *steps.observations,
        )
        start, end = self._length, self._length + len(episodes)
        if not self._columns:
            self._columns = [np.empty_like(value, order="C") for value in values]
        if end > len(self._columns[0]):
            self._columns = [_grown(column[:start], end + end // 2) for column in self._columns]
        for column, value in zip(self._columns, values, strict=True):
            column[start:end] = value
        self._length = end

    def take(self, open_episodes: Array) -> Trajectories:
        """Empties the rollout, but for each open episode's last decision, whose outcome is yet to come."""
        order = np.argsort(self._columns[0][: self._length], kind="stable")
        columns = [column[order] for column in self._columns]
        episodes = columns[0]
        last_rows = np.flatnonzero(np.append(episodes[:-1] != episodes[1:], True))
        kept = last_rows[np.isin(episodes[last_rows], open_episodes)]
        self._length = len(kept)
        for column, values in zip(self._columns, columns, strict=True):
            column[: len(kept)] = values[kept]
        _, kinds, rewards, group_rewards, allowed, continuous, discrete, log_probs, *observations = columns
        choices = Choices(continuous, discrete, log_probs)
        return Trajectories(episodes, kinds, rewards, group_rewards, allowed, choices, observations)


def _grown(rows: Array, capacity: int) -> Array:
    column = np.empty((capacity, *rows.shape[1:]), rows.dtype)
    column[: len(rows)] = rows
    return column
