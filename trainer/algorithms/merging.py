"""How many sequences make one of PPO's minibatches.

An LSTM's time goes with the length of a minibatch's sequences far more than with their number. So minibatches
that hold little are merged, and the learning rate makes up for their being fewer.
"""

from typing import NamedTuple

import numpy as np

from communicator.game import Array


class Merging(NamedTuple):
    most_minibatches: int
    doubles_up_to: int = 0  # sequences: a minibatch of fewer may hold twice `batch_size` steps

    def size_and_pace(self, lengths: Array, batch_size: int, sequence_length: int) -> tuple[int, float]:
        """The size is in sequences, and the pace multiplies the learning rate."""
        usual, count = batch_size // sequence_length, int(np.count_nonzero(lengths))
        full = batch_size * count // int(lengths.sum())  # more than usual, if episodes end within sequences
        size = min(max(full, min(2 * full, self.doubles_up_to)), count, self.most_minibatches * usual)
        return size, size / usual


NO_MERGING, ACTOR_MERGING, CRITIC_MERGING = Merging(1), Merging(2), Merging(4, doubles_up_to=8)
