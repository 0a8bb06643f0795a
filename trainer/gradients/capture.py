"""Gradient steps as CUDA graphs. Launching a step's kernels from Python takes far longer than they run."""

import functools
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_flatten, tree_map_only, tree_unflatten

Scalar = float | Tensor  # on CUDA a step gets its floats as tensors, so that they can change after capture
Figures = TypeVar("Figures")

_MOST_GRAPHS = 8  # of one step; each keeps a minibatch


def captured(step: Callable[..., Figures], *networks: nn.Module) -> Callable[..., Figures]:
    """`step` may change tensors only in place, and must neither read the GPU nor draw on the CPU.

    A module that does either says so with `defies_capture`. Then, as off CUDA, `step` is left as it is.
    """
    device = next(networks[0].parameters()).device
    modules = (module for network in networks for module in network.modules())
    if device.type != "cuda" or any(getattr(module, "defies_capture", False) for module in modules):
        return step
    return CapturedStep(step, device)


class _Graph(NamedTuple):
    kernels: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    figures: Any


class CapturedStep(Generic[Figures]):
    """Captures shapes that come twice in a row. Others, which memory gives, may never come again."""

    def __init__(self, step: Callable[..., Figures], device: torch.device) -> None:
        self.graphs: dict[tuple[Any, ...], _Graph] = {}
        self._step, self._stream = step, torch.cuda.Stream(device)
        self._scalar = functools.lru_cache(8)(lambda value: torch.full((), value, device=device))
        # The graphs can share their working memory, since each one's figures are copied out at once.
        self._memory = torch.cuda.graph_pool_handle()
        self._last_shapes: tuple[Any, ...] = ()

    def __call__(self, *arguments: Any) -> Figures:
        leaves, structure = tree_flatten(arguments)
        leaves = [self._scalar(leaf) if isinstance(leaf, float) else leaf for leaf in leaves]
        shapes = tuple(getattr(leaf, "shape", leaf) for leaf in leaves)
        is_repeated, self._last_shapes = shapes == self._last_shapes, shapes
        if graph := self.graphs.get(shapes):
            torch._foreach_copy_(graph.inputs, _tensors(leaves))
            graph.kernels.replay()
            return tree_map_only(Tensor, torch.clone, graph.figures)
        if not is_repeated or len(self.graphs) == _MOST_GRAPHS:
            return self._step(*tree_unflatten(leaves, structure))

        leaves = tree_map_only(Tensor, torch.clone, leaves)
        kernels, fixed = torch.cuda.CUDAGraph(), tree_unflatten(leaves, structure)
        # Capturing runs nothing. So the step is made first, which also sets up the libraries for this stream.
        with torch.cuda.device(self._stream.device):
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                figures = self._step(*fixed)
            with torch.cuda.graph(kernels, self._memory, self._stream):
                self.graphs[shapes] = _Graph(kernels, _tensors(leaves), self._step(*fixed))
        return figures


def _tensors(leaves: list[Any]) -> list[Tensor]:
    return [leaf for leaf in leaves if isinstance(leaf, Tensor)]
