"""A quicker way through the image encoders whose convolutions have no stride."""

import torch
from torch import Tensor, nn

from trainer.networks.dense import rough_product, suits_bfloat16
from trainer.networks.vision import ImageEncoder, are_bytes, as_floats


class ChannelsLastEncoder(ImageEncoder):
    """When a pixel's channels lie together, oneDNN reorders nothing, and pooling is four times as quick."""

    def __init__(
        self, convolutions: nn.Sequential, shape: tuple[int, ...], size: int, is_rough: bool
    ) -> None:
        """A rough one may work on bytes in bfloat16."""
        super().__init__(convolutions, shape, size)
        self._is_rough = is_rough
        self._weights_per_channel = sum(map(Tensor.numel, convolutions.parameters())) // shape[0]

    def forward(self, images: Tensor) -> Tensor:
        if not (isinstance(images, Tensor) and images.is_cpu):  # such as a graph being traced for export
            return super().forward(images)
        is_rough = self._is_rough and are_bytes(images) and suits_bfloat16(images, self._weights_per_channel)
        pixels = as_floats(images.contiguous(memory_format=torch.channels_last))
        with torch.autocast("cpu", enabled=is_rough):
            found = self.convolutions(pixels).flatten(1)
        return self.activation(rough_product(found, self.dense) if is_rough else self.dense(found))
