"""Adam (Kingma and Ba 2015), as one call of torch's fused kernel.

With small networks an update is mostly call overhead, and torch.optim makes calls for every tensor.
Creating one of its optimizers also imports the compiler, which takes seconds and 60 MB.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-8


class Adam:
    def __init__(
        self, parameters: Iterable[nn.Parameter], paces: Mapping[nn.Parameter, float] | None = None
    ) -> None:
        """`paces` multiply some parameters' learning rate. Later changes to any must be made in place."""
        self._parameters = [parameter for parameter in dict.fromkeys(parameters) if parameter.requires_grad]
        sizes = [parameter.numel() for parameter in self._parameters]
        self._mean = self._parameters[0].new_zeros(sum(sizes))
        self._square = torch.zeros_like(self._mean)
        self._step = self._mean.new_zeros(())  # stops at 2**24, long after it has ceased to matter
        for parameter in self._parameters:
            parameter.data = parameter.data.contiguous()  # the kernel takes its arrays to be laid out alike
        weights = [parameter.detach() for parameter in self._parameters]
        columns = [weights] + [
            [part.view_as(like) for part, like in zip(averages.split(sizes), weights, strict=True)]
            for averages in (self._mean, self._square)
        ]
        each = [(paces or {}).get(parameter, 1.0) for parameter in self._parameters]
        self._calls: list[Any] = []  # for each pace: its parameters' places, weights and averages
        for pace in dict.fromkeys(each):
            places = [index for index, one in enumerate(each) if one == pace]
            self._calls.append((pace, places, *([column[i] for i in places] for column in columns)))

    def minimize(self, loss: Tensor, learning_rate: float) -> None:
        self.step(self.gradients(loss), learning_rate)

    def gradients(self, loss: Tensor) -> Sequence[Tensor]:
        return torch.autograd.grad(loss, self._parameters, materialize_grads=True)

    def step(self, gradients: Sequence[Tensor], learning_rate: float) -> None:
        self._step.add_(1)
        for pace, places, weights, means, squares in self._calls:
            # The kernel behind torch.optim.Adam(fused=True).
            torch._fused_adam_(
                weights,
                [gradients[index].contiguous() for index in places],
                means,
                squares,
                [],
                [self._step] * len(places),
                lr=learning_rate * pace,
                beta1=_MEAN_DECAY,
                beta2=_SQUARE_DECAY,
                weight_decay=0.0,
                eps=_EPSILON,
                amsgrad=False,
                maximize=False,
            )

    def state_dict(self) -> dict[str, Any]:
        return {"mean": self._mean, "square": self._square, "step_count": int(self._step)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._mean.copy_(state["mean"])
        self._square.copy_(state["square"])
        self._step.fill_(state["step_count"])
