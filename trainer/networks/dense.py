"""The fully connected layer, and the quickest way to its product."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

_HAS_AVX512 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
_HAS_BFLOAT16 = _HAS_AVX512 and torch.cpu._is_avx512_bf16_supported()
# Below this many multiplications, converting and setting up cost more than they save.
_LARGE_PRODUCT, _LARGE_ROUGH_PRODUCT = 2**24, 2**22
# oneDNN compiles for each new shape. Odd row counts, which memory gives, are unlikely to come again.
_ROUND_COUNT, _LARGE_ODD_PRODUCT = 16, 2**26


def joined(columns: Sequence[Tensor]) -> Tensor:
    return columns[0] if len(columns) == 1 else torch.cat(list(columns), 1)


def suits_bfloat16(rows: Tensor, outputs: int) -> bool:
    return _HAS_BFLOAT16 and _is_large(rows, outputs, _LARGE_ROUGH_PRODUCT)


def suits_onednn(rows: Tensor, outputs: int) -> bool:
    """Unlike MKL, which has torch's products, it uses AVX-512 on AMD."""
    return _HAS_AVX512 and _is_large(rows, outputs, _LARGE_PRODUCT)


def _is_large(rows: Tensor, outputs: int, least: int) -> bool:
    products = rows.numel() * outputs
    return (
        products >= least and rows.is_cpu and (products >= _LARGE_ODD_PRODUCT or not len(rows) % _ROUND_COUNT)
    )


def onednn_product(rows: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """As a convolution. The dilation changes nothing, but without it one thread would not use oneDNN."""
    channels_last = rows.reshape(1, 1, *rows.shape).permute(0, 3, 1, 2)
    outputs = functional.conv2d(channels_last, weight.view(*weight.shape, 1, 1), bias, dilation=2)
    return outputs.permute(0, 2, 3, 1).reshape(len(rows), len(weight))


def rough_product(rows: Tensor, layer: nn.Linear) -> Tensor:
    return functional.linear(rows.bfloat16(), layer.weight.bfloat16(), layer.bias.bfloat16()).float()


class Dense(nn.Linear):
    def __init__(self, inputs: int, outputs: int, gain: float = 1.0, is_rough: bool = False) -> None:
        """Initialized as in mlagents-learn, whose configs are tuned to it.

        A rough layer may multiply in bfloat16, which keeps three digits: too few for a game's own numbers.
        """
        super().__init__(inputs, outputs)
        nn.init.normal_(self.weight, std=gain / inputs**0.5)
        nn.init.zeros_(self.bias)
        self._is_rough = is_rough

    def forward(self, input: Tensor) -> Tensor:
        if isinstance(input, Tensor):  # and not a graph being traced for export
            if self._is_rough and suits_bfloat16(input, self.out_features):
                return rough_product(input, self)
            if suits_onednn(input, self.out_features):
                return onednn_product(input, self.weight, self.bias)
        return functional.linear(input, self.weight, self.bias)
