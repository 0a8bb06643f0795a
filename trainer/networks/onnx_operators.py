"""How each torch operation is written in ONNX opset 9, with operators that every Unity runtime imports."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from onnx import TensorProto


class Untranslatable(Exception):
    """Its text names the operation."""


class Graph(Protocol):
    output_shape: torch.Size

    def add(self, operation: str, *inputs: Any, **attributes: Any) -> str: ...

    def shape_of(self, name: str) -> torch.Size: ...


def translate(graph: Graph, target: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> str:
    """A function and the Tensor method of the same name are one operation."""
    name = str(getattr(target, "__name__", target))
    if name not in _TRANSLATIONS:
        raise Untranslatable(f"'{name}'")
    try:
        inspect.signature(_TRANSLATIONS[name]).bind(graph, *arguments, **keywords)
    except TypeError:
        raise Untranslatable(f"'{name}' with these arguments") from None
    return _TRANSLATIONS[name](graph, *arguments, **keywords)


def _require(condition: object, operation: str) -> None:
    if not condition:
        raise Untranslatable(operation)


def _unary(operation: str) -> Callable[..., str]:
    return lambda graph, values, inplace=False: graph.add(operation, values)


def _binary(operation: str) -> Callable[..., str]:
    return lambda graph, first, second: graph.add(operation, first, second)


def _along_axis(operation: str) -> Callable[..., str]:
    """The axis is always written, because Barracuda and Sentis differ on its default."""

    def write(graph: Graph, values: str, dim: int, _stacklevel: int = 0, dtype: None = None) -> str:
        last = len(graph.output_shape) - 1
        _require(dim in (-1, last), "a softmax over any axis but the last")  # opset 9 would flatten the rest
        return graph.add(operation, values, axis=last)

    return write


def _reduction(operation: str) -> Callable[..., str]:
    def write(graph: Graph, values: str, dim: int | Sequence[int], keepdim: bool = False) -> str:
        axes = np.ravel(dim) % len(graph.shape_of(values))
        return graph.add(operation, values, axes=axes.tolist(), keepdims=int(keepdim))

    return write


def _reshaped(graph: Graph, values: str, *shape: int) -> str:
    return graph.add("Reshape", values, np.array(shape, np.int64))


def _reshape(graph: Graph, values: str, *_: Any, **__: Any) -> str:
    """Any way to say it. Only the first axis grows with the number of agents."""
    return _reshaped(graph, values, -1, *graph.output_shape[1:])


def _permute(graph: Graph, values: str, *order: Any) -> str:
    return graph.add("Transpose", values, perm=(np.ravel(order) % len(graph.output_shape)).tolist())


def _transpose(graph: Graph, values: str, dim0: int, dim1: int) -> str:
    order = list(range(len(graph.output_shape)))
    order[dim0], order[dim1] = order[dim1], order[dim0]
    return _permute(graph, values, order)


def _index(graph: Graph, values: str, index: Any) -> str:
    shape, parts = graph.shape_of(values), list(index) if isinstance(index, tuple) else [index]
    parts = [part for part in parts if part is not None]
    if Ellipsis in parts:
        place = parts.index(Ellipsis)
        parts[place : place + 1] = [slice(None)] * (len(shape) - len(parts) + 1)
    sliced = list(shape)
    for axis, part in enumerate(parts):
        if part != slice(None):
            _require(axis and isinstance(part, (int, slice)), "indexing by a tensor, or along the agents")
            kept = range(shape[axis])[part if isinstance(part, slice) else slice(part, part + 1 or None)]
            _require(kept.step == 1, "a slice with a step")
            values = graph.add("Slice", values, axes=[axis], starts=[kept.start], ends=[kept.stop])
            sliced[axis] = len(kept)
    return values if sliced == list(graph.output_shape) else _reshape(graph, values)


def _gather_one_column(graph: Graph, values: str, axis: int, chosen: str) -> str:
    # Opset 9 has no GatherElements.
    _require(graph.output_shape[1:] == (1,), "'gather' of more than one column")
    positions = np.arange(graph.shape_of(values)[axis], dtype=np.int64)
    one_hot = graph.add("Cast", graph.add("Equal", chosen, positions), to=TensorProto.FLOAT)
    return graph.add("ReduceSum", graph.add("Mul", values, one_hot), axes=[axis], keepdims=1)


def _linear(graph: Graph, input: str, weight: str, bias: str | None = None) -> str:
    (outputs, inputs), is_flat = graph.shape_of(weight), len(graph.output_shape) == 2
    rows = input if is_flat else _reshaped(graph, input, -1, inputs)
    product = graph.add(
        "Gemm", rows, weight, bias or np.zeros(outputs, np.float32), alpha=1.0, beta=1.0, transB=1
    )
    return product if is_flat else _reshape(graph, product)


def _pair(value: int | Sequence[int]) -> list[int]:
    return np.broadcast_to(value, 2).tolist()


def _convolution(
    graph: Graph,
    images: str,
    weight: str,
    bias: str | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> str:
    outputs, _, *kernel = graph.shape_of(weight)
    if isinstance(padding, str):
        missing = (np.array(kernel) - 1) * _pair(dilation) * (padding == "same")
        pads = [*(missing // 2).tolist(), *(missing - missing // 2).tolist()]
    else:
        pads = _pair(padding) * 2
    inputs = images, weight, bias or np.zeros(outputs, np.float32)
    return graph.add(
        "Conv",
        *inputs,
        kernel_shape=kernel,
        strides=_pair(stride),
        pads=pads,
        dilations=_pair(dilation),
        group=groups,
    )


def _pool(graph: Graph, operation: str, images: str, size: Any, stride: Any, padding: Any) -> str:
    return graph.add(
        operation, images, kernel_shape=_pair(size), strides=_pair(stride or size), pads=_pair(padding) * 2
    )


def _max_pool(
    graph: Graph, images: str, kernel_size: Any, stride: Any = None, padding: Any = 0, **others: Any
) -> str:
    is_plain = _pair(others.pop("dilation", 1)) == [1, 1] and not any(others.values())
    _require(is_plain, "'max_pool2d' with dilation, ceil_mode or indices")
    return _pool(graph, "MaxPool", images, kernel_size, stride, padding)


def _average_pool(
    graph: Graph,
    images: str,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> str:
    _require(not (any(_pair(padding)) or ceil_mode or divisor_override), "'avg_pool2d' with padding")
    return _pool(graph, "AveragePool", images, kernel_size, stride, 0)


def _adaptive_pool(graph: Graph, images: str, output_size: Any) -> str:
    sizes, rests = np.divmod(graph.shape_of(images)[2:], graph.output_shape[2:])
    _require(not rests.any(), "'adaptive_avg_pool2d' to a size that does not divide its input's")
    return _average_pool(graph, images, sizes)


def _layer_norm(
    graph: Graph, rows: str, shape: Sequence[int], weight: str | None, bias: str | None, eps: float
) -> str:
    axes = list(range(len(graph.output_shape)))[-len(shape) :]
    centered = graph.add("Sub", rows, graph.add("ReduceMean", rows, axes=axes, keepdims=1))
    variance = graph.add("ReduceMean", graph.add("Mul", centered, centered), axes=axes, keepdims=1)
    return _standardized(graph, centered, variance, weight, bias, eps)


def _batch_norm(
    graph: Graph, values: str, mean: str, variance: str, weight: str, bias: str, eps: float, **_: Any
) -> str:
    _require(mean, "'batch_norm' without running statistics")
    by_channel = 1, -1, *[1] * (len(graph.output_shape) - 2)
    mean, variance, weight, bias = (
        part and _reshaped(graph, part, *by_channel) for part in (mean, variance, weight, bias)
    )
    return _standardized(graph, graph.add("Sub", values, mean), variance, weight, bias, eps)


def _standardized(
    graph: Graph, centered: str, variance: str, weight: str | None, bias: str | None, eps: float
) -> str:
    values = graph.add("Div", centered, graph.add("Sqrt", graph.add("Add", variance, eps)))
    values = graph.add("Mul", values, weight) if weight else values
    return graph.add("Add", values, bias) if bias else values


def _gelu(graph: Graph, values: str, approximate: str = "none") -> str:
    _require(approximate == "tanh", "the exact 'gelu', which needs Erf (approximate='tanh' does not)")
    cubed = graph.add("Mul", graph.add("Mul", values, values), graph.add("Mul", values, 0.044715))
    doubled = graph.add("Mul", graph.add("Add", values, cubed), 2 * math.sqrt(2 / math.pi))
    return graph.add("Mul", values, graph.add("Sigmoid", doubled))  # (1 + tanh x) / 2 = sigmoid 2x


def _clamp(graph: Graph, values: str, min: float | None = None, max: float | None = None) -> str:
    bounds = {name: bound for name, bound in (("min", min), ("max", max)) if bound is not None}
    _require(not any(isinstance(bound, str) for bound in bounds.values()), "'clamp' between tensors")
    return graph.add("Clip", values, **{name: float(bound) for name, bound in bounds.items()})


def _dropout(graph: Graph, values: str, p: float = 0.5, training: bool = True, inplace: bool = False) -> str:
    _require(not training, "'dropout' that is always on")
    return values


_TRANSLATIONS: dict[str, Callable[..., str]] = {
    **{name: _binary(name.title()) for name in ("add", "sub", "mul", "div", "pow")},
    **{name: _unary(name.title()) for name in ("exp", "log", "neg", "relu", "sigmoid", "sqrt", "tanh")},
    **dict.fromkeys(["reshape", "view", "flatten", "unflatten", "squeeze", "unsqueeze"], _reshape),
    **dict.fromkeys(["contiguous", "clone", "detach"], lambda graph, values: values),
    **dict.fromkeys(["dropout", "dropout2d"], _dropout),
    "truediv": _binary("Div"),
    "getitem": _index,
    "lt": _binary("Less"),
    "abs": lambda graph, values: graph.add("Max", values, graph.add("Neg", values)),
    "float": lambda graph, values: graph.add("Cast", values, to=TensorProto.FLOAT),
    "permute": _permute,
    "transpose": _transpose,
    "sum": _reduction("ReduceSum"),
    "mean": _reduction("ReduceMean"),
    "amax": _reduction("ReduceMax"),
    "matmul": _binary("MatMul"),
    "linear": _linear,
    "conv2d": _convolution,
    "max_pool2d": _max_pool,
    "avg_pool2d": _average_pool,
    "adaptive_avg_pool2d": _adaptive_pool,
    "layer_norm": _layer_norm,
    "batch_norm": _batch_norm,
    "leaky_relu": lambda graph, values, negative_slope, inplace: graph.add(
        "LeakyRelu", values, alpha=float(negative_slope)
    ),
    "elu": lambda graph, values, alpha, inplace: graph.add("Elu", values, alpha=float(alpha)),
    "silu": lambda graph, values, inplace: graph.add("Mul", values, graph.add("Sigmoid", values)),
    "gelu": _gelu,
    "randn_like": _unary("RandomNormalLike"),
    "gather": _gather_one_column,
    "cat": lambda graph, tensors, dim=0: graph.add("Concat", *tensors, axis=dim % len(graph.output_shape)),
    "clamp": _clamp,
    "argmax": lambda graph, values, dim, keepdim=False: graph.add(
        "ArgMax", values, axis=dim, keepdims=int(keepdim)
    ),
    "softmax": _along_axis("Softmax"),
    "log_softmax": _along_axis("LogSoftmax"),
    "multinomial": lambda graph, probabilities, count: graph.add(
        "Multinomial", graph.add("Log", probabilities), dtype=TensorProto.INT64, sample_size=count
    ),
}
