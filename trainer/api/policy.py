"""`trainer.load`, and the policy that it returns."""

import functools
import os
import secrets
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mlagents_envs.base_env import ActionTuple, DecisionSteps, TerminalSteps

from communicator.bridges.translator import Translator
from communicator.game import Actions, Array
from trainer.api import arguments
from trainer.errors import TrainerError
from trainer.storage.folder import RunFolder
from trainer.text import quoted
from trainer.tools.players import ModelPlayer, UnityModel, interface_of
from trainer.tools.runs import checkpoints_of, find_run


class Policy:
    """A trained behavior. It keeps each agent's memory and stack of frames, so reset it between episodes."""

    def __init__(self, model: UnityModel) -> None:
        self.model = model
        self._translator = Translator(interface_of(model))
        self._player = functools.cache(functools.partial(ModelPlayer, model))
        self._memories: dict[Hashable, Array] = {}
        self._agents: set[Hashable] = set()

    def act(
        self, observation: Any, *, mask: Any = None, agent: Hashable = 0, deterministic: bool = False
    ) -> Any:
        """From one agent's observation to its action, both in the game's own spaces.

        `mask` is true for each discrete choice that is allowed. An observation's "action_mask" counts too.
        """
        is_by_sensor = isinstance(observation, Sequence) and len(observation) == len(self.model.sensor_shapes)
        if is_by_sensor and not self.model.interface:
            by_name = {f"obs_{index}": values for index, values in enumerate(observation)}
            observation = by_name if len(by_name) > 1 else observation[0]
        self._agents.add(agent)
        with arguments.one_kind_of_error():
            seen = [values[None] for values in self._translator.observe(agent, observation)]
            allowed = self._translator.allowed(observation, mask)[None]
        return self._translator.for_game(self._choose([agent], seen, allowed, deterministic))[0]

    def act_on(
        self, decisions: DecisionSteps, endings: TerminalSteps, *, deterministic: bool = False
    ) -> ActionTuple:
        """For a BaseEnv: from what `get_steps` returns to what `set_actions` takes."""
        for agent in endings.agent_id.tolist():
            self.reset(agent)
        model, count = self.model, len(decisions)
        if not count:
            return ActionTuple(np.zeros((0, model.continuous_size)), np.zeros((0, len(model.branches))))
        if (shapes := [values.shape[1:] for values in decisions.obs]) != model.sensor_shapes:
            raise TrainerError(
                f"{model.name} has the sensors {model.sensor_shapes}, and these steps have {shapes}. Give it "
                "the steps of the behavior that it was trained on."
            )
        masks = decisions.action_mask
        allowed = np.hstack(masks) == 0 if masks else np.ones((count, sum(model.branches)), np.bool_)
        seen = [values.astype(np.float32, copy=False) for values in decisions.obs]
        self._agents.update(agents := decisions.agent_id.tolist())
        return ActionTuple(*self._choose(agents, seen, allowed, deterministic))

    def reset(self, agent: Hashable = None) -> None:
        """Begins a new episode for one agent, or for all."""
        for one in list(self._agents) if agent is None else [agent]:
            self._agents.discard(one)
            self._memories.pop(one, None)
            self._translator.forget(one)

    def _choose(
        self, agents: Sequence[Hashable], seen: list[Array], allowed: Array, deterministic: bool
    ) -> Actions:
        blank = np.zeros(self.model.memory_size, np.float32)
        memories = np.array([self._memories.get(agent, blank) for agent in agents])
        actions, next_memories = self._player(deterministic).choose(seen, allowed, memories)
        if next_memories is not None:
            self._memories.update(zip(agents, next_memories, strict=True))
        return actions


def load(
    path: arguments.PathLike,
    behavior: str | None = None,
    *,
    checkpoint: int | str | None = None,
    seed: int | None = None,
) -> Policy:
    """`path` is a run's folder or id, a checkpoint or an .onnx model. Loading runs no code from it.

    A run with several behaviors needs `behavior`. `checkpoint` is a kept step; by default it is the last.
    """
    file, seed = Path(path).expanduser(), secrets.randbelow(2**31) if seed is None else seed
    if file.suffix.lower() in (".onnx", ".pt") and not file.exists():
        raise TrainerError(f"There is no file at {file}. Check the path.")
    if file.suffix.lower() == ".onnx":
        return Policy(UnityModel(file.read_bytes(), str(file), seed))
    from trainer.tools.export import model_of  # late, since a model alone needs no torch

    if not file.is_file():
        file = _checkpoint_in(find_run(os.fspath(path), "results"), behavior, checkpoint)
    return Policy(UnityModel(model_of(file).content, str(file), seed))


def _checkpoint_in(run: RunFolder, behavior: str | None, checkpoint: int | str | None) -> Path:
    choice = checkpoints_of(run, None if checkpoint is None else str(checkpoint), arguments.warn)
    name = next(iter(choice)) if behavior is None and len(choice) == 1 else behavior
    if name not in choice:
        raise TrainerError(f"{run.path} has the behaviors {quoted(choice)}. Give one of them as 'behavior'.")
    return choice[name].path
