"""Generalized advantage estimation (Schulman et al. 2016) over trajectories that lie back to back."""

import numpy as np

from communicator.game import Array


def estimate_advantages(
    *,
    rows: Array,
    is_final: Array,
    rewards: Array,
    values: Array,
    gamma: float,
    lambd: float,
    time_horizon: int,
    heirs: Array | None = None,
) -> Array:
    """One advantage for each of `rows`, the records whose outcome is the next record.

    `rewards` are those of the steps, and the other arrays cover all records. Wherever a trajectory stops at
    a record that is not final (a time limit, the horizon, the end of the rollout), its value stands in for
    the rest. If the record has one of `rows` as its heir, the step before it gets the heir's return.
    """
    outcomes, index = rows + 1, np.arange(len(rows))
    advantages = rewards + gamma * np.where(is_final[outcomes], 0.0, values[outcomes]) - values[rows]

    continues = np.append(outcomes[:-1] == rows[1:], False)
    trajectory_starts = np.maximum.accumulate(np.where(np.roll(continues, 1), 0, index))
    continues &= (index - trajectory_starts + 1) % time_horizon != 0
    carry, following = continues * (gamma * lambd), index + continues
    if heirs is not None:
        leaving = np.flatnonzero(np.isin(heirs[outcomes], rows))
        inherited = heirs[outcomes[leaving]]
        advantages[leaving] = values[inherited] - values[rows[leaving]]
        carry[leaving], following[leaving] = 1, np.searchsorted(rows, inherited)

    # advantage[i] = error[i] + carry[i] * advantage[following[i]], solved in passes that double their reach.
    while carry.any():
        advantages += carry * advantages[following]
        carry, following = carry * carry[following], following[following]
    return advantages
