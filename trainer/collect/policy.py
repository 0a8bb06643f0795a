"""Acts through the graph that the learner exports, which keeps torch out of the games' process."""

import copy
from typing import Any, NamedTuple, Protocol

import numpy as np
from mlagents_envs.base_env import BehaviorSpec

from communicator.game import Actions, Array, Steps
from trainer.experience.pictures import as_floats
from trainer.experience.rollout import Choices
from trainer.onnx_runtime import open_session


class Player(Protocol):
    """Chooses actions. Only a `Policy` can also learn, and says what it chose."""

    @property
    def memory_size(self) -> int: ...

    def act(self, steps: Steps, memories: Array) -> tuple[Actions, Choices | None, Array | None]: ...


class Opened(NamedTuple):
    """A graph that is ready to run. Opening one takes milliseconds, and adopting it none."""

    graph: bytes
    session: Any

    @classmethod
    def of(cls, graph: bytes) -> "Opened":
        return cls(graph, open_session(graph))


class Policy:
    def __init__(
        self, spec: BehaviorSpec, graph: bytes, random: np.random.Generator, deterministic: bool
    ) -> None:
        self._observation_names = [f"obs_{index}" for index in range(len(spec.observation_specs))]
        self._continuous_size = spec.action_spec.continuous_size
        self._choice_count = sum(spec.action_spec.discrete_branches)
        self._random = random
        self._noise_scale = 0.0 if deterministic else 1.0
        self.load(graph)
        shapes = {value.name: value.shape for value in self._session.get_inputs()}
        self.memory_size: int = shapes["recurrent_in"][-1] if "recurrent_in" in shapes else 0

    def load(self, graph: bytes) -> None:
        self.adopt(Opened.of(graph))

    def adopt(self, opened: Opened) -> None:
        self.graph, self._session = opened
        self._output_names = [output.name for output in self._session.get_outputs()]

    def twin(self) -> "Policy":
        """Acts alike until either loads another graph."""
        return copy.copy(self)

    def act(self, steps: Steps, memories: Array) -> tuple[Actions, Choices, Array | None]:
        """One row for each record, endings included. The last result is the next memories, if it has any."""
        count = len(steps.agent_ids)
        inputs = dict(zip(self._observation_names, map(as_floats, steps.observations), strict=True))
        if memories.size:
            inputs["recurrent_in"] = memories[:, None]
        if self._continuous_size:
            noise = self._random.normal(0, self._noise_scale, (count, self._continuous_size))
            inputs["normal_noise"] = noise.astype(np.float32)
        if self._choice_count:
            noise = self._random.gumbel(0, self._noise_scale, (count, self._choice_count))
            inputs["gumbel_noise"] = noise.astype(np.float32)
            inputs["action_masks"] = steps.allowed_actions.astype(np.float32)
        outputs = dict(zip(self._output_names, self._session.run(self._output_names, inputs), strict=True))
        log_probs = outputs["log_probs"]
        absent = log_probs[:, :0]
        discrete = outputs["discrete"] if self._choice_count else absent.astype(np.int64)
        actions = Actions(outputs.get("scaled_continuous", absent), discrete)
        choices = Choices(outputs.get("continuous", absent), discrete, log_probs)
        return actions, choices, outputs["recurrent_out"][:, 0] if memories.size else None
