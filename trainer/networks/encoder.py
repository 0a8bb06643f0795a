"""From scaled observations to one vector for each agent."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.config.behavior import NetworkSettings
from trainer.networks.dense import Dense


def joined(columns: Sequence[Tensor]) -> Tensor:
    return columns[0] if len(columns) == 1 else torch.cat(list(columns), 1)


class Encoder(nn.Module):
    def __init__(self, sensor_sizes: Sequence[int], settings: NetworkSettings) -> None:
        super().__init__()
        self.size = settings.hidden_units
        # mlagents-learn builds the first layer even for num_layers: 0.
        input_sizes = [sum(sensor_sizes), *[self.size] * (settings.num_layers - 1)]
        self.layers = nn.ModuleList(Dense(inputs, self.size) for inputs in input_sizes)

    def forward(self, scaled: Sequence[Tensor]) -> Tensor:
        hidden = joined(scaled)
        for layer in self.layers:
            hidden = functional.silu(layer(hidden))
        return hidden
