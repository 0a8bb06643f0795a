"""A user's own module, in place of the built-in encoders of all sensors."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from communicator import user_code
from communicator.errors import GameError
from trainer.config.fields import code_name
from trainer.errors import TrainerError
from trainer.networks.onnx_graph import OnnxGraph
from trainer.networks.onnx_operators import Untranslatable
from trainer.onnx_runtime import open_session

_AGENTS_TRIED = 3
_CONTRACT = (
    "It is made from a list of the sensors' shapes, takes a list of tensors [agents, *shape], and returns "
    "one tensor [agents, features]."
)


class OwnEncoder(nn.Module):
    def __init__(self, code: str | Callable[..., nn.Module], shapes: list[tuple[int, ...]]) -> None:
        super().__init__()
        self._name = code_name(code)
        random = torch.Generator().manual_seed(0)
        self._examples = [torch.rand(_AGENTS_TRIED, *shape, generator=random) for shape in shapes]
        with self._blamed("failed", _CONTRACT), torch.no_grad():
            # Dropout and batch statistics would make it act one way and learn another.
            self.module = (user_code.find(code) if isinstance(code, str) else code)(shapes).eval()
            features = self([values.clone() for values in self._examples])
            if features.ndim != 2 or len(features) != _AGENTS_TRIED:
                raise ValueError(f"for {_AGENTS_TRIED} agents it returned the shape {list(features.shape)}")
        self.size: int = features.shape[1]

    def forward(self, observations: Sequence[Tensor]) -> Tensor:
        return self.module(list(observations))

    def require_exportable(self) -> None:
        """Agents act through the exported graph, so it has to be right from the first step."""
        inputs = {f"obs_{index}": values for index, values in enumerate(self._examples)}
        advice = "Write that part with other operations: docs/extending.md lists them."
        with self._blamed("cannot be exported", advice), torch.no_grad():
            graph = OnnxGraph(
                _ByName(self, len(inputs)), {name: values[:1].clone() for name, values in inputs.items()}
            )
            arrays = {name: values.numpy() for name, values in inputs.items()}
            (exported,) = open_session(graph.serialize()).run(None, arrays)
            expected = self(self._examples).numpy()
            if exported.shape != expected.shape or not np.allclose(exported, expected, rtol=1e-2, atol=1e-3):
                raise ValueError("its ONNX gives other results, as when agents are not on the first axis")

    @contextlib.contextmanager
    def _blamed(self, symptom: str, advice: str) -> Iterator[None]:
        try:
            yield
        except GameError:
            raise
        except Untranslatable as error:
            raise TrainerError(
                f"The encoder {self._name} uses {error}, for which the ONNX that every Unity runtime reads "
                f"has no operator here. {advice}"
            ) from error
        except Exception as error:
            cause = user_code.describe_error(error)
            raise TrainerError(f"The encoder {self._name} {symptom}: {cause}\n{advice}") from error


class _ByName(nn.Module):
    def __init__(self, encoder: OwnEncoder, sensor_count: int) -> None:
        super().__init__()
        self.encoder, self._sensor_count = encoder, sensor_count

    def forward(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        # An output must come from an operation, even if the encoder does nothing.
        return {"features": self.encoder([inputs[f"obs_{i}"] for i in range(self._sensor_count)]) + 0.0}
