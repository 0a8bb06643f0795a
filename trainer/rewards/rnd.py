"""Rewards rare observations, on which a network has yet to copy a random one (Burda et al. 2018)."""

from mlagents_envs.base_env import BehaviorSpec
from torch import Tensor

from trainer.config.behavior import RNDSettings
from trainer.rewards.model import Body, RewardModel, Sample


class RND(RewardModel):
    def __init__(self, spec: BehaviorSpec, settings: RNDSettings) -> None:
        super().__init__(spec, settings.network_settings)
        self.original = Body(spec, settings.network_settings).requires_grad_(False)
        self.copy = Body(spec, settings.network_settings)

    def rewards(self, sample: Sample) -> Tensor:
        return (self.copy(sample.before) - self.original(sample.before)).square().sum(1)

    def loss(self, sample: Sample) -> tuple[Tensor, dict[str, Tensor]]:
        loss = self.rewards(sample).mean()
        return loss, {"Losses/RND Loss": loss}
