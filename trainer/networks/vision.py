"""The shallow image encoders, with the shapes and activations of mlagents-learn's, and one of our own."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.experience.pictures import PIXEL_SCALE
from trainer.networks.dense import Dense

# Each layer's channels, kernel size and stride.
PLAIN_STACKS = {
    "simple": [(16, 8, 4), (32, 4, 2)],
    "standardized": [(16, 8, 4), (32, 4, 2)],
    "nature_cnn": [(32, 8, 4), (64, 4, 2), (64, 3, 1)],
    "match3": [(35, 3, 1), (144, 3, 1)],
    "fully_connected": [],
}
_LEAST_VARIANCE = 1e-3  # so that the noise in a nearly flat picture is not blown up


def are_bytes(values: Tensor) -> bool:
    """While a graph is traced for export, they are no Tensor, and stand for floats."""
    return isinstance(values, Tensor) and values.dtype == torch.uint8


def as_floats(values: Tensor) -> Tensor:
    return values.float().mul_(PIXEL_SCALE) if are_bytes(values) else values


class ImageEncoder(nn.Module):
    is_shallow = True

    def __init__(self, convolutions: nn.Sequential, shape: tuple[int, ...], size: int) -> None:
        super().__init__()
        self.convolutions = convolutions
        with torch.no_grad():
            flat_size = self.convolutions(torch.zeros(1, *shape, device="cpu")).numel()
        self.dense = Dense(flat_size, size, gain=1.41)
        self.activation: nn.Module = nn.LeakyReLU()

    def forward(self, images: Tensor) -> Tensor:
        found = self.convolutions(as_floats(images))
        return self.activation(self.dense(found.reshape(-1, self.dense.in_features)))


class StandardizedEncoder(ImageEncoder):
    """Real games are often dark and dull, which leaves the plain encoders next to no gradient at first."""

    def __init__(self, shape: tuple[int, ...], size: int) -> None:
        super().__init__(plain_stack("standardized", shape[0]), shape, size)
        self._plane_shape = shape[1:]

    def forward(self, images: Tensor) -> Tensor:
        images = functional.layer_norm(as_floats(images), self._plane_shape, eps=_LEAST_VARIANCE)
        if isinstance(images, Tensor):  # and not a graph being traced; oneDNN is a third quicker this way
            images = images.contiguous(memory_format=torch.channels_last)
        found = self.convolutions(images).reshape(-1, self.dense.in_features)
        hidden = self.dense(functional.layer_norm(found, (self.dense.in_features,)))
        return self.activation(functional.layer_norm(hidden, (self.dense.out_features,)))


def shallow_convolutions(network: nn.Module) -> Iterator[nn.Parameter]:
    for encoder in network.modules():
        if isinstance(encoder, ImageEncoder) and encoder.is_shallow:
            yield from encoder.convolutions.parameters()


def plain_stack(kind: str, channels: int) -> nn.Sequential:
    layers = nn.Sequential()
    for outputs, kernel, stride in PLAIN_STACKS[kind]:
        layers.extend([nn.Conv2d(channels, outputs, kernel, stride), nn.LeakyReLU(inplace=True)])
        channels = outputs
    return layers
