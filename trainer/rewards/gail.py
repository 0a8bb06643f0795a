"""Rewards steps that a judge takes for a demonstration's (Ho and Ermon 2016).

With VAIL (Peng et al. 2019) the judge sees through a noisy channel, which keeps it from getting far ahead.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from mlagents_envs.base_env import BehaviorSpec
from torch import Tensor, nn
from torch.nn import functional

from trainer.config.behavior import GAILSettings
from trainer.networks.actions import action_width
from trainer.networks.dense import Dense
from trainer.networks.senses import Percept
from trainer.rewards.model import Body, RewardModel, Sample

# The values of mlagents-learn.
_SLOPE_WEIGHT = 10.0
_CODE_SIZE, _CHANNEL_NATS, _BETA_RATE = 128, 0.5, 5e-4
_MAX_REWARD = 16.0


class _Drawn(NamedTuple):
    experts: Sample
    mixtures: Tensor  # [steps, features]: how far from the policy's step towards the expert's
    noises: Tensor  # [3, steps, code size or 0]: for the policy's steps, the experts' and those between


class GAIL(RewardModel):
    ignores_endings = False
    scales_by_experience = False  # but by the demonstrations
    draw_experts: Callable[[int], Sample]
    beta: Tensor

    def __init__(self, spec: BehaviorSpec, settings: GAILSettings) -> None:
        super().__init__(spec, settings.network_settings)
        self.uses_actions, self._uses_vail = settings.use_actions, settings.use_vail
        self.body = Body(spec, settings.network_settings, action_width(spec.action_spec) * self.uses_actions)
        if self._uses_vail:
            self.code = Dense(self.body.encoder.size, _CODE_SIZE, gain=0.1)
            self.noise_deviation = nn.Parameter(torch.ones(_CODE_SIZE))
            self.register_buffer("beta", torch.zeros(()))
        self.verdict = Dense(_CODE_SIZE if self._uses_vail else self.body.encoder.size, 1, gain=0.28)

    def rewards(self, sample: Sample) -> Tensor:
        """-log(1 - the chance that it is an expert's)"""
        return functional.softplus(self.verdict(self._encode(self._perceive(sample))))[:, 0].clamp(
            max=_MAX_REWARD
        )

    def draw(self, sample: Sample) -> Sample:
        (count, action_size), device = sample.actions.shape, sample.actions.device
        experts = self.draw_experts(count)
        mixtures = torch.rand(count, self.body.senses.size + action_size * self.uses_actions, device="cpu")
        noises = torch.randn(3, count, _CODE_SIZE * self._uses_vail, device="cpu")
        return sample._replace(drawn=_Drawn(experts, mixtures.to(device), noises.to(device)))

    def loss(self, sample: Sample) -> tuple[Tensor, dict[str, Tensor]]:
        experts, mixtures, noises = sample.drawn
        percepts = self._perceive(sample), self._perceive(experts)
        codes = [self._encode(percept) for percept in percepts]
        of_policy, of_experts = map(self._judge_noisily, codes, noises)
        loss = (functional.softplus(of_policy) + functional.softplus(-of_experts)).mean()
        slope_loss = _SLOPE_WEIGHT * self._slope_error(*percepts, mixtures, noises[2])
        figures = {
            "Losses/GAIL Loss": loss,
            "Policy/GAIL Policy Estimate": of_policy.sigmoid().mean(),
            "Policy/GAIL Expert Estimate": of_experts.sigmoid().mean(),
            "Policy/GAIL Grad Mag Loss": slope_loss,
        }
        if self._uses_vail:
            variance = self.noise_deviation.square()
            divergence = torch.cat(codes).square().sum(1).mean() + (variance - variance.log() - 1).sum()
            loss = loss + self.beta.clone() * (divergence - _CHANNEL_NATS)
            self.beta.add_(_BETA_RATE * (divergence.detach() - _CHANNEL_NATS)).clamp_(min=0)
            figures |= {"Losses/GAIL KL Loss": divergence, "Policy/GAIL Beta": self.beta.clone()}
        return loss + slope_loss, figures

    def _perceive(self, sample: Sample) -> Percept:
        features, goal = self.body.senses(sample.before)
        return Percept(torch.cat([features, sample.actions], 1) if self.uses_actions else features, goal)

    def _encode(self, percept: Percept) -> Tensor:
        hidden = self.body.encoder.before_memory(percept)
        return self.code(hidden) if self._uses_vail else hidden

    def _judge_noisily(self, code: Tensor, noise: Tensor) -> Tensor:
        return self.verdict(code + noise * self.noise_deviation if self._uses_vail else code)

    def _slope_error(
        self, of_policy: Percept, of_experts: Percept, mixtures: Tensor, noise: Tensor
    ) -> Tensor:
        """Between the two kinds of step a gentle slope shows the policy the way, and a cliff would not."""
        features, goal = of_policy.detach()
        between = features.lerp(of_experts.features.detach(), mixtures).requires_grad_()
        verdicts = self._judge_noisily(self._encode(Percept(between, goal)), noise).sigmoid()
        (slopes,) = torch.autograd.grad(verdicts.sum(), between, create_graph=True)
        return functional.relu((slopes.square().sum(1) + 1e-7).sqrt() - 1).square().mean()
