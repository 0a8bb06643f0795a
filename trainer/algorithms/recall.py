"""Runs a network over new experience, with its own memory of each agent's episode."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from communicator.game import DECISION, Array
from trainer.algorithms.feeding import Column, chunks
from trainer.experience.rollout import Trajectories
from trainer.experience.spans import Spans, sequences_of
from trainer.networks.encoder import Encoder
from trainer.networks.memory import Memory, arrange
from trainer.networks.senses import Senses

_VECTORS_AT_ONCE, _IMAGES_AT_ONCE = 2048, 128


class Recalled(NamedTuple):
    hidden: Tensor  # [records, encoder size]
    states: Tensor | None  # [sequences, memory size]: before each of those that `sequences_of` finds


class Recall:
    """Carries each open episode's states from one update to the next, for every one of `encoders`."""

    def __init__(self, senses: Senses, encoders: Sequence[Encoder], sequence_length: int) -> None:
        self._senses = senses
        self._encoders = encoders
        self._sequence_length = sequence_length
        self._rows_at_once = _IMAGES_AT_ONCE if senses.has_weights else _VECTORS_AT_ONCE
        self._carried: list[dict[int, Tensor]] = [{} for _ in encoders]  # by episode

    @torch.no_grad()
    def run(self, trajectories: Trajectories, scaled: Sequence[Column]) -> list[Recalled]:
        percepts = map(self._senses, chunks(scaled, len(trajectories.episodes), self._rows_at_once))
        parts = [[encoder.before_memory(percept) for encoder in self._encoders] for percept in percepts]
        results = []
        for index, encoder in enumerate(self._encoders):
            hidden = torch.cat([part[index] for part in parts])
            if encoder.memory:
                results.append(self._remember(encoder.memory, self._carried[index], trajectories, hidden))
            else:
                results.append(Recalled(hidden, None))
        return results

    def _remember(
        self, memory: Memory, carried: dict[int, Tensor], trajectories: Trajectories, hidden: Tensor
    ) -> Recalled:
        def on_device(indices: Array) -> Tensor:
            return torch.from_numpy(indices).to(hidden.device)

        sequences = sequences_of(trajectories.episodes, self._sequence_length)
        serials = trajectories.episodes[sequences.starts]
        episodes = Spans.of_equal(serials)
        states = hidden.new_zeros(len(serials), memory.state_size)
        for first, serial in zip(episodes.starts.tolist(), serials[episodes.starts].tolist(), strict=True):
            if serial in carried:
                states[first] = carried[serial]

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
        carried.clear()
        carried.update(zip(serials[still_open].tolist(), states[on_device(still_open)], strict=True))
        return Recalled(outputs, states)
