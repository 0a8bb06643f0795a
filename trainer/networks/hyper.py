"""A layer whose weights are computed from the goal (Ha, Dai and Le 2017), as in mlagents-learn."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.networks.dense import Dense

_FEW_GOALS = 16
_SMALL_MATRIX = 128 * 128  # up to this, a GPU makes one for each agent and need not send the goals back


class HyperLayer(nn.Module):
    def __init__(self, inputs: int, outputs: int, goal_size: int) -> None:
        super().__init__()
        self._shape = inputs, outputs
        self._is_large = inputs * outputs > _SMALL_MATRIX
        self.goal_layers = nn.Sequential(
            Dense(goal_size, outputs), nn.SiLU(), Dense(outputs, outputs), nn.SiLU()
        )
        self.generator = Dense(outputs, inputs * outputs)
        bound = (inputs * outputs) ** -0.5
        nn.init.uniform_(self.generator.weight, -bound, bound)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, hidden: Tensor, goal: Tensor) -> Tensor:
        # While a graph is traced for export, the goal is no Tensor.
        if isinstance(goal, Tensor) and not goal.requires_grad and (goal.is_cpu or self._is_large):
            # Goals are usually one-hot, and making a matrix costs as much as using it for a hundred agents.
            goals, which = torch.unique(goal.cpu(), dim=0, return_inverse=True)
            if len(goals) <= _FEW_GOALS:
                for_every_goal = torch.matmul(hidden, self._weights(goals.to(goal.device)))
                agents = torch.arange(len(goal), device=goal.device)
                return for_every_goal[which.to(goal.device), agents] + self.bias
        inputs, outputs = self._shape
        return (
            torch.matmul(hidden.reshape(-1, 1, inputs), self._weights(goal)).reshape(-1, outputs) + self.bias
        )

    def _weights(self, goal: Tensor) -> Tensor:
        code = functional.layer_norm(self.goal_layers(goal), self._shape[1:])
        return self.generator(code).reshape(-1, *self._shape)
