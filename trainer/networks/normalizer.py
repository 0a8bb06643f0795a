"""Running normalization of vector observations."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from communicator.game import Array
from trainer.config.sensors import VECTOR


class Normalizer(nn.Module):
    mean: Tensor
    inverse_deviation: Tensor
    count: Tensor
    exact_mean: Tensor
    squared_deviations: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("inverse_deviation", torch.ones(size))
        self.register_buffer("count", torch.zeros(size, dtype=torch.int64))  # a game may gain observations
        self.register_buffer("exact_mean", torch.zeros(size, dtype=torch.float64))
        # Starting at 1, as in mlagents-learn, keeps a constant input from dividing by zero.
        self.register_buffer("squared_deviations", torch.ones(size, dtype=torch.float64))

    def forward(self, values: Tensor) -> Tensor:
        return torch.clamp((values - self.mean) * self.inverse_deviation, -5.0, 5.0)

    def observe(self, values: Tensor) -> None:
        """Merges a batch into the statistics (Chan, Golub and LeVeque 1979)."""
        added, before = len(values), self.count.clone()
        mean = values.mean(0, dtype=torch.float64)
        shift = mean - self.exact_mean
        self.count += added
        self.exact_mean += shift * added / (before + added)
        self.squared_deviations += (values - mean).square_().sum(0)
        self.squared_deviations += shift**2 * before * added / (before + added)
        self.mean.copy_(self.exact_mean)
        self.inverse_deviation.copy_((self.squared_deviations / self.count).rsqrt())


class SensorScaling(nn.Module):
    """The part before the encoders. It has no gradients, so an update runs it once for all its epochs."""

    def __init__(self, shapes: Sequence[tuple[int, ...]], normalize: bool) -> None:
        super().__init__()
        self.normalizers = nn.ModuleList(
            Normalizer(*shape) if normalize and len(shape) == VECTOR and all(shape) else nn.Identity()
            for shape in shapes
        )

    def forward(self, observations: Sequence[Tensor]) -> list[Tensor]:
        return [normalizer(values) for normalizer, values in zip(self.normalizers, observations, strict=True)]

    def observe(self, observations: Sequence[Array], rows: Array) -> None:
        for normalizer, values in zip(self.normalizers, observations, strict=True):
            if isinstance(normalizer, Normalizer) and len(rows):
                normalizer.observe(torch.from_numpy(values[rows]))
