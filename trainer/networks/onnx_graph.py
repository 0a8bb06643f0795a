"""Translates a traced forward pass to ONNX opset 9, which every Unity runtime reads.

torch's own exporter cannot write an opset that old.
"""

import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, fx, nn
from torch.nn import functional

OPSET = 9
IR_VERSION = 6
_BATCH_AXIS = "batch"


class _Tracer(fx.Tracer):
    proxy_buffer_attributes = True

    def is_leaf_module(self, module: nn.Module, qualified_name: str) -> bool:
        return False


class OnnxGraph:
    """Traces once; `serialize` then writes the module's weights as they are at that moment.

    The module takes a dict of tensors and returns one, whose keys name the graph's inputs and outputs.
    """

    def __init__(
        self, module: nn.Module, examples: Mapping[str, Tensor], constants: Mapping[str, Any] | None = None
    ) -> None:
        """`examples` give the inputs' shapes. `constants` become outputs that are stored, not computed."""
        self._module = module
        self._examples = examples
        self._weight_names: set[str] = set()
        self._model = helper.make_model(
            helper.make_graph([], "policy", [], []),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="trainer",
        )
        graph = self._model.graph
        graph.input.extend(_batched(name, example) for name, example in examples.items())
        with torch.no_grad():
            self._translate(_Tracer().trace(module))
        for name, value in (constants or {}).items():
            # Barracuda finds a constant only as an initializer that bears the output's own name.
            stored = np.array(value, np.float32)
            graph.initializer.append(numpy_helper.from_array(stored, name))
            graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, stored.shape))

    def serialize(self) -> bytes:
        model = onnx.ModelProto()
        model.CopyFrom(self._model)
        for name in sorted(self._weight_names):
            weights = operator.attrgetter(name)(self._module).detach().cpu().numpy()
            model.graph.initializer.append(numpy_helper.from_array(weights, name))
        return model.SerializeToString()

    def add(self, operation: str, *inputs: Any, **attributes: Any) -> str:
        """Appends a node, and returns the name of its output. Inputs are names, or numbers to store."""
        graph = self._model.graph
        output = f"{operation}_{len(graph.node)}"
        names = [value if isinstance(value, str) else self._store(value) for value in inputs]
        graph.node.append(helper.make_node(operation, names, [output], name=output, **attributes))
        return output

    def shape_of(self, name: str) -> torch.Size:
        return self._shapes[name]

    def _store(self, value: Any) -> str:
        name = f"constant_{len(self._model.graph.initializer)}"
        array = value if isinstance(value, np.ndarray) else np.array([value], np.float32)
        self._model.graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def _translate(self, traced: fx.Graph) -> None:
        outputs: dict[str, fx.Node] = traced.output_node().args[0]  # type: ignore[assignment]
        needed = set(outputs.values())
        for node in reversed(traced.nodes):
            if node in needed:
                needed.update(node.all_input_nodes)
        interpreter = fx.Interpreter(self._module, garbage_collect_values=False, graph=traced)
        interpreter.run(self._examples)

        names: dict[fx.Node, str] = {}
        self._shapes: dict[str, torch.Size] = {}
        for node in traced.nodes:
            if node not in needed or node.op == "placeholder":
                continue
            if node.op == "get_attr":
                names[node] = str(node.target)
                self._weight_names.add(names[node])
            elif node.all_input_nodes[0].op == "placeholder":
                names[node] = str(node.args[1])
            else:
                arguments: Any = fx.map_arg(node.args, names.__getitem__)
                keywords: Any = fx.map_arg(node.kwargs, names.__getitem__)
                names[node] = _TRANSLATIONS[node.target](self, *arguments, **keywords)
            self._shapes[names[node]] = interpreter.env[node].shape
        for name, node in outputs.items():
            self._rename(names[node], name)
            self._model.graph.output.append(_batched(name, interpreter.env[node]))

    def _rename(self, old: str, new: str) -> None:
        for node in self._model.graph.node:
            for names in (node.input, node.output):
                names[:] = [new if name == old else name for name in names]


def _batched(name: str, example: Tensor) -> onnx.ValueInfoProto:
    element = helper.np_dtype_to_tensor_dtype(example.numpy().dtype)
    return helper.make_tensor_value_info(name, element, [_BATCH_AXIS, *example.shape[1:]])


def _direct(operation: str) -> Callable[..., str]:
    return lambda graph, *inputs: graph.add(operation, *inputs)


def _columns(graph: OnnxGraph, values: str, index: tuple[slice, slice]) -> str:
    return graph.add("Slice", values, axes=[1], starts=[index[1].start], ends=[index[1].stop])


def _gather_one_column(graph: OnnxGraph, values: str, axis: int, chosen: str) -> str:
    # Opset 9 has no GatherElements.
    positions = np.arange(graph.shape_of(values)[axis], dtype=np.int64)
    one_hot = graph.add("Cast", graph.add("Equal", chosen, positions), to=TensorProto.FLOAT)
    return graph.add("ReduceSum", graph.add("Mul", values, one_hot), axes=[axis], keepdims=1)


_TRANSLATIONS: dict[Any, Callable[..., str]] = {
    operator.add: _direct("Add"),
    operator.sub: _direct("Sub"),
    operator.mul: _direct("Mul"),
    operator.truediv: _direct("Div"),
    operator.getitem: _columns,
    torch.exp: _direct("Exp"),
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
