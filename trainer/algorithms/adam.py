"""Adam (Kingma and Ba 2015) over one flat array of weights.

With small networks an update is mostly call overhead, and torch.optim makes calls for every tensor.
Creating one of its optimizers also imports the compiler, which takes seconds and 60 MB.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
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
        ends = accumulate(parameter.numel() for parameter in self._parameters)
        self._paced = [
            (slice(end - parameter.numel(), end), paces[parameter])
            for parameter, end in zip(self._parameters, ends, strict=True)
            if paces and parameter in paces
        ]

    def minimize(self, loss: Tensor, learning_rate: float) -> None:
        gradient = torch.cat([part.reshape(-1) for part in torch.autograd.grad(loss, self._parameters)])
        self._step_count += 1
        self._mean.lerp_(gradient, 1 - _MEAN_DECAY)
        self._square.lerp_(gradient.mul_(gradient), 1 - _SQUARE_DECAY)
        # Both bias corrections are folded into the step size and epsilon.
        square_correction = (1 - _SQUARE_DECAY**self._step_count) ** 0.5
        step_size = learning_rate * square_correction / (1 - _MEAN_DECAY**self._step_count)
        scale = torch.sqrt(self._square, out=gradient).add_(_EPSILON * square_correction)
        for place, pace in self._paced:
            scale[place].div_(pace)
        self.weights.addcdiv_(self._mean, scale, value=-step_size)

    def state_dict(self) -> dict[str, Any]:
        return {"mean": self._mean, "square": self._square, "step_count": self._step_count}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._mean.copy_(state["mean"])
        self._square.copy_(state["square"])
        self._step_count = state["step_count"]
