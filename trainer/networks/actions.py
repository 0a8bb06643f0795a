"""Continuous, discrete and hybrid actions: the distribution, and the layer that produces it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import torch
from mlagents_envs.base_env import ActionSpec
from torch import Tensor, nn
from torch.nn import functional

from trainer.networks.dense import Dense, joined

_HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)
# Finite, so that a branch with every action forbidden is uniform instead of NaN.
_FORBIDDEN_LOGIT = -1e8


def by_branch(values: Tensor, branch_sizes: Sequence[int]) -> list[Tensor]:
    if len(branch_sizes) == 1:
        return [values]
    return [values[:, start:end] for start, end in pairwise(accumulate(branch_sizes, initial=0))]


def action_width(spec: ActionSpec) -> int:
    """With the discrete actions as one-hots."""
    return spec.continuous_size + sum(spec.discrete_branches)


def _for_game(continuous: Tensor, is_squashed: bool) -> Tensor:
    """Unless squashed, three deviations of the initial policy span -1 to 1, as in mlagents-learn."""
    return torch.tanh(continuous) if is_squashed else torch.clamp(continuous, -3.0, 3.0) / 3.0


@dataclass(frozen=True)
class Gaussian:
    mean: Tensor  # [agents, continuous size]
    log_deviation: Tensor  # the same, or one row for all agents
    is_squashed: bool = False

    def for_game(self, continuous: Tensor) -> Tensor:
        return _for_game(continuous, self.is_squashed)

    def sample(self, normal_noise: Tensor) -> Tensor:
        return self.mean + torch.exp(self.log_deviation) * normal_noise

    def log_probs(self, actions: Tensor) -> Tensor:
        distance = (actions - self.mean) / torch.exp(self.log_deviation)
        return distance * distance * -0.5 - (self.log_deviation + _HALF_LOG_TWO_PI)

    def entropy(self) -> Tensor:
        """A mean over dimensions, where branches add up: this is what `beta` is tuned to."""
        return self.log_deviation.mean() + (0.5 + _HALF_LOG_TWO_PI)


def squashed_log_probs(gaussian: Gaussian, normal_noise: Tensor) -> tuple[Tensor, Tensor]:
    """A sample passed through tanh, and its log-density [agents, 1]."""
    raw = gaussian.mean.addcmul(gaussian.log_deviation.exp(), normal_noise)
    # log(1 - tanh(x)^2) = 2 log 2 + 2 x - 2 softplus(2 x), which stays finite where tanh rounds to 1.
    half_log_slope = raw - functional.softplus(raw, beta=2) * 2
    constant = normal_noise.square().mul_(-0.5).sub_(_HALF_LOG_TWO_PI + 2 * math.log(2))
    return raw.tanh(), (constant - gaussian.log_deviation.add(half_log_slope, alpha=2)).sum(1, True)


class Branches:
    def __init__(self, logits: Tensor, sizes: Sequence[int]) -> None:
        self.sizes = sizes
        self.logits = by_branch(logits, sizes)  # each [agents, branch size]
        self._log_softmaxes = [torch.log_softmax(branch, 1) for branch in self.logits]

    def most_likely(self) -> Tensor:
        return joined([torch.argmax(branch, 1, True) for branch in self.logits])

    def sample(self, gumbel_noise: Tensor) -> Tensor:
        noises = by_branch(gumbel_noise, self.sizes)
        pairs = zip(self._log_softmaxes, noises, strict=True)
        return joined([torch.argmax(branch + noise, 1, True) for branch, noise in pairs])

    def log_probs(self, actions: Tensor) -> Tensor:
        pairs = zip(self._log_softmaxes, by_branch(actions, [1] * len(self.sizes)), strict=True)
        return joined([torch.gather(branch, 1, chosen) for branch, chosen in pairs])

    def all_log_probs(self) -> Tensor:
        return joined(self._log_softmaxes)

    def entropy(self) -> Tensor:
        log_probs = self.all_log_probs()
        return (log_probs.exp() * log_probs).sum() / -len(log_probs)


@dataclass(frozen=True)
class ActionDistribution:
    gaussian: Gaussian | None
    branches: Branches | None

    def log_probs(self, continuous: Tensor, discrete: Tensor) -> Tensor:
        """[agents, continuous size + branches]: not summed, since PPO clips each on its own."""
        parts = ((self.gaussian, continuous), (self.branches, discrete))
        return joined([part.log_probs(actions) for part, actions in parts if part])

    def entropy(self) -> Tensor:
        """The mean over agents."""
        first, *others = (part.entropy() for part in (self.gaussian, self.branches) if part)
        return sum(others, first)


class ActionHead(nn.Module):
    def __init__(self, inputs: int, spec: ActionSpec, squashed: bool) -> None:
        """A `squashed` head, which SAC uses, also chooses its deviation for each observation."""
        super().__init__()
        self.spec = spec
        self._squashed = squashed
        if spec.continuous_size:
            self.mean = Dense(inputs, spec.continuous_size, gain=0.2)
            if squashed:
                self.log_deviations = Dense(inputs, spec.continuous_size, gain=0.2)
            else:
                self.log_deviation = nn.Parameter(torch.zeros(1, spec.continuous_size))
        if spec.discrete_branches:
            self.logits = Dense(inputs, sum(spec.discrete_branches), gain=0.1)

    def for_game(self, continuous: Tensor) -> Tensor:
        return _for_game(continuous, self._squashed)

    def forward(self, hidden: Tensor, allowed: Tensor) -> ActionDistribution:
        """`allowed` is 1.0 for each discrete action that may be taken, and 0.0 for the others."""
        gaussian = branches = None
        if self.spec.continuous_size and self._squashed:
            gaussian = Gaussian(self.mean(hidden), torch.clamp(self.log_deviations(hidden), -20.0, 2.0), True)
        elif self.spec.continuous_size:
            gaussian = Gaussian(self.mean(hidden), self.log_deviation)
        if self.spec.discrete_branches:
            logits = self.logits(hidden) * allowed - (allowed - 1.0) * _FORBIDDEN_LOGIT
            branches = Branches(logits, self.spec.discrete_branches)
        return ActionDistribution(gaussian, branches)
