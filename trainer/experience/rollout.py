"""The records of one behavior since its last update."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from communicator.game import Array, Steps
from trainer.experience import pictures
from trainer.experience.spans import Spans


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
    observations: list[Array]  # images are packed

    def total_rewards(self) -> Array:
        return np.add(self.rewards, self.group_rewards, dtype=np.float64)

    def rows_with_outcome(self) -> Array:
        return np.flatnonzero(self.episodes[:-1] == self.episodes[1:])


class Rollout:
    """Appends in arrival order, in place. Sorting by episode waits until the records are taken."""

    def __init__(self, sequence_length: int = 1) -> None:
        self._sequence_length = sequence_length
        self._planes: pictures.Planes = {}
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
            *(pictures.packed(seen, self._planes) if seen.ndim == 4 else seen for seen in steps.observations),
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
        """Empties the rollout, but for each open episode's unfinished sequence.

        That sequence's first record is also the outcome of the step before, so it is both taken and kept.
        """
        order = np.argsort(self._columns[0][: self._length], kind="stable")
        serials = self._columns[0][order]
        spans = Spans.of_equal(serials)
        whole_sequences = (spans.lengths - 1) // self._sequence_length * self._sequence_length
        cuts = np.where(np.isin(serials[spans.starts], open_episodes), whole_sequences, spans.lengths)
        past_cut = spans.positions() - np.repeat(cuts, spans.lengths)
        taken, kept = order[past_cut <= 0], order[past_cut >= 0]

        columns = [column[taken] for column in self._columns]
        self._length, self._planes = len(kept), {}
        for column in self._columns:
            column[: len(kept)] = column[kept]
            if column.dtype == object:
                column[len(kept) :] = None
                pictures.shared(column[: len(kept)], self._planes)
        episodes, kinds, rewards, group_rewards, allowed, continuous, discrete, log_probs, *observations = (
            columns
        )
        choices = Choices(continuous, discrete, log_probs)
        return Trajectories(episodes, kinds, rewards, group_rewards, allowed, choices, observations)


def _grown(rows: Array, capacity: int) -> Array:
    column = np.empty((capacity, *rows.shape[1:]), rows.dtype)
    column[: len(rows)] = rows
    return column
