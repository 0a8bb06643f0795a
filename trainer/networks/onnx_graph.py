"""Translates a traced forward pass to ONNX opset 9, which every Unity runtime reads.

torch's own exporter cannot write an opset that old.
"""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, fx, nn
from torch.nn import functional

from trainer.networks.onnx_operators import Untranslatable, translate

OPSET = 9
IR_VERSION = 6
_BATCH_AXIS = "batch"


class _Tracer(fx.Tracer):
    proxy_buffer_attributes = True

    def __init__(self, examples: Mapping[str, Tensor]) -> None:
        super().__init__()
        self._examples = examples

    def call_module(self, m: nn.Module, forward: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Into every module, even one made on the way, such as a slice of a Sequential."""
        return forward(*args, **kwargs)

    def to_bool(self, obj: fx.Proxy) -> bool:
        """A question about shapes always has the same answer."""
        interpreter = fx.Interpreter(self.root, garbage_collect_values=False, graph=self.graph)
        interpreter.run(self._examples)
        if isinstance(answer := interpreter.env[obj.node], Tensor):
            raise Untranslatable("an 'if' or a loop that depends on a tensor's values")
        return bool(answer)


class OnnxGraph:
    """Traces once; `serialize` then writes the module's weights as they are at that moment.

    The module takes a dict of tensors and returns one, whose keys name the graph's inputs and outputs.
    """

    def __init__(
        self,
        module: nn.Module,
        examples: Mapping[str, Tensor],
        constants: Mapping[str, Any] | None = None,
        metadata: dict[str, str] | None = None,
    ) -> None:
        """`examples` give the inputs' shapes. `constants` become outputs that are stored, not computed."""
        self._module = module
        self._examples = examples
        self.multiplications = 0  # for one agent, in its layers
        self.output_shape = torch.Size()  # of the operation being translated
        self._weight_names: set[str] = set()
        self._model = helper.make_model(
            helper.make_graph([], "policy", [], []),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="trainer",
        )
        helper.set_model_props(self._model, metadata or {})
        graph = self._model.graph
        graph.input.extend(_batched(name, example) for name, example in examples.items())
        with torch.no_grad():
            self._translate(_Tracer(examples).trace(module))
        for name, value in (constants or {}).items():
            # Barracuda finds a constant only as an initializer that bears the output's own name.
            stored = np.array(value, np.float32)
            graph.initializer.append(numpy_helper.from_array(stored, name))
            graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, stored.shape))

    def serialize(self, weights: Mapping[str, Tensor] | None = None) -> bytes:
        model = onnx.ModelProto()
        model.CopyFrom(self._model)
        for name in sorted(self._weight_names):
            tensor = weights[name] if weights else operator.attrgetter(name)(self._module)
            model.graph.initializer.append(numpy_helper.from_array(tensor.detach().cpu().numpy(), name))
        return model.SerializeToString()

    def weights_in(self, serialized: bytes) -> dict[str, Tensor]:
        """What `serialize` needs to write it again."""
        stored = onnx.load_from_string(serialized).graph.initializer
        return {
            t.name: torch.tensor(numpy_helper.to_array(t)) for t in stored if t.name in self._weight_names
        }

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

        names: dict[fx.Node, Any] = {}  # a size stands for itself
        self._shapes: dict[str, torch.Size] = {}
        for node in traced.nodes:
            if node not in needed or node.op == "placeholder":
                continue
            value = interpreter.env[node]
            if isinstance(value, (int, float, torch.Size, torch.dtype, torch.device)):
                names[node] = value
                continue
            self.output_shape = getattr(value, "shape", torch.Size())
            if node.op == "get_attr":
                names[node] = str(node.target)
                self._weight_names.add(names[node])
            elif node.all_input_nodes[0].op == "placeholder":
                names[node] = str(node.args[1])
            else:
                arguments: Any = fx.map_arg(node.args, names.__getitem__)
                keywords: Any = fx.map_arg(node.kwargs, names.__getitem__)
                names[node] = translate(self, node.target, arguments, keywords)
            self._shapes[names[node]] = self.output_shape
            if node.target in (functional.linear, torch.conv2d):
                self.multiplications += self.output_shape.numel() * self._shapes[arguments[1]][1:].numel()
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
