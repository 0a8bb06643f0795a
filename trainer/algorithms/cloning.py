"""Behavioral cloning: after each update, the actor is pulled towards the demonstrated actions."""

from collections.abc import Sequence
from itertools import islice

import torch
from torch import Tensor
from torch.nn import functional

from trainer.algorithms.recall import Recall, perceive
from trainer.algorithms.schedules import scheduled
from trainer.config.behavior import BehaviorSettings
from trainer.experience.rollout import Trajectories
from trainer.gradients.adam import Adam
from trainer.gradients.feeding import Feeder, shuffled_minibatches
from trainer.networks.actions import ActionDistribution
from trainer.networks.memory import Sequences


def cloning_loss(
    distribution: ActionDistribution, continuous: Tensor, discrete: Tensor, normal_noise: Tensor
) -> Tensor:
    """A sample is compared, not the mean, so that the deviation shrinks too."""
    losses = []
    if gaussian := distribution.gaussian:
        sent = gaussian.for_game(gaussian.sample(normal_noise))
        losses.append(functional.mse_loss(sent, continuous))
    if branches := distribution.branches:
        losses.append(-branches.log_probs(discrete).mean())
    return sum(losses[1:], losses[0])


class Cloning:
    def __init__(self, feeder: Feeder, settings: BehaviorSettings, demonstrations: Trajectories) -> None:
        assert settings.behavioral_cloning
        self._feeder, self._settings, self._demonstrations = feeder, settings, demonstrations
        self._cloning = settings.behavioral_cloning
        self.optimizer = Adam(feeder.actor.parameters())

    def update(self, step: int) -> dict[str, float]:
        feeder, actor, shown = self._feeder, self._feeder.actor, self._demonstrations
        cloning, hyper, length = self._cloning, self._settings.hyperparameters, self._settings.sequence_length
        share_done = step / cloning.steps if cloning.steps else 0.0
        if share_done >= 1:
            return {}
        learning_rate = scheduled("linear", hyper.learning_rate * cloning.strength, 0.0, share_done)
        scaled = feeder.observations(shown.observations)
        states = None
        if actor.encoder.memory:
            states = (
                Recall(actor.encoder, length)
                .run(shown, perceive(actor.senses, scaled, len(shown.kinds)))
                .states
            )

        sequences = shown.steps_in_sequences(length)
        available = int((sequences.lengths > 0).sum())
        size = min(max((cloning.batch_size or hyper.batch_size) // length, 1), available)
        most = max(cloning.samples_per_update // (size * length), 1) if cloning.samples_per_update else None
        columns = [feeder.floats(shown.allowed_actions), feeder.floats(shown.choices.continuous)]
        losses = []
        for _ in range(cloning.num_epoch or getattr(hyper, "num_epoch", 3)):
            minibatches = shuffled_minibatches(
                [*columns, feeder.integers(shown.choices.discrete), *scaled], sequences, [states], size
            )
            for minibatch, (arranged,) in islice(minibatches, most):
                # From the CPU's generator, which is the one that a checkpoint holds.
                noise = torch.randn(minibatch[1].shape, device="cpu").to(feeder.device)
                losses.append(self._imitate(minibatch, arranged, noise, learning_rate))
        return {"Losses/Pretraining Loss": torch.stack(losses).mean().item()}

    def _imitate(
        self, minibatch: Sequence[Tensor], arranged: Sequences | None, noise: Tensor, learning_rate: float
    ) -> Tensor:
        actor, (allowed, continuous, discrete, *inputs) = self._feeder.actor, minibatch
        distribution = actor.head(actor.encoder(actor.senses(inputs), arranged), allowed)
        loss = cloning_loss(distribution, continuous, discrete, noise)
        self.optimizer.minimize(loss, learning_rate)
        return loss.detach()
