"""The image encoder of IMPALA (Espeholt et al. 2018), with the activations of mlagents-learn's."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.networks.dense import suits_bfloat16
from trainer.networks.vision import ImageEncoder, are_bytes, as_floats

_CHANNELS, _KERNEL = (16, 32, 32), 3


class ResnetEncoder(ImageEncoder):
    is_shallow = False

    def __init__(self, shape: tuple[int, ...], size: int, is_rough: bool) -> None:
        """A rough one may convolve bytes in bfloat16."""
        super().__init__(_stack(shape[0]), shape, size)
        self.activation = nn.ReLU()
        self._is_rough = is_rough

    def forward(self, images: Tensor) -> Tensor:
        if not (isinstance(images, Tensor) and images.is_cpu):  # such as a graph being traced for export
            return super().forward(images)
        is_rough = self._is_rough and are_bytes(images) and suits_bfloat16(images, _CHANNELS[0] * _KERNEL**2)
        with torch.autocast("cpu", enabled=is_rough):
            # torch pools four times as quickly when a pixel's channels lie together.
            found = self.convolutions(as_floats(images.contiguous(memory_format=torch.channels_last)))
        return self.activation(self.dense(found.flatten(1).float()))


class _ResidualBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(channels, channels, _KERNEL, padding=1)
        self.second = nn.Conv2d(channels, channels, _KERNEL, padding=1)

    def forward(self, images: Tensor) -> Tensor:
        return images + self.second(functional.silu(self.first(functional.silu(images))))


def _stack(channels: int) -> nn.Sequential:
    layers = nn.Sequential()
    for outputs in _CHANNELS:
        layers.extend([nn.Conv2d(channels, outputs, _KERNEL, padding=1), nn.MaxPool2d(3, 2)])
        layers.extend([_ResidualBlock(outputs), _ResidualBlock(outputs)])
        channels = outputs
    return layers.append(nn.SiLU())
