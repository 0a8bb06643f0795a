import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from communicator.game import DECISION, DONE, INTERRUPTED
from trainer.algorithms.advantages import estimate_advantages


@pytest.mark.parametrize(
    ("ending", "time_horizon", "expected"),
    [
        # The errors are 1 + 0.5 * 4 - 2 = 1, 2 + 0.5 * 6 - 4 = 1, and 3 - 6 = -3 or 3 + 0.5 * 8 - 6 = 1.
        (DONE, 64, [1 + 0.25 * 0.25, 1 - 0.25 * 3, -3]),
        (INTERRUPTED, 64, [1 + 0.25 * 1.25, 1.25, 1]),
        (DECISION, 64, [1 + 0.25 * 1.25, 1.25, 1]),
        (DONE, 2, [1.25, 1, -3]),
    ],
)
def test_three_steps_by_hand(ending, time_horizon, expected):
    advantages = estimate_advantages(
        rows=np.arange(3),
        is_final=np.array([DECISION, DECISION, DECISION, ending]) == DONE,
        rewards=np.array([1.0, 2, 3]),
        values=np.array([2.0, 4, 6, 8]),
        gamma=0.5,
        lambd=0.5,
        time_horizon=time_horizon,
    )
    assert advantages.tolist() == expected


@given(
    st.lists(st.tuples(st.integers(1, 40), st.sampled_from([DECISION, DONE, INTERRUPTED])), min_size=1),
    st.integers(1, 50),
)
def test_agrees_with_the_plain_recursion(trajectories, time_horizon):
    kinds = [kind for length, ending in trajectories for kind in [DECISION] * length + [ending]]
    rewards, values = np.random.default_rng(0).normal(size=(2, len(kinds)))
    expected, start = {}, 0
    for length, _ in trajectories:
        advantage = 0
        for row in reversed(range(start, start + length)):
            carried = advantage * ((row - start + 1) % time_horizon != 0)
            error = rewards[row + 1] + 0.9 * values[row + 1] * (kinds[row + 1] != DONE) - values[row]
            expected[row] = advantage = error + 0.9 * 0.8 * carried
        start += length + 1
    rows = np.array(sorted(expected))
    advantages = estimate_advantages(
        rows=rows,
        is_final=np.array(kinds) == DONE,
        rewards=rewards[rows + 1],
        values=values,
        gamma=0.9,
        lambd=0.8,
        time_horizon=time_horizon,
    )
    np.testing.assert_allclose(advantages, [expected[row] for row in rows], atol=1e-9)


def test_a_member_that_leaves_gets_the_return_of_its_heir():
    """Rows 0 to 2 leave during the second step of rows 3 to 6, which go on to earn 8."""
    values = np.array([1.0, 2, 50, 3, 4, 5, 50])
    rows = np.array([0, 1, 3, 4, 5])
    advantages = estimate_advantages(
        rows=rows,
        is_final=np.arange(7) == 6,
        rewards=np.array([0.0, 99, 0, 0, 8]),
        values=values,
        gamma=0.5,
        lambd=1,
        time_horizon=64,
        heirs=np.array([-1, -1, 4, -1, -1, -1, -1]),
    )
    assert (advantages + values[rows]).tolist() == [2, 4, 2, 4, 8]
