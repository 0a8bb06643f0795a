"""When a behavior's experience goes to the learner, and when the new policy takes over.

Both are counts of steps and never times, so that one game and a seed give one result.
"""

from collections.abc import Sequence

from trainer.config.behavior import BehaviorSettings, OnPolicyHyperparameters
from trainer.events import Episode

# The games play this share of the next buffer with the old policy, while the new one is trained.
_OVERLAP = 1 / 3


class Pacing:
    def __init__(self, settings: BehaviorSettings) -> None:
        hyper, reward = settings.hyperparameters, settings.reward_signals.extrinsic
        assert isinstance(hyper, OnPolicyHyperparameters) and reward
        self._buffer_size = max(hyper.buffer_size, hyper.batch_size)
        # How many steps back a reward reaches through the advantages.
        self._credit_steps = 1 / max(1 - reward.gamma * hyper.lambd, 1 / settings.time_horizon)
        self.restart()

    def restart(self) -> None:
        self._outcome_count = self._completed_steps = 0

    def count(self, outcome_count: int, completed: Sequence[Episode]) -> None:
        self._outcome_count += outcome_count
        for episode in completed:
            self._completed_steps += episode.length

    @property
    def new_policy_is_due(self) -> bool:
        return self._outcome_count >= _OVERLAP * self._buffer_size

    @property
    def buffer_is_full(self) -> bool:
        return self._outcome_count >= self._buffer_size

    def trajectories_are_long_enough(self, open_episode_count: int) -> bool:
        """An update cuts every open episode. Very many agents fill a buffer in a few steps each, which would
        part actions from their rewards; mlagents-learn lets its buffer grow in that case too.
        """
        return (
            self._outcome_count >= open_episode_count * self._credit_steps
            or self._completed_steps >= self._buffer_size
        )
