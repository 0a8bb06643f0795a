"""Ways to act without learning: by a model as Unity would run it, or at random."""

from collections.abc import Sequence

import numpy as np
from mlagents_envs.base_env import ActionSpec, BehaviorSpec

from communicator.bridges.interface import Interface
from communicator.game import Actions, Array, Steps
from trainer.config.sensors import BARRACUDA_KEY, ENTITIES, INTERFACE_KEY
from trainer.errors import TrainerError
from trainer.experience.pictures import as_floats
from trainer.experience.spans import Spans
from trainer.onnx_runtime import open_session


class UnityModel:
    """An .onnx file, and what its inputs and outputs say of the behavior that it is for."""

    def __init__(self, content: bytes, name: str, seed: int = 0) -> None:
        self.name = name
        try:
            self.session = open_session(content, seed)
        except Exception as error:  # onnxruntime's errors have no common class
            raise TrainerError(
                f"{name} is not an ONNX model that can be run ({str(error)[-120:].strip()}). If it is kept "
                "in Git LFS, run 'git lfs pull'."
            ) from error
        inputs = {value.name: value.shape[1:] for value in self.session.get_inputs()}
        self.outputs = {value.name for value in self.session.get_outputs()}
        names = [f"obs_{index}" for index in range(sum(name.startswith("obs_") for name in inputs))]
        wanted = ["version_number", "continuous_action_output_shape", "discrete_action_output_shape"]
        constants = {}
        if names and set(names) <= inputs.keys() and (present := [n for n in wanted if n in self.outputs]):
            zeros = {name: np.ones((1, *shape), np.float32) for name, shape in inputs.items()}
            values = self.session.run(present, zeros)
            constants = {
                n: value.astype(int).ravel().tolist() for n, value in zip(present, values, strict=True)
            }
        if constants.get("version_number") != [3]:
            raise TrainerError(
                f"{name} is not in version 3 of the ML-Agents model format, which packages from 2.0 on use. "
                "Export it again with a current trainer."
            )
        metadata = self.session.get_modelmeta().custom_metadata_map
        self.interface: str = metadata.get(INTERFACE_KEY, "")
        self.is_for_barracuda = BARRACUDA_KEY in metadata  # if not, it may be from another trainer
        self.sensor_shapes = [tuple(inputs[name]) for name in names]
        self.continuous_size: int = sum(constants.get("continuous_action_output_shape", ()))
        self.branches: tuple[int, ...] = tuple(constants.get("discrete_action_output_shape", ()))
        self.memory_size: int = inputs["recurrent_in"][-1] if "recurrent_in" in inputs else 0

    def require_fit(self, behavior: str, spec: BehaviorSpec) -> None:
        own = [list(map(list, self.sensor_shapes)), self.continuous_size, list(self.branches)]
        actions = spec.action_spec
        real = [[list(s.shape) for s in spec.observation_specs], actions[0], list(actions[1])]
        pairs = zip(("sensors", "continuous actions", "discrete branches"), own, real, strict=True)
        if changes := [
            f"{what} {first} in it, {second} in the game" for what, first, second in pairs if first != second
        ]:
            raise TrainerError(
                f"{self.name} does not fit behavior '{behavior}': {'; '.join(changes)}. Give --env the game "
                "that it was trained on."
            )


def interface_of(model: UnityModel) -> Interface:
    if not model.interface:
        return Interface.of_unity(model.sensor_shapes, ActionSpec(model.continuous_size, model.branches))
    try:
        return Interface.model_validate_json(model.interface)
    except ValueError as error:
        raise TrainerError(f"{model.name} is damaged, or from a newer release. Export it again.") from error


class ModelPlayer:
    def __init__(self, model: UnityModel, deterministic: bool, is_for_barracuda: bool = False) -> None:
        self.memory_size = model.memory_size
        self._model, self._is_for_barracuda = model, is_for_barracuda or model.is_for_barracuda
        kinds = {"continuous": model.continuous_size, "discrete": len(model.branches)}
        prefix = "deterministic_" if deterministic else ""
        self._names = {kind: f"{prefix}{kind}_actions" for kind, size in kinds.items() if size}
        if not set(self._names.values()) <= model.outputs:
            raise TrainerError(f"{model.name} has no deterministic outputs. Leave out --deterministic.")
        self._names |= {"memories": "recurrent_out"} if model.memory_size else {}

    def act(self, steps: Steps, memories: Array) -> tuple[Actions, None, Array | None]:
        actions, next_memories = self.choose(steps.observations, steps.allowed_actions, memories)
        return actions, None, next_memories

    def choose(
        self, observations: Sequence[Array], allowed: Array, memories: Array
    ) -> tuple[Actions, Array | None]:
        inputs = {f"obs_{i}": self._as_unity_writes(values) for i, values in enumerate(observations)}
        if self._model.branches:
            inputs["action_masks"] = allowed.astype(np.float32)
        if self.memory_size:
            inputs["recurrent_in"] = memories[:, None]
        values = self._model.session.run(list(self._names.values()), inputs)
        outputs, absent = dict(zip(self._names, values, strict=True)), np.zeros((len(allowed), 0))
        actions = Actions(outputs.get("continuous", absent), outputs.get("discrete", absent).astype(np.int64))
        return actions, outputs["memories"][:, 0] if self.memory_size else None

    def _as_unity_writes(self, values: Array) -> Array:
        if self._is_for_barracuda and values.ndim == 1 + ENTITIES:
            return values.reshape(len(values), *values.shape[:0:-1]).transpose(0, 2, 1)
        return as_floats(values)


class RandomPlayer:
    memory_size = 0

    def __init__(self, random: np.random.Generator) -> None:
        self._random = random

    def act(self, steps: Steps, memories: Array) -> tuple[Actions, None, None]:
        count, (size, branches) = len(steps.kinds), steps.spec.action_spec
        tickets = self._random.random(steps.allowed_actions.shape) + steps.allowed_actions
        discrete = np.zeros((count, len(branches)), np.int64)
        for branch, (start, length) in enumerate(
            zip(*Spans.of_lengths(np.array(branches, int)), strict=True)
        ):
            discrete[:, branch] = tickets[:, start : start + length].argmax(1)
        return Actions(self._random.uniform(-1, 1, (count, size)).astype(np.float32), discrete), None, None
