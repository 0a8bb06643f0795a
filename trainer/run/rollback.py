"""What it takes to undo an update: a copy of the state before it, and a way to tell that it diverged."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor, nn

# Adam moves a weight by about the learning rate in each step, so no sound run comes near this.
_LARGEST_WEIGHT = 1e6


class Diverged(Exception):
    pass


def copied(state: Any, device: torch.device | None = None) -> Any:
    if isinstance(state, dict):
        return {key: copied(value, device) for key, value in state.items()}
    return state.to(device, copy=True) if isinstance(state, Tensor) else state


@torch.no_grad()
def require_sound(network: nn.Module, state: Mapping[str, Any], metrics: Mapping[str, float]) -> None:
    """The rest of the state counts too: an optimizer that has overflowed would never move a weight again."""
    largest = torch.cat([weights.view(-1) for weights in network.parameters()]).abs_().max()
    # A sum is finite only if all its terms are, and is much quicker to check.
    sums: dict[torch.device, list[Tensor]] = {}
    for tensor in _float_tensors(state):
        sums.setdefault(tensor.device, []).append(tensor.sum())
    totals = [torch.stack(parts).sum().item() for parts in sums.values()]
    if not (largest < _LARGEST_WEIGHT and all(map(math.isfinite, [*totals, *metrics.values()]))):
        raise Diverged


def _float_tensors(state: Mapping[str, Any]) -> Iterator[Tensor]:
    for value in state.values():
        if isinstance(value, dict):
            yield from _float_tensors(value)
        elif isinstance(value, Tensor) and value.is_floating_point():
            yield value
