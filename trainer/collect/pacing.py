"""When a behavior's experience goes to the learner, and when the new policy takes over.

Both are counts of steps and never times, so that one game and a seed give one result.
"""

import numpy as np

from communicator.game import DECISION, Array
from trainer.collect.episodes import Tracked
from trainer.config.behavior import BehaviorSettings, OnPolicyHyperparameters, SACHyperparameters

# On-policy, the games play this share of the next buffer with the old policy, while the new one is trained.
_OVERLAP = 1 / 3
_SMALL_BUFFER, _LARGE_BUFFER = 1024, 16_384
# Collectors in other processes may together be this share of a buffer ahead. It comes out of the overlap.
_IN_FLIGHT = 1 / 8
# Off-policy, an update is this many gradient steps, which outweigh the cost of passing on a new policy.
GRADIENT_STEPS_PER_UPDATE = 32


def _steps_in_a_buffer(settings: BehaviorSettings) -> int:
    return max(settings.hyperparameters.buffer_size, settings.hyperparameters.batch_size)


def _share_overlapped(settings: BehaviorSettings) -> float:
    hyper, buffer_size = settings.hyperparameters, _steps_in_a_buffer(settings)
    # What was new to the old policy no longer is, so its steps would hold exploration back.
    if settings.reward_signals.curiosity or settings.reward_signals.rnd or settings.is_plugin:
        return 0.0
    # So rare an update would reach the games thousands of steps late, which costs more than waiting for it.
    if buffer_size > _LARGE_BUFFER:
        return 0.0
    assert isinstance(hyper, OnPolicyHyperparameters)
    # So small an update changes the policy no more than an off-policy one, which overlaps wholly too.
    gradient_steps = buffer_size // hyper.batch_size * hyper.num_epoch
    return 1.0 if buffer_size <= _SMALL_BUFFER and gradient_steps <= GRADIENT_STEPS_PER_UPDATE else _OVERLAP


def overlaps_wholly(settings: BehaviorSettings) -> bool:
    return not settings.is_off_policy and _share_overlapped(settings) == 1


class Pacing:
    def __init__(self, settings: BehaviorSettings, is_spread: bool = False) -> None:
        self._is_spread = is_spread
        hyper = settings.hyperparameters
        if isinstance(hyper, SACHyperparameters):
            self._buffer_size = self._overlap = max(1.0, GRADIENT_STEPS_PER_UPDATE * hyper.steps_per_update)
            self._credit_steps, self._sequence_length, self._in_flight = 0.0, 1, 1.0
        else:
            self._buffer_size = _steps_in_a_buffer(settings)
            share = max(_share_overlapped(settings) - is_spread * _IN_FLIGHT, 0)
            self._overlap, self._in_flight = share * self._buffer_size, _IN_FLIGHT
            self._credit_steps, self._sequence_length = settings.credit_steps, settings.sequence_length
        self.restart()

    def restart(self) -> None:
        self._outcome_count = self._filled = self._completed_steps = 0

    def continued_with(self, settings: BehaviorSettings) -> "Pacing":
        pacing = Pacing(settings, self._is_spread)
        pacing._outcome_count, pacing._filled = self._outcome_count, self._filled
        pacing._completed_steps = self._completed_steps
        return pacing

    def count(self, tracked: Tracked, kinds: Array) -> None:
        """With memory, a sequence counts once it is finished, and as a whole one, as in mlagents-learn."""
        positions, length = tracked.positions, self._sequence_length
        outcome_count = finished_count = int(np.count_nonzero(positions))
        if length > 1:
            finished_count = int(np.count_nonzero(positions[(positions % length == 0) | (kinds != DECISION)]))
        self._outcome_count += outcome_count
        self._filled += finished_count * length
        for episode in tracked.completed:
            self._completed_steps += episode.length + -episode.length % length

    @property
    def new_policy_is_due(self) -> bool:
        return max(self._outcome_count, self._filled) >= self._overlap

    @property
    def buffer_is_full(self) -> bool:
        return self._filled >= self._buffer_size

    def steps_in_flight(self, open_episode_count: int) -> float:
        """How many steps may have been played in other processes, and not yet counted."""
        return self._in_flight * max(self._buffer_size, open_episode_count * self._credit_steps)

    def holds(self, buffers: int, open_episode_count: int) -> bool:
        """An update cuts every open episode. Very many agents fill a buffer in a few steps each, which would
        part actions from their rewards; mlagents-learn lets its buffer grow in that case too.
        """
        size = buffers * self._buffer_size
        return self._filled >= size and (
            self._filled >= buffers * open_episode_count * self._credit_steps or self._completed_steps >= size
        )
