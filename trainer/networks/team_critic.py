"""POCA's critic, which sees any number of teammates through attention."""

import torch
from mlagents_envs.base_env import ActionSpec
from torch import Tensor, nn
from torch.nn import functional

from trainer.config.behavior import NetworkSettings
from trainer.networks.actions import action_width
from trainer.networks.critics import StateCritic
from trainer.networks.dense import Dense
from trainer.networks.encoder import Encoder
from trainer.networks.senses import Percept

_WIDTH, _HEADS = 64, 4
_ABSENT_SCORE = -1e6


class TeamCritic(StateCritic):
    """Gives each signal's value, then each one's baseline: the value, knowing the teammates' actions."""

    def __init__(
        self, inputs: int, actions: ActionSpec, settings: NetworkSettings, signal_count: int
    ) -> None:
        super().__init__(Encoder(inputs + _WIDTH + 1, settings, normalizes=True, is_rough=True), signal_count)
        self.query, self.embedding = Dense(inputs, _WIDTH), Dense(inputs, _WIDTH)
        self.action_embedding = Dense(action_width(actions), _WIDTH)
        self.counterfactual = Dense(self.encoder.size + _WIDTH, _WIDTH)
        self.correction = Dense(_WIDTH, signal_count, gain=0.01)

    def view(self, percept: Percept, *teammates: Tensor) -> tuple[Percept, Tensor]:
        """A teammate is its features, its actions, and 1 if it is there."""
        size = self.embedding.in_features
        features, actions, present = teammates[0].split([size, self.action_embedding.in_features, 1], 2)
        steps, count, _ = present.shape
        seen = self.embedding(features.flatten(0, 1))
        acting = seen + self.action_embedding(actions.flatten(0, 1))
        mates = functional.silu(torch.stack([seen, acting])).view(2, steps, count, _HEADS, _WIDTH // _HEADS)
        if count > 1:
            query = self.query(percept.features).view(steps, 1, _HEADS, -1)
            scores = (mates * query).sum(4) * (_WIDTH // _HEADS) ** -0.5 + (1 - present) * _ABSENT_SCORE
            weights = scores.softmax(2) * present
        else:
            weights = present
        pooled, pooled_acting = (mates * weights.unsqueeze(-1)).sum(2).flatten(2)
        return Percept(torch.cat([percept.features, pooled, present.sum(1).log1p()], 1), None), pooled_acting

    def estimates(self, hidden: Tensor, aside: Tensor) -> Tensor:
        values = self.head(hidden)
        corrections = self.correction(functional.silu(self.counterfactual(torch.cat([hidden, aside], 1))))
        return torch.cat([values, values + corrections], 1)

    def _outputs(self) -> list[nn.Linear]:
        return [self.head, self.correction]
