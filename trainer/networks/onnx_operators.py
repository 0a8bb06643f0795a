"""How each torch operation is written in ONNX opset 9, with operators that every Unity runtime imports."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from onnx import TensorProto
from torch.nn import functional


class Graph(Protocol):
    def add(self, operation: str, *inputs: Any, **attributes: Any) -> str: ...

    def shape_of(self, name: str) -> torch.Size: ...


def _direct(operation: str) -> Callable[..., str]:
    return lambda graph, *inputs: graph.add(operation, *inputs)


def _columns(graph: Graph, values: str, index: tuple[slice, slice]) -> str:
    return graph.add("Slice", values, axes=[1], starts=[index[1].start], ends=[index[1].stop])


def _gather_one_column(graph: Graph, values: str, axis: int, chosen: str) -> str:
    # Opset 9 has no GatherElements.
    positions = np.arange(graph.shape_of(values)[axis], dtype=np.int64)
    one_hot = graph.add("Cast", graph.add("Equal", chosen, positions), to=TensorProto.FLOAT)
    return graph.add("ReduceSum", graph.add("Mul", values, one_hot), axes=[axis], keepdims=1)


def _convolution(
    graph: Graph,
    images: str,
    weight: str,
    bias: str,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    groups: int,
) -> str:
    kernel = graph.shape_of(weight)[2:]
    return graph.add(
        "Conv",
        images,
        weight,
        bias,
        kernel_shape=kernel,
        strides=stride,
        pads=[*padding] * 2,
        dilations=dilation,
        group=groups,
    )


def _max_pool(graph: Graph, images: str, size: int, stride: int, padding: int, **_defaults: Any) -> str:
    return graph.add("MaxPool", images, kernel_shape=[size] * 2, strides=[stride] * 2, pads=[padding] * 4)


def _layer_norm(graph: Graph, rows: str, _shape: Sequence[int], weight: None, bias: None, eps: float) -> str:
    centered = graph.add("Sub", rows, graph.add("ReduceMean", rows, axes=[1], keepdims=1))
    variance = graph.add("ReduceMean", graph.add("Mul", centered, centered), axes=[1], keepdims=1)
    return graph.add("Div", centered, graph.add("Sqrt", graph.add("Add", variance, eps)))


# By function, or by name for a method of Tensor.
TRANSLATIONS: dict[Any, Callable[..., str]] = {
    operator.add: _direct("Add"),
    operator.sub: _direct("Sub"),
    operator.mul: _direct("Mul"),
    operator.truediv: _direct("Div"),
    operator.getitem: _columns,
    operator.lt: _direct("Less"),
    "float": lambda graph, values: graph.add("Cast", values, to=TensorProto.FLOAT),
    "permute": lambda graph, values, *order: graph.add("Transpose", values, perm=order),
    "reshape": lambda graph, values, *shape: graph.add("Reshape", values, np.array(shape, np.int64)),
    "sum": lambda graph, values, axis, keep=False: graph.add(
        "ReduceSum", values, axes=[axis], keepdims=int(keep)
    ),
    torch.exp: _direct("Exp"),
    torch.sigmoid: _direct("Sigmoid"),
    torch.tanh: _direct("Tanh"),
    torch.matmul: _direct("MatMul"),
    torch.conv2d: _convolution,
    functional.max_pool2d: _max_pool,
    functional.layer_norm: _layer_norm,
    functional.relu: lambda graph, values, inplace: graph.add("Relu", values),
    functional.leaky_relu: lambda graph, values, negative_slope, inplace: graph.add(
        "LeakyRelu", values, alpha=negative_slope
    ),
    torch.randn_like: _direct("RandomNormalLike"),
    torch.gather: _gather_one_column,
    torch.cat: lambda graph, parts, axis: graph.add("Concat", *parts, axis=axis),
    torch.clamp: lambda graph, values, low, high: graph.add("Clip", values, min=low, max=high),
    torch.argmax: lambda graph, values, axis, keep: graph.add(
        "ArgMax", values, axis=axis, keepdims=int(keep)
    ),
    # The axis is always written, because Barracuda and Sentis differ on its default.
    torch.softmax: lambda graph, values, axis: graph.add("Softmax", values, axis=axis),
    torch.log_softmax: lambda graph, values, axis: graph.add("LogSoftmax", values, axis=axis),
    torch.multinomial: lambda graph, probabilities, count: graph.add(
        "Multinomial", graph.add("Log", probabilities), dtype=TensorProto.INT64, sample_size=count
    ),
    functional.linear: lambda graph, *inputs: graph.add("Gemm", *inputs, alpha=1.0, beta=1.0, transB=1),
    functional.silu: lambda graph, values, inplace: graph.add("Mul", values, graph.add("Sigmoid", values)),
}
