"""Generalized advantage estimation (Schulman et al. 2016) over trajectories that lie back to back."""

import numpy as np

from communicator.game import DONE, Array


def estimate_advantages(
    *, rows: Array, kinds: Array, rewards: Array, values: Array, gamma: float, lambd: float, time_horizon: int
) -> Array:
    """One advantage for each of `rows`, the records whose outcome is the next record.

    The other arrays cover all records. Wherever a trajectory stops without a true ending (a time limit,
    the horizon, the end of the rollout), the value of its last observation stands in for the rest.
    """
    outcomes = rows + 1
    next_values = np.where(kinds[outcomes] == DONE, 0.0, values[outcomes].astype(np.float64))
    advantages = rewards[outcomes] + gamma * next_values - values[rows]

    continues = np.append(outcomes[:-1] == rows[1:], False)
    index = np.arange(len(rows))
    trajectory_starts = np.maximum.accumulate(np.where(np.roll(continues, 1), 0, index))
    continues &= (index - trajectory_starts + 1) % time_horizon != 0

    # advantage[i] = error[i] + carry[i] * advantage[i + 1], solved in passes that double their reach.
    carry = continues * (gamma * lambd)
    reach = 1
    while carry.any():
        advantages[:-reach] += carry[:-reach] * advantages[reach:]
        carry[:-reach] = carry[:-reach] * carry[reach:]
        reach *= 2
    return advantages
