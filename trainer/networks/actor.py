"""The network that chooses actions."""

from collections.abc import Sequence

from mlagents_envs.base_env import BehaviorSpec
from torch import Tensor, nn

from trainer.config.behavior import NetworkSettings
from trainer.networks.actions import ActionDistribution, ActionHead
from trainer.networks.encoder import Encoder
from trainer.networks.normalizer import SensorScaling
from trainer.networks.senses import Senses


class Actor(nn.Module):
    """Has the shapes and activations of mlagents-learn's actor. Algorithms call its parts one by one."""

    def __init__(self, spec: BehaviorSpec, settings: NetworkSettings, squashed: bool = False) -> None:
        super().__init__()
        self.spec = spec
        self.scaling = SensorScaling([sensor.shape for sensor in spec.observation_specs], settings.normalize)
        self.senses = Senses(spec, settings, is_rough=True)
        # PPO compares probabilities, and a narrow Gaussian's would magnify any rounding of its mean.
        is_rough = squashed or not spec.action_spec.continuous_size
        self.encoder = Encoder(self.senses.size, settings, self.senses.goal_size, is_rough=is_rough)
        self.head = ActionHead(self.encoder.size, spec.action_spec, squashed)

    def forward(
        self, observations: Sequence[Tensor], allowed: Tensor | None, states: Tensor | None = None
    ) -> tuple[ActionDistribution, Tensor | None]:
        """One decision for each agent. Also returns the next states of its memory, if it has one."""
        hidden = self.encoder.before_memory(self.senses(self.scaling(observations)))
        if self.encoder.memory and states is not None:
            hidden, states = self.encoder.memory.step(hidden, states)
        return self.head(hidden, allowed), states
