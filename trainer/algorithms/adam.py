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
        self,
        parameters: Iterable[nn.Parameter],
        paces: Mapping[nn.Parameter, float] | None = None,
        flattens: bool = True,
    ) -> None:
        """`paces` multiply some parameters' learning rate. Only one optimizer can flatten a parameter."""
        self._parameters = [parameter for parameter in dict.fromkeys(parameters) if parameter.requires_grad]
        if flattens:
            self.weights = flattened(self._parameters)
        self._mean = self._parameters[0].new_zeros(sum(parameter.numel() for parameter in self._parameters))
        self._square = torch.zeros_like(self._mean)
        self._step_count = 0
        self._step = self._mean.new_zeros(())
        self._runs = []  # neighbors that are updated in one call: their weights, place and pace
        start = 0
        for pace, neighbors in groupby(self._parameters, lambda parameter: (paces or {}).get(parameter, 1.0)):
            for run in [list(neighbors)] if flattens else [[parameter] for parameter in neighbors]:
                place = slice(start, start + sum(parameter.numel() for parameter in run))
                self._runs.append(
                    (self.weights[place] if flattens else run[0].detach().view(-1), place, pace)
                )
                start = place.stop

    def minimize(self, loss: Tensor, learning_rate: float) -> None:
        parts = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        gradient = torch.cat([part.reshape(-1) for part in parts])
        self._step_count += 1
        self._step.fill_(self._step_count)
        for weights, place, pace in self._runs:
            # The kernel behind torch.optim.Adam(fused=True).
            torch._fused_adam_(
                [weights],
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
