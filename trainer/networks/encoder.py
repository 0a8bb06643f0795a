"""The hidden layers, from an agent's features to what its head reads."""

from torch import Tensor, nn
from torch.nn import functional

from trainer.config.behavior import NetworkSettings
from trainer.networks.dense import Dense
from trainer.networks.hyper import HyperLayer
from trainer.networks.memory import Memory, Sequences
from trainer.networks.senses import Percept


class Encoder(nn.Module):
    def __init__(
        self,
        inputs: int,
        settings: NetworkSettings,
        goal_size: int = 0,
        normalizes: bool = False,
        is_rough: bool = False,
    ) -> None:
        """With a `goal_size`, the goal chooses the last layer's weights. `normalizes` adds LayerNorm.

        `is_rough` applies to the layers after the first.
        """
        super().__init__()
        self._normalizes = normalizes
        width = settings.hidden_units
        # mlagents-learn builds the first layer even for num_layers: 0.
        input_sizes = [inputs, *[width] * (settings.num_layers - 1)]
        steered_inputs = input_sizes.pop() if goal_size else 0
        self.layers = nn.ModuleList(
            Dense(size, width, is_rough=is_rough and depth > 0) for depth, size in enumerate(input_sizes)
        )
        self.steered = HyperLayer(steered_inputs, width, goal_size) if goal_size else None
        self.memory = Memory(width, settings.memory.memory_size) if settings.memory else None
        self.size = self.memory.hidden_size if self.memory else width

    def before_memory(self, percept: Percept) -> Tensor:
        hidden = percept.features
        for layer in self.layers:
            hidden = layer(hidden)
            hidden = functional.silu(
                functional.layer_norm(hidden, hidden.shape[1:]) if self._normalizes else hidden
            )
        return functional.silu(self.steered(hidden, percept.goal)) if self.steered else hidden

    def forward(self, percept: Percept, sequences: Sequences | None) -> Tensor:
        hidden = self.before_memory(percept)
        return self.memory.unroll(hidden, sequences)[0] if self.memory and sequences else hidden
