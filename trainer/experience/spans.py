"""Index arithmetic for runs of rows that lie back to back, such as episodes and the sequences in them."""

from typing import NamedTuple

import numpy as np

from communicator.game import Array


class Spans(NamedTuple):
    starts: Array
    lengths: Array

    @classmethod
    def of_lengths(cls, lengths: Array) -> "Spans":
        return cls(np.cumsum(lengths) - lengths, lengths)

    @classmethod
    def starting_where(cls, is_start: Array) -> "Spans":
        starts = np.flatnonzero(is_start)
        return cls(starts, np.diff(starts, append=len(is_start)))

    @classmethod
    def of_equal(cls, labels: Array) -> "Spans":
        return cls.starting_where(np.append(True, labels[1:] != labels[:-1]))

    @property
    def lasts(self) -> Array:
        return self.starts + self.lengths - 1

    def pick(self, chosen: Array) -> "Spans":
        return Spans(self.starts[chosen], self.lengths[chosen])

    def positions(self) -> Array:
        """Each row's place in its span."""
        return np.arange(self.lengths.sum()) - np.repeat(np.cumsum(self.lengths) - self.lengths, self.lengths)

    def rows(self) -> Array:
        return np.repeat(self.starts, self.lengths) + self.positions()


def sequences_of(episodes: Array, length: int) -> Spans:
    """Cuts each episode's rows into sequences of `length`, and one for the rest."""
    return Spans.starting_where(Spans.of_equal(episodes).positions() % length == 0)
