"""A stand-in for a GPU. It computes on the CPU, but refuses what CUDA or MPS would refuse."""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("meta")
_READS = {"item", "tolist", "__bool__", "__int__", "__float__", "nonzero", "unique"}
_MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type"}


def is_placed(tensor):
    return getattr(tensor.untyped_storage(), "is_placed", False)


def _placed(tensor):
    assert tensor.dtype != torch.float64, "MPS has no float64"
    tensor.untyped_storage().is_placed = True
    return tensor


class Accelerator(TorchFunctionMode):
    crossings = 0  # calls that move values between the two, for each of which a GPU would wait

    def __torch_function__(self, function, _types, arguments=(), keywords=None):
        name, keywords = function.__name__, dict(keywords or {})
        if (
            name == "__get__"
            and function.__self__.__name__ in ("device", "is_cpu")
            and is_placed(arguments[0])
        ):
            return DEVICE if function.__self__.__name__ == "device" else False
        if name in ("to", "cpu") and (
            devices := [a for a in arguments if isinstance(a, torch.device)] or name == "cpu"
        ):
            tensor, goes_on = arguments[0], devices == [DEVICE]
            if goes_on != is_placed(tensor) or keywords.get("copy"):
                self.crossings += goes_on != is_placed(tensor)
                return _placed(tensor.clone()) if goes_on else tensor.clone()
            return tensor

        # Indices and single numbers may come from the CPU.
        operands = (arguments[0], arguments[2:]) if name in ("__getitem__", "__setitem__") else arguments
        tensors = [leaf for leaf in tree_leaves((operands, keywords)) if isinstance(leaf, Tensor)]
        goes_on = any(map(is_placed, tensors)) and name not in _MAY_MIX
        if goes_on:
            from_cpu = [t for t in tree_leaves(arguments) if isinstance(t, Tensor) and not is_placed(t)]
            self.crossings += bool(from_cpu) or name in _READS
            assert name != "numpy", "numpy cannot read a GPU's memory"
            assert all(is_placed(t) or not t.dim() for t in tensors), f"{name} got tensors on two devices"
        if keywords.get("device") == DEVICE:
            keywords["device"], goes_on = "cpu", True
        result = function(*arguments, **keywords)
        for leaf in tree_leaves(result) if goes_on else ():
            if isinstance(leaf, Tensor):
                _placed(leaf)
        return result
