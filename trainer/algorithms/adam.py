"""Adam (Kingma and Ba 2015) over one flat array of weights.

With small networks an update is mostly call overhead, and torch.optim makes calls for every tensor.
Creating one of its optimizers also imports the compiler, which takes seconds and 60 MB.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn

_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-8


def flattened(parameters: Sequence[nn.Parameter]) -> Tensor:
    """Moves the parameters into the returned storage. Later changes to them must be made in place."""
    weights = nn.utils.parameters_to_vector(parameters).detach()
    nn.utils.vector_to_parameters(weights, parameters)
    return weights


class Adam:
    def __init__(
        self, parameters: Iterable[nn.Parameter], paces: Mapping[nn.Parameter, float] | None = None
    ) -> None:
        """`paces` multiply the learning rate of some parameters."""
        self._parameters = list(dict.fromkeys(parameters))
        self.weights = flattened(self._parameters)
        self._mean = torch.zeros_like(self.weights)
        self._square = torch.zeros_like(self.weights)
        self._step_count = 0
        self._step = self.weights.new_zeros(())
        self._runs = []  # neighbors with one pace: their place, and the pace
        start = 0
        for pace, run in groupby(self._parameters, lambda parameter: (paces or {}).get(parameter, 1.0)):
            end = start + sum(parameter.numel() for parameter in run)
            self._runs.append((slice(start, end), pace))
            start = end

    def minimize(self, loss: Tensor, learning_rate: float) -> None:
        gradient = torch.cat([part.reshape(-1) for part in torch.autograd.grad(loss, self._parameters)])
        self._step_count += 1
        self._step.fill_(self._step_count)
        for place, pace in self._runs:
            # The kernel behind torch.optim.Adam(fused=True).
            torch._fused_adam_(
                [self.weights[place]],
                [gradient[place]],
                [self._mean[place]],
                [self._square[place]],
                [],
                [self._step],
                lr=learning_rate * pace,
                beta1=_MEAN_DECAY,
                beta2=_SQUARE_DECAY,
                weight_decay=0.0,
                eps=_EPSILON,
                amsgrad=False,
                maximize=False,
            )

    def state_dict(self) -> dict[str, Any]:
        return {"mean": self._mean, "square": self._square, "step_count": self._step_count}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._mean.copy_(state["mean"])
        self._square.copy_(state["square"])
        self._step_count = state["step_count"]
