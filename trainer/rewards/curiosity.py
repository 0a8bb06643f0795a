"""Rewards surprise at what an action led to (Pathak et al. 2017), on the scale of mlagents-learn."""

import torch
from mlagents_envs.base_env import BehaviorSpec
from torch import Tensor, nn

from trainer.config.behavior import CuriositySettings
from trainer.networks.actions import Branches, action_width
from trainer.networks.dense import Dense
from trainer.rewards.model import Body, RewardModel, Sample

_WIDTH = 256
_FORWARD_WEIGHT, _INVERSE_WEIGHT = 2.0, 8.0


class Curiosity(RewardModel):
    needs_after = True
    is_trained: Tensor

    def __init__(self, spec: BehaviorSpec, settings: CuriositySettings) -> None:
        super().__init__(spec, settings.network_settings)
        self._actions = spec.action_spec
        self._ceiling = 1 / max(settings.strength, 1e-10)
        self.body = Body(spec, settings.network_settings, is_rough=True)
        size, actions = self.body.encoder.size, action_width(spec.action_spec)
        self.guess_outcome = _guesser(size + actions, size)
        self.guess_action = _guesser(2 * size, actions)
        self.register_buffer("is_trained", torch.zeros(()))

    def rewards(self, sample: Sample) -> Tensor:
        return (
            self._surprise(*self._states(sample), sample.actions).clamp(max=self._ceiling) * self.is_trained
        )

    def loss(self, sample: Sample) -> tuple[Tensor, dict[str, Tensor]]:
        """Guessing the action keeps in the states only what the agent can affect."""
        self.is_trained.fill_(1)
        before, after = self._states(sample)
        forward = self._surprise(before, after, sample.actions).mean()
        guesses, (size, branches) = self.guess_action(torch.cat([before, after], 1)), self._actions
        errors = []
        if size:
            errors.append((guesses[:, :size] - sample.actions[:, :size]).square().sum())
        if branches:
            log_probs = Branches(guesses[:, size:], branches).all_log_probs()
            errors.append(-(log_probs * sample.actions[:, size:]).sum())
        inverse = sum(errors[1:], errors[0]) / len(guesses)
        figures = {"Losses/Curiosity Forward Loss": forward, "Losses/Curiosity Inverse Loss": inverse}
        return _FORWARD_WEIGHT * forward + _INVERSE_WEIGHT * inverse, figures

    def _states(self, sample: Sample) -> tuple[Tensor, Tensor]:
        before, after = self.body(
            [torch.cat(pair) for pair in zip(sample.before, sample.after, strict=True)]
        ).chunk(2)
        return before, after

    def _surprise(self, before: Tensor, after: Tensor, actions: Tensor) -> Tensor:
        return 0.5 * (self.guess_outcome(torch.cat([before, actions], 1)) - after).square().sum(1)


def _guesser(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        Dense(inputs, _WIDTH, is_rough=True), nn.SiLU(), Dense(_WIDTH, outputs, is_rough=True)
    )
