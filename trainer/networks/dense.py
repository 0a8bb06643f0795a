"""The fully connected layer."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

# Below this many multiplications, oneDNN's set-up costs more than it saves.
_LARGE_PRODUCT = 2**24


def joined(columns: Sequence[Tensor]) -> Tensor:
    return columns[0] if len(columns) == 1 else torch.cat(list(columns), 1)


class Dense(nn.Linear):
    def __init__(self, inputs: int, outputs: int, gain: float = 1.0) -> None:
        """Initialized as in mlagents-learn, whose configs are tuned to it."""
        super().__init__(inputs, outputs)
        nn.init.normal_(self.weight, std=gain / inputs**0.5)
        nn.init.zeros_(self.bias)
        has_onednn = (
            torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
        )
        self._large_batch = _LARGE_PRODUCT / (inputs * outputs) if has_onednn else float("inf")

    def forward(self, input: Tensor) -> Tensor:
        # While a graph is traced for export, the input is no Tensor.
        if isinstance(input, Tensor) and input.shape[0] >= self._large_batch and input.is_cpu:
            return self._as_convolution(input)
        return functional.linear(input, self.weight, self.bias)

    def _as_convolution(self, rows: Tensor) -> Tensor:
        """The same product. torch gives convolutions to oneDNN, which unlike MKL uses AVX-512 on AMD."""
        channels_last = rows.reshape(1, 1, *rows.shape).permute(0, 3, 1, 2)
        outputs = functional.conv2d(channels_last, self.weight.view(*self.weight.shape, 1, 1), self.bias)
        return outputs.permute(0, 2, 3, 1).reshape(len(rows), self.out_features)
