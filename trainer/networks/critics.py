"""The networks that estimate the reward to come, from the features that the actor's senses give."""

from itertools import islice, pairwise
from typing import cast

import numpy as np
import torch
from mlagents_envs.base_env import ActionSpec
from torch import Tensor, nn
from torch.nn import functional

from communicator.game import Array
from trainer.config.behavior import NetworkSettings
from trainer.networks.dense import Dense, onednn_product, suits_bfloat16, suits_onednn
from trainer.networks.encoder import Encoder
from trainer.networks.memory import Sequences
from trainer.networks.senses import Percept

# An action's value depends on how it meets the state, which a tiny or shallow network cannot express.
_MIN_TWIN_WIDTH, _MIN_TWIN_DEPTH = 64, 2
_MANY_VALUES = 2**16  # from which MKL's product with a single column is slower than plain sums


class _Critic(nn.Module):
    """Outputs are in multiples of `unit`, so that huge rewards need no huge weights."""

    unit: Tensor

    def __init__(self, unit_count: int) -> None:
        super().__init__()
        self.register_buffer("unit", torch.ones(unit_count))

    @torch.no_grad()
    def change_units(self, magnitudes: Array) -> Array:
        """Keeps every estimate as it is (van Hasselt et al. 2016). A unit is never below 1."""
        units = magnitudes.clip(1.0, np.finfo(np.float32).max)
        new = torch.from_numpy(units).float().to(self.unit.device)
        self._rescale(self.unit / new)
        self.unit.copy_(new)
        return units

    def _rescale(self, factors: Tensor) -> None:
        raise NotImplementedError


class StateCritic(_Critic):
    """A value for each reward signal. It works in three stages, so that `Recall` can run the middle one."""

    def __init__(self, encoder: Encoder, signal_count: int = 1) -> None:
        super().__init__(signal_count)
        self.encoder = encoder
        # Near zero, or else its first guesses would drown a sparse reward.
        self.head = Dense(self.encoder.size, signal_count, gain=0.01)

    def view(self, percept: Percept, *teammates: Tensor) -> tuple[Percept, Tensor]:
        """What the encoder gets, and what passes it by."""
        return percept, percept.features[:, :0]

    def estimates(self, hidden: Tensor, aside: Tensor) -> Tensor:
        return self.head(hidden)

    def forward(self, percept: Percept, sequences: Sequences | None, *teammates: Tensor) -> Tensor:
        seen, aside = self.view(percept, *teammates)
        return self.estimates(self.encoder(seen, sequences), aside)

    def _outputs(self) -> list[nn.Linear]:
        return [self.head]

    def _rescale(self, factors: Tensor) -> None:
        for layer in self._outputs():
            layer.weight.mul_(factors[:, None])
            layer.bias.mul_(factors)


class _TwinDense(nn.Module):
    """Two independent layers, computed in one call."""

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(2, inputs, outputs) * gain / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(2, 1, outputs))

    def forward(self, rows: Tensor) -> Tensor:
        if self.weight.shape[2] == 1 and rows.is_cpu and rows.numel() >= _MANY_VALUES:
            return torch.linalg.vecdot(rows, self.weight.mT).unsqueeze(2) + self.bias
        return torch.baddbmm(self.bias.to(rows.dtype), rows, self.weight.to(rows.dtype))


class TwinCritic(_Critic):
    """Two estimates of each action's value. Continuous actions are inputs, and discrete ones outputs."""

    def __init__(
        self, inputs: int, actions: ActionSpec, settings: NetworkSettings, signal_count: int
    ) -> None:
        super().__init__(1)  # one unit, which the temperature has too
        self._signal_count = signal_count
        # The memory sees no actions, so that other actions can be tried against the same past.
        self.encoder = Encoder(inputs, settings) if settings.memory else None
        inputs += actions.continuous_size + (self.encoder.size if self.encoder else 0)
        width = max(settings.hidden_units, _MIN_TWIN_WIDTH)
        sizes = [inputs, *[width] * max(settings.num_layers, _MIN_TWIN_DEPTH)]
        self.layers = nn.ModuleList(_TwinDense(*pair) for pair in pairwise(sizes))
        self.head = _TwinDense(width, signal_count * max(sum(actions.discrete_branches), 1), gain=0.1)

    @property
    def _first(self) -> _TwinDense:
        return cast(_TwinDense, self.layers[0])

    def situation(self, percept: Percept, sequences: Sequences | None) -> Tensor:
        """[2, steps, width]: the first layer's sums over all but the action. They serve for any action."""
        rows = percept.features
        if self.encoder and sequences:
            present = rows.index_select(0, sequences.grid.flatten()[sequences.picks])
            rows = torch.cat([present, self.encoder(percept, sequences)], 1)
        weight, bias = self._first.weight[:, : rows.shape[1]], self._first.bias
        if suits_onednn(rows, bias.numel()):
            sums = onednn_product(rows, weight.mT.flatten(0, 1), bias.flatten())
            return sums.view(len(rows), 2, -1).transpose(0, 1)
        return torch.baddbmm(bias, rows.expand(2, -1, -1), weight)

    def forward(self, situation: Tensor, continuous: Tensor | None) -> Tensor:
        """[2, steps, signals, sum of branch sizes or 1]"""
        sums = situation
        if continuous is not None:
            sums = sums.baddbmm(continuous.expand(2, -1, -1), self._first.weight[:, -continuous.shape[1] :])
        if suits_bfloat16(sums[0], sums.shape[2]):
            sums = sums.bfloat16()
        for layer in islice(self.layers, 1, None):
            sums = layer(_activated(sums))
        return self.head(_activated(sums).float()).view(2, sums.shape[1], self._signal_count, -1)

    def _rescale(self, factors: Tensor) -> None:
        for weights in self.head.parameters():
            weights.mul_(factors)


def _activated(sums: Tensor) -> Tensor:
    return functional.silu(functional.layer_norm(sums, sums.shape[2:]))
