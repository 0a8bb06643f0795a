import numpy as np
import pytest

from trainer.algorithms.merging import ACTOR_MERGING, CRITIC_MERGING, NO_MERGING


@pytest.mark.parametrize(
    ("lengths", "for_actor", "for_critic"),
    [
        ([64] * 16, (2, 1), (4, 2)),
        ([40] * 16 + [0], (3, 1.5), (6, 3)),
        ([25] * 16, (4, 2), (8, 4)),
        ([10] * 16, (4, 2), (8, 4)),
        ([10] * 5, (4, 2), (5, 2.5)),
    ],
)
def test_short_sequences_fill_a_minibatch_and_raise_its_rate(lengths, for_actor, for_critic):
    sizes = [
        merging.size_and_pace(np.array(lengths), batch_size=128, sequence_length=64)
        for merging in (NO_MERGING, ACTOR_MERGING, CRITIC_MERGING)
    ]
    assert sizes == [(2, 1), for_actor, for_critic]


@pytest.mark.parametrize(("batch_size", "length", "expected"), [(1024, 64, 16), (64, 1, 64), (384, 64, 8)])
def test_the_critic_doubles_no_further_than_eight_sequences(batch_size, length, expected):
    assert CRITIC_MERGING.size_and_pace(np.full(200, length), batch_size, length)[0] == expected
