"""The image encoder of IMPALA (Espeholt et al. 2018), with the activations of mlagents-learn's."""

from torch import Tensor, nn
from torch.nn import functional

from trainer.networks.channels_last import ChannelsLastEncoder

_CHANNELS, _KERNEL = (16, 32, 32), 3


class ResnetEncoder(ChannelsLastEncoder):
    is_shallow = False

    def __init__(self, shape: tuple[int, ...], size: int, is_rough: bool) -> None:
        super().__init__(_stack(shape[0]), shape, size, is_rough)
        self.activation = nn.ReLU()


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
