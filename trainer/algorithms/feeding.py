"""Brings stored arrays to the learner's device, and cuts them into minibatches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from communicator.game import Array
from trainer.experience import pictures
from trainer.networks.actor import Actor


@dataclass(frozen=True)
class Images:
    """Stands in for a tensor of images, and makes floats of only one minibatch at a time."""

    planes: Array
    shape: tuple[int, ...]
    device: torch.device

    def __getitem__(self, rows: Array) -> "Images":
        return replace(self, planes=self.planes[rows])

    def split(self, sizes: list[int]) -> Iterator[Tensor]:
        for planes in np.split(self.planes, np.cumsum(sizes[:-1], dtype=int)):
            images = torch.from_numpy(pictures.unpacked(planes, self.shape)).to(self.device)
            yield images.float().mul_(pictures.PIXEL_SCALE) if images.dtype == torch.uint8 else images


Column = Tensor | Images


@dataclass(frozen=True)
class Feeder:
    actor: Actor
    device: torch.device

    def floats(self, values: Array) -> Tensor:
        return torch.from_numpy(values).float().to(self.device)

    def integers(self, values: Array) -> Tensor:
        return torch.from_numpy(values).long().to(self.device)

    def observations(self, sensors: Sequence[Array]) -> list[Column]:
        """Scaled on the CPU, which has the float64 that the normalizers need and some GPUs lack."""
        parts = zip(sensors, self.actor.scaling.normalizers, self.actor.spec.observation_specs, strict=True)
        return [
            Images(values, sensor.shape, self.device)
            if values.dtype == object
            else normalizer(torch.from_numpy(values)).to(self.device)
            for values, normalizer, sensor in parts
        ]


def minibatches(columns: Sequence[Column], sizes: Array) -> Iterator[tuple[Tensor, ...]]:
    return zip(*(column.split(sizes.tolist()) for column in columns), strict=True)


def chunks(columns: Sequence[Column], count: int, size: int) -> Iterator[tuple[Tensor, ...]]:
    """All `count` rows, at most `size` at a time, which bounds the memory of a pass."""
    return minibatches(columns, np.diff(np.arange(0, count, size), append=count))
