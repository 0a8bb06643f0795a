"""The two graphs made from an actor: the model that Unity runs, and the one that acts in training."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from trainer.networks.actions import ActionDistribution, scaled_for_game
from trainer.networks.actor_critic import Actor
from trainer.networks.encoder import joined
from trainer.networks.onnx_graph import OnnxGraph

_UNITY_MODEL_VERSION = 3


class _ActorGraph(nn.Module):
    def __init__(self, actor: Actor) -> None:
        super().__init__()
        self.actor = actor

    def examples(self) -> dict[str, Tensor]:
        spec = self.actor.spec
        examples = {
            f"obs_{i}": torch.zeros(1, *sensor.shape) for i, sensor in enumerate(spec.observation_specs)
        }
        if spec.action_spec.discrete_branches:
            examples["action_masks"] = torch.ones(1, sum(spec.action_spec.discrete_branches))
        return examples

    def distribution(self, inputs: Mapping[str, Tensor]) -> ActionDistribution:
        spec = self.actor.spec
        observations = [inputs[f"obs_{index}"] for index in range(len(spec.observation_specs))]
        return self.actor(
            observations, inputs["action_masks"] if spec.action_spec.discrete_branches else None
        )


class _UnityGraph(_ActorGraph):
    def forward(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        distribution = self.distribution(inputs)
        outputs = {}
        if gaussian := distribution.gaussian:
            outputs["continuous_actions"] = scaled_for_game(gaussian.sample(torch.randn_like(gaussian.mean)))
            outputs["deterministic_continuous_actions"] = scaled_for_game(gaussian.mean)
        if branches := distribution.branches:
            samples = [torch.multinomial(torch.softmax(logits, 1), 1) for logits in branches.logits]
            outputs["discrete_actions"] = joined(samples)
            outputs["deterministic_discrete_actions"] = branches.most_likely()
        return outputs


class _ActingGraph(_ActorGraph):
    """Takes its noise as input, so that a seed decides the run, and also returns what learning needs."""

    def forward(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        distribution = self.distribution(inputs)
        outputs: dict[str, Any] = {}
        if gaussian := distribution.gaussian:
            outputs["continuous"] = gaussian.sample(inputs["normal_noise"])
            outputs["scaled_continuous"] = scaled_for_game(outputs["continuous"])
        if branches := distribution.branches:
            outputs["discrete"] = branches.sample(inputs["gumbel_noise"])
        outputs["log_probs"] = distribution.log_probs(outputs.get("continuous"), outputs.get("discrete"))  # type: ignore[arg-type]
        return outputs


def unity_graph(actor: Actor) -> OnnxGraph:
    actions = actor.spec.action_spec
    constants: dict[str, Any] = {"version_number": [_UNITY_MODEL_VERSION], "memory_size": [0]}
    if actions.continuous_size:
        constants["continuous_action_output_shape"] = [actions.continuous_size]
    if actions.discrete_branches:
        constants["discrete_action_output_shape"] = [actions.discrete_branches]
    module = _UnityGraph(actor)
    return OnnxGraph(module, module.examples(), constants)


def acting_graph(actor: Actor) -> OnnxGraph:
    actions = actor.spec.action_spec
    module = _ActingGraph(actor)
    noise_sizes = {"normal_noise": actions.continuous_size, "gumbel_noise": sum(actions.discrete_branches)}
    noises = {name: torch.zeros(1, size) for name, size in noise_sizes.items() if size}
    return OnnxGraph(module, module.examples() | noises)
