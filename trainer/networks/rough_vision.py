"""A quicker way through the striding image encoders, for processors that have bfloat16."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.experience.pictures import PIXEL_SCALE
from trainer.networks.dense import rough_product, suits_bfloat16
from trainer.networks.vision import PLAIN_STACKS, ImageEncoder, are_bytes, plain_stack

ROUGH_KINDS = ("simple", "nature_cnn")
# From [count, channel, row, stride, pixel in the stride] to [count, row, stride, the other two].
_CHANNEL_FIRST, _PIXEL_FIRST = (0, 2, 3, 1, 4), (0, 2, 3, 4, 1)


class RoughEncoder(ImageEncoder):
    """Convolves large minibatches of bytes in bfloat16, whose eight binary digits hold a pixel exactly."""

    def __init__(self, kind: str, shape: tuple[int, ...], size: int) -> None:
        super().__init__(plain_stack(kind, shape[0]), shape, size)
        self._layers = [layer for layer in self.convolutions if isinstance(layer, nn.Conv2d)]
        self._height, self._width = (_pixels_used(side, PLAIN_STACKS[kind]) for side in shape[1:])

    def forward(self, images: Tensor) -> Tensor:
        first, *others = self._layers
        if not (are_bytes(images) and suits_bfloat16(images, first.out_channels)):
            return super().forward(images)
        # The first stride is four pixels. As one int32 they are moved several times as quickly.
        words = images[:, :, : self._height, : self._width].contiguous().view(torch.int32)
        pixels = torch.stack(words.unbind(1), 3).unsqueeze(4).view(torch.uint8).bfloat16()
        found = _convolved(pixels, first, _CHANNEL_FIRST, PIXEL_SCALE)
        for layer in others:
            by_stride = _by_stride(functional.leaky_relu_(found), layer, _PIXEL_FIRST)
            found = _convolved(by_stride, layer, _PIXEL_FIRST)
        return self.activation(rough_product(functional.leaky_relu(found.flatten(1)), self.dense))


def _pixels_used(side: int, stack: list[tuple[int, int, int]]) -> int:
    """Those past the last whole stride of any layer reach no output."""
    for _, kernel, stride in stack:
        side = (side - kernel) // stride + 1
    for _, kernel, stride in reversed(stack):
        side = (side - 1) * stride + kernel
    return side


def _by_stride(values: Tensor, layer: nn.Conv2d, order: tuple[int, ...]) -> Tensor:
    return values.unflatten(3, (-1, layer.stride[1])).permute(order)


def _convolved(by_stride: Tensor, layer: nn.Conv2d, order: tuple[int, ...], scale: float = 1.0) -> Tensor:
    """oneDNN is slow with few channels and a stride, so a stride's pixels count as channels of one."""
    assert layer.bias is not None
    images, weight = (
        values.flatten(3).permute(0, 3, 1, 2)
        for values in (by_stride, _by_stride((layer.weight * scale).bfloat16(), layer, order))
    )
    return functional.conv2d(images, weight, layer.bias.bfloat16(), (layer.stride[0], 1))
