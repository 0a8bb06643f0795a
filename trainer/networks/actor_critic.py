"""The two networks of a behavior."""

from collections.abc import Sequence

from mlagents_envs.base_env import BehaviorSpec
from torch import Tensor, nn

from trainer.config.behavior import NetworkSettings
from trainer.networks.actions import ActionDistribution, ActionHead
from trainer.networks.dense import Dense
from trainer.networks.encoder import Encoder
from trainer.networks.normalizer import SensorScaling


def _sensor_sizes(spec: BehaviorSpec) -> list[int]:
    return [sensor.shape[0] for sensor in spec.observation_specs]


class Actor(nn.Module):
    """Has the shapes and activations of mlagents-learn's actor."""

    def __init__(self, spec: BehaviorSpec, settings: NetworkSettings) -> None:
        super().__init__()
        self.spec = spec
        self.scaling = SensorScaling(_sensor_sizes(spec), settings.normalize)
        self.encoder = Encoder(_sensor_sizes(spec), settings)
        self.head = ActionHead(self.encoder.size, spec.action_spec)

    def forward(self, observations: Sequence[Tensor], allowed: Tensor) -> ActionDistribution:
        return self.head(self.encoder(self.scaling(observations)), allowed)


class Critic(nn.Module):
    """Estimates the discounted reward to come, from observations that the actor has scaled."""

    def __init__(self, spec: BehaviorSpec, settings: NetworkSettings, shared: Encoder | None = None) -> None:
        super().__init__()
        self.encoder = shared or Encoder(_sensor_sizes(spec), settings)
        self.head = Dense(self.encoder.size, 1)
        nn.init.xavier_uniform_(self.head.weight)

    def forward(self, scaled: Sequence[Tensor]) -> Tensor:
        """[agents, 1]"""
        return self.head(self.encoder(scaled))
