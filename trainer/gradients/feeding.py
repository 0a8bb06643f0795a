"""Brings stored arrays to the learner's device, and cuts them into minibatches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from communicator.game import Array
from trainer.experience import pictures
from trainer.experience.spans import Spans
from trainer.gradients.threads import Threads
from trainer.networks.actor import Actor
from trainer.networks.memory import Sequences, arrange
from trainer.networks.normalizer import SensorScaling

# The rows of each column, and their arrangement in time for each network that has a memory.
Minibatch = tuple[tuple[Tensor, ...], tuple[Sequences | None, ...]]


@dataclass(frozen=True)
class Images:
    """Stands in for a tensor of images, and unpacks one minibatch at a time. Pixels stay bytes."""

    planes: Array
    shape: tuple[int, ...]
    device: torch.device
    shifts: Array | None = None  # [records, 2]: down and right, in pixels

    def __getitem__(self, rows: Array) -> "Images":
        return replace(
            self, planes=self.planes[rows], shifts=None if self.shifts is None else self.shifts[rows]
        )

    def shifted(self, most: int, random: np.random.Generator) -> "Images":
        """Each at random, so that few pictures are not learned by heart (Kostrikov et al. 2021)."""
        return replace(self, shifts=random.integers(-most, most + 1, (len(self.planes), 2)))

    def split(self, sizes: list[int]) -> Iterator[Tensor]:
        for rows in np.split(np.arange(len(self.planes)), np.cumsum(sizes[:-1], dtype=int)):
            values = pictures.unpacked(self.planes[rows], self.shape)
            values = values if self.shifts is None else pictures.shifted(values, self.shifts[rows])
            yield torch.from_numpy(values).to(self.device)


class Column(Protocol):
    """A tensor with a row for each record, or something that stands in for one."""

    def __getitem__(self, rows: Array, /) -> "Column": ...

    def split(self, sizes: list[int], /) -> Iterable[Tensor]: ...


@dataclass(frozen=True)
class Feeder:
    actor: Actor
    device: torch.device
    threads: Threads = field(default_factory=Threads)

    def floats(self, values: Array) -> Tensor:
        return torch.from_numpy(values).float().to(self.device)

    def integers(self, values: Array) -> Tensor:
        return torch.from_numpy(values).long().to(self.device)

    def sent(self, continuous: Array) -> Tensor:
        """The policy's continuous choices, as the game got them."""
        return self.actor.head.for_game(self.floats(continuous))

    def one_hots(self, discrete: Array) -> Tensor:
        branches = np.array(self.actor.spec.action_spec.discrete_branches, np.int64)
        hot = np.zeros((len(discrete), branches.sum()), np.float32)
        np.put_along_axis(hot, discrete + Spans.of_lengths(branches).starts, 1, 1)
        return self.floats(hot)

    def flat_actions(self, continuous: Tensor, discrete: Array) -> Tensor:
        return torch.cat([continuous, self.one_hots(discrete)], 1)

    def observations(self, sensors: Sequence[Array], scaling: SensorScaling | None = None) -> list[Column]:
        """Scaled on the CPU, which has the float64 that the normalizers need and some GPUs lack."""
        parts = zip(
            sensors,
            (scaling or self.actor.scaling).normalizers,
            self.actor.spec.observation_specs,
            strict=True,
        )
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


def shuffled(count: int, random: torch.Generator | None = None) -> Array:
    return torch.randperm(count, generator=random, device="cpu").numpy()


def shuffled_minibatches(
    columns: Sequence[Column],
    sequences: Spans,
    states: Sequence[Tensor | None],
    size: int,
    order: Array | None = None,
) -> Iterator[Minibatch]:
    """One epoch, less its partial minibatch. `size` is in sequences; without memory, a step is one."""
    usable = np.flatnonzero(sequences.lengths)
    order = shuffled(len(usable)) if order is None else order
    batches = usable[order[: len(usable) - len(usable) % size]].reshape(-1, size)
    rows, lengths = sequences.pick(batches.ravel()).rows(), sequences.lengths[batches]
    arranged = (repeat(None) if table is None else arrange(lengths, table[batches]) for table in states)
    parts = minibatches([column[rows] for column in columns], lengths.sum(1))
    return zip(parts, zip(*arranged, strict=False), strict=False)
