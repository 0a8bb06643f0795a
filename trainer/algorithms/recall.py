"""Runs a network over new experience, with its own memory of each agent's episode."""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from communicator.game import DECISION, Array
from trainer.experience.rollout import Trajectories
from trainer.experience.spans import Spans, sequences_of
from trainer.gradients.feeding import Column, chunks
from trainer.networks.encoder import Encoder
from trainer.networks.memory import Memory, arrange
from trainer.networks.senses import Percept, Senses

ROWS_AT_ONCE = 2048
_IMAGES_AT_ONCE = 64  # more would outgrow the processor's cache


class Recalled(NamedTuple):
    hidden: Tensor  # [records, encoder size]
    states: Tensor | None  # [sequences, memory size]: before each of those that `sequences_of` finds


@torch.no_grad()
def perceive(senses: Senses, scaled: Sequence[Column], count: int) -> Percept:
    size = _IMAGES_AT_ONCE if senses.has_weights or senses.own else count
    features, goals = zip(*map(senses, chunks(scaled, count, size)), strict=True)
    return Percept(torch.cat(features), None if goals[0] is None else torch.cat(goals))


class Recall:
    """Carries each open episode's state from one update to the next."""

    def __init__(self, encoder: Encoder, sequence_length: int) -> None:
        self._encoder = encoder
        self._sequence_length = sequence_length
        self._carried: dict[int, Tensor] = {}  # by episode

    def forget(self) -> None:
        self._carried = {}

    @torch.no_grad()
    def run(self, trajectories: Trajectories, percept: Percept) -> Recalled:
        goals = repeat(None) if percept.goal is None else percept.goal.split(ROWS_AT_ONCE)
        parts = map(Percept, percept.features.split(ROWS_AT_ONCE), goals)
        hidden = torch.cat([self._encoder.before_memory(part) for part in parts])
        memory = self._encoder.memory
        return self._remember(memory, trajectories, hidden) if memory else Recalled(hidden, None)

    def _remember(self, memory: Memory, trajectories: Trajectories, hidden: Tensor) -> Recalled:
        def on_device(indices: Array) -> Tensor:
            return torch.from_numpy(indices).to(hidden.device)

        sequences = sequences_of(trajectories.episodes, self._sequence_length)
        serials = trajectories.episodes[sequences.starts]
        episodes = Spans.of_equal(serials)
        states = hidden.new_zeros(len(serials), memory.state_size)
        for first, serial in zip(episodes.starts.tolist(), serials[episodes.starts].tolist(), strict=True):
            if serial in self._carried:
                states[first] = self._carried[serial]

        # Every episode's first sequence at once, then every second one, and so on.
        outputs = hidden.new_empty(len(hidden), memory.hidden_size)
        for depth in range(episodes.lengths.max()):
            reaching = episodes.pick(episodes.lengths > depth)
            numbers = reaching.starts + depth
            wave = sequences.pick(numbers)
            rows = on_device(wave.rows())
            (arranged,) = arrange(wave.lengths[None], states[on_device(numbers)], is_exact=True)
            outputs[rows], final = memory.unroll(hidden[rows], arranged)
            continued = np.flatnonzero(reaching.lengths > depth + 1)
            states[on_device(numbers[continued] + 1)] = torch.cat(final, 2)[0, on_device(continued)]

        # An open episode was cut so that its last record begins a sequence, and will come again.
        still_open = episodes.lasts[trajectories.kinds[sequences.lasts[episodes.lasts]] == DECISION]
        self._carried = dict(zip(serials[still_open].tolist(), states[on_device(still_open)], strict=True))
        return Recalled(outputs, states)
