"""The two graphs made from an actor: the model that Unity runs, and the one that acts in training."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from trainer.config.sensors import BARRACUDA_KEY, ENTITIES, INTERFACE_KEY
from trainer.networks.actions import ActionDistribution
from trainer.networks.actor import Actor
from trainer.networks.dense import joined
from trainer.networks.onnx_graph import OnnxGraph

_UNITY_MODEL_VERSION = 3


class _ActorGraph(nn.Module):
    def __init__(self, actor: Actor) -> None:
        super().__init__()
        self.actor = actor
        self.memory_size = actor.encoder.memory.state_size if actor.encoder.memory else 0

    def examples(self) -> dict[str, Tensor]:
        spec = self.actor.spec
        examples = {
            f"obs_{i}": torch.zeros(1, *sensor.shape) for i, sensor in enumerate(spec.observation_specs)
        }
        if spec.action_spec.discrete_branches:
            examples["action_masks"] = torch.ones(1, sum(spec.action_spec.discrete_branches))
        if self.memory_size:
            examples["recurrent_in"] = torch.zeros(1, 1, self.memory_size)
        return examples

    def observation(self, values: Tensor, shape: tuple[int, ...]) -> Tensor:
        return values

    def decide(self, inputs: Mapping[str, Tensor]) -> tuple[ActionDistribution, dict[str, Any]]:
        """The distribution, and the outputs that the memory adds."""
        sensors, actions = self.actor.spec
        distribution, states = self.actor(
            [self.observation(inputs[f"obs_{index}"], sensor.shape) for index, sensor in enumerate(sensors)],
            inputs["action_masks"] if actions.discrete_branches else None,
            inputs["recurrent_in"].reshape(-1, self.memory_size) if self.memory_size else None,
        )
        return distribution, {} if states is None else {
            "recurrent_out": states.reshape(-1, 1, self.memory_size)
        }


class _UnityGraph(_ActorGraph):
    def __init__(self, actor: Actor, for_barracuda: bool) -> None:
        super().__init__(actor)
        self._for_barracuda = for_barracuda

    def observation(self, values: Tensor, shape: tuple[int, ...]) -> Tensor:
        """Packages 2.x write a buffer sensor flat into storage that has its two axes swapped."""
        is_swapped = self._for_barracuda and len(shape) == ENTITIES
        return values.permute(0, 2, 1).reshape(-1, *shape) if is_swapped else values

    def forward(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        distribution, outputs = self.decide(inputs)
        if gaussian := distribution.gaussian:
            outputs["continuous_actions"] = gaussian.for_game(
                gaussian.sample(torch.randn_like(gaussian.mean))
            )
            outputs["deterministic_continuous_actions"] = gaussian.for_game(gaussian.mean)
        if branches := distribution.branches:
            samples = [torch.multinomial(torch.softmax(logits, 1), 1) for logits in branches.logits]
            outputs["discrete_actions"] = joined(samples)
            outputs["deterministic_discrete_actions"] = branches.most_likely()
        return outputs


class _ActingGraph(_ActorGraph):
    """Takes its noise as input, so that a seed decides the run, and also returns what learning needs."""

    def forward(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        distribution, outputs = self.decide(inputs)
        if gaussian := distribution.gaussian:
            outputs["continuous"] = gaussian.sample(inputs["normal_noise"])
            outputs["scaled_continuous"] = gaussian.for_game(outputs["continuous"])
        if branches := distribution.branches:
            outputs["discrete"] = branches.sample(inputs["gumbel_noise"])
        outputs["log_probs"] = distribution.log_probs(outputs.get("continuous"), outputs.get("discrete"))  # type: ignore[arg-type]
        return outputs


def unity_graph(actor: Actor, for_barracuda: bool = False, interface: str = "") -> OnnxGraph:
    actions = actor.spec.action_spec
    module = _UnityGraph(actor, for_barracuda)
    constants: dict[str, Any] = {
        "version_number": [_UNITY_MODEL_VERSION],
        "memory_size": [module.memory_size],
    }
    if actions.continuous_size:
        constants["continuous_action_output_shape"] = [actions.continuous_size]
    if actions.discrete_branches:
        constants["discrete_action_output_shape"] = [actions.discrete_branches]
    metadata = {INTERFACE_KEY: interface} if interface else {}
    if for_barracuda and any(len(sensor.shape) == ENTITIES for sensor in actor.spec.observation_specs):
        metadata[BARRACUDA_KEY] = "yes"
    return OnnxGraph(module, module.examples(), constants, metadata)


def acting_graph(actor: Actor) -> OnnxGraph:
    actions = actor.spec.action_spec
    module = _ActingGraph(actor)
    noise_sizes = {"normal_noise": actions.continuous_size, "gumbel_noise": sum(actions.discrete_branches)}
    noises = {name: torch.zeros(1, size) for name, size in noise_sizes.items() if size}
    return OnnxGraph(module, module.examples() | noises)
