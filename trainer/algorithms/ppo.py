"""Proximal policy optimization (Schulman et al. 2017), with the conventions of mlagents-learn."""

from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from trainer.algorithms.adam import Adam
from trainer.algorithms.advantages import estimate_advantages
from trainer.algorithms.feeding import Column, Feeder, minibatches
from trainer.algorithms.recall import Recall
from trainer.algorithms.schedules import scheduled
from trainer.config.behavior import BehaviorSettings, PPOHyperparameters
from trainer.experience.rollout import Trajectories
from trainer.experience.spans import Spans, sequences_of
from trainer.networks.critics import StateCritic
from trainer.networks.memory import Sequences, arrange
from trainer.networks.vision import shallow_convolutions

_VALUE_LOSS_WEIGHT = 0.5
_MAX_LOG_RATIO = 20.0  # an infinite ratio would give NaN gradients, even where it is clipped
_MAX_IMPORTANCE = 2.0  # so that no single stale step can dominate a minibatch
_MAX_MERGED = 4  # minibatches of the critic
# The convolutions learn for both networks, and gain from a higher rate, but policies collapse above this one.
_CONVOLUTION_PACE, _MAX_CONVOLUTION_RATE = 4.0, 1.2e-3


def clipped_policy_loss(
    log_probs: Tensor, old_log_probs: Tensor, advantages: Tensor, epsilon: float
) -> Tensor:
    """Each action dimension's ratio is clipped on its own; a joint ratio over many would clip far sooner."""
    # min(r * A, clip(r) * A) = min(r * A, A + epsilon * |A|), which is quicker to differentiate.
    ceilings = advantages.add(advantages.abs(), alpha=epsilon)
    ratios = (log_probs - old_log_probs).clamp(max=_MAX_LOG_RATIO).exp()
    return -(ratios * advantages).clamp(max=ceilings).mean()


def importance(log_probs: Tensor, acting_log_probs: Tensor) -> Tensor:
    """How much more likely the policy is now to take each action than the policy that took it was."""
    return torch.exp(log_probs - acting_log_probs).clamp(max=_MAX_IMPORTANCE)


class PPO:
    def __init__(self, feeder: Feeder, critic: StateCritic, settings: BehaviorSettings, seed: int) -> None:
        assert isinstance(settings.hyperparameters, PPOHyperparameters) and settings.reward_signals.extrinsic
        self._feeder = feeder
        self._actor = actor = feeder.actor
        self._critic = critic
        self._settings = settings
        self._hyperparameters = settings.hyperparameters
        self._reward = settings.reward_signals.extrinsic
        self._random = torch.Generator().manual_seed(seed)
        self._shares_encoder = critic.encoder is actor.encoder
        encoders = [actor.encoder] if self._shares_encoder else [actor.encoder, critic.encoder]
        self._recall = Recall(actor.senses, encoders, settings.sequence_length)
        self._shares_weights = self._shares_encoder or actor.senses.has_weights
        if self._shares_weights:
            room = _MAX_CONVOLUTION_RATE / max(self._hyperparameters.learning_rate, 1e-10)
            convolutions = dict.fromkeys(shallow_convolutions(actor), min(max(room, 1.0), _CONVOLUTION_PACE))
            self._optimizers = {"policy": Adam([*actor.parameters(), *critic.parameters()], convolutions)}
        else:
            self._optimizers = {"policy": Adam(actor.parameters()), "value": Adam(critic.parameters())}

    def update(
        self, trajectories: Trajectories, step: int, on_actor_ready: Callable[[], None]
    ) -> dict[str, float]:
        """Trains the actor first unless weights are shared, so that games play on while the critic learns.

        The order changes no result, since the advantages are fixed beforehand.
        """
        actor, critic, feeder = self._actor, self._critic, self._feeder
        hyper, share_done = self._hyperparameters, step / self._settings.max_steps
        learning_rate = scheduled(hyper.learning_rate_schedule, hyper.learning_rate, 1e-10, share_done)
        epsilon = scheduled(hyper.epsilon_schedule, hyper.epsilon, 0.1, share_done)
        beta = scheduled(hyper.beta_schedule, hyper.beta, 1e-5, share_done)

        rows = trajectories.rows_with_outcome()
        actor.scaling.observe(trajectories.observations, rows)
        scaled = feeder.observations(trajectories.observations)
        all_allowed, all_continuous, acting_log_probs = map(
            feeder.floats,
            (trajectories.allowed_actions, trajectories.choices.continuous, trajectories.choices.log_probs),
        )
        all_discrete = feeder.integers(trajectories.choices.discrete)
        recalled = self._recall.run(trajectories, scaled)
        of_actor, of_critic = recalled[0], recalled[-1]
        with torch.no_grad():
            values = critic.head(of_critic.hidden).cpu().double().numpy()[:, 0] * critic.unit.item()
            all_old_log_probs = actor.head(of_actor.hidden, all_allowed).log_probs(
                all_continuous, all_discrete
            )

        sequences = sequences_of(trajectories.episodes, self._settings.sequence_length)
        # An episode's last record has no outcome to learn from.
        sequences = sequences._replace(lengths=sequences.lengths - ~np.isin(sequences.lasts, rows))
        sequence_count = int(np.count_nonzero(sequences.lengths))

        advantages = estimate_advantages(
            rows=rows,
            kinds=trajectories.kinds,
            rewards=self._reward.strength * trajectories.total_rewards(),
            values=values,
            gamma=self._reward.gamma,
            lambd=hyper.lambd,
            time_horizon=self._settings.time_horizon,
        )
        raw_returns, normalized = np.zeros((2, len(values), 1))
        raw_returns[rows, 0] = advantages + values[rows]
        # mlagents-learn's deviation includes the zeros that pad its sequences, and `beta` is tuned to that.
        filled_share = len(rows) / (sequence_count * self._settings.sequence_length)
        normalized[rows, 0] = (advantages - advantages.mean()) / (
            advantages.std() * filled_share**0.5 + 1e-10
        )
        unit = critic.change_unit(float(np.mean(raw_returns[rows] ** 2) ** 0.5))
        all_returns = feeder.floats(raw_returns / unit)
        # Some steps were taken by the previous policy. Clipping against the current one, and weighting by
        # the ratio between the two, keeps them from holding it back (Hilton, Cobbe and Schulman 2021).
        all_advantages = feeder.floats(normalized) * importance(all_old_log_probs, acting_log_probs)

        sequences_each = hyper.batch_size // self._settings.sequence_length
        states = [of_actor.states, of_critic.states if self._shares_weights else None]
        columns = [all_returns, all_advantages, all_old_log_probs, all_allowed, all_continuous, all_discrete]

        policy_losses, value_losses, entropies = [], [], []
        for minibatch, (for_actor, for_critic) in self._minibatches(
            [*columns, *scaled], sequences, states, sequences_each
        ):
            returns, advantage, old_log_probs, allowed, continuous, discrete, *inputs = minibatch
            percept = actor.senses(inputs)
            hidden = actor.encoder(percept, for_actor)
            distribution = actor.head(hidden, allowed)
            log_probs = distribution.log_probs(continuous, discrete)
            policy_loss = clipped_policy_loss(log_probs, old_log_probs, advantage, epsilon)
            entropy = distribution.entropy()
            loss = policy_loss.sub(entropy, alpha=beta)
            if self._shares_weights:
                estimates = critic.head(hidden) if self._shares_encoder else critic(percept, for_critic)
                value_loss = functional.mse_loss(estimates, returns)
                loss = loss + _VALUE_LOSS_WEIGHT * value_loss
                value_losses.append(value_loss.detach())
            self._optimizers["policy"].minimize(loss, learning_rate)
            policy_losses.append(policy_loss.detach())
            entropies.append(entropy.detach())
        on_actor_ready()

        if not self._shares_weights:
            # Episodes shorter than a sequence leave minibatches nearly empty, yet hardly quicker. The critic
            # gets fuller ones, and a rate that makes up for their being fewer.
            fuller = min(
                hyper.batch_size * sequence_count // len(rows), sequence_count, _MAX_MERGED * sequences_each
            )
            critic_rate = learning_rate * fuller / sequences_each
            for (returns, *inputs), (for_critic,) in self._minibatches(
                [all_returns, *scaled], sequences, [of_critic.states], fuller
            ):
                value_loss = functional.mse_loss(critic(actor.senses(inputs), for_critic), returns)
                self._optimizers["value"].minimize(_VALUE_LOSS_WEIGHT * value_loss, critic_rate)
                value_losses.append(value_loss.detach())

        return {
            "Losses/Policy Loss": torch.stack(policy_losses).mean().item(),
            "Losses/Value Loss": torch.stack(value_losses).mean().item() * unit**2,
            "Policy/Entropy": torch.stack(entropies).mean().item(),
            "Policy/Extrinsic Value Estimate": float(values[rows].mean()),
            "Policy/Learning Rate": learning_rate,
            "Policy/Epsilon": epsilon,
            "Policy/Beta": beta,
        }

    def state_dict(self) -> dict[str, Any]:
        optimizers = {name: optimizer.state_dict() for name, optimizer in self._optimizers.items()}
        return {"optimizers": optimizers, "random": self._random.get_state()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, optimizer in self._optimizers.items():
            optimizer.load_state_dict(state["optimizers"][name])
        self._random.set_state(state["random"])

    def _minibatches(
        self, columns: Sequence[Column], sequences: Spans, states: Sequence[Tensor | None], size: int
    ) -> Iterator[tuple[tuple[Tensor, ...], tuple[Sequences | None, ...]]]:
        """Each epoch in a new order, less its partial minibatch. Without memory, a step is a sequence."""
        usable = np.flatnonzero(sequences.lengths)

        for _ in range(self._hyperparameters.num_epoch):
            order = torch.randperm(len(usable), generator=self._random, device="cpu").numpy()
            batches = usable[order[: len(usable) - len(usable) % size]].reshape(-1, size)
            rows = sequences.pick(batches.ravel()).rows()
            shuffled = minibatches([column[rows] for column in columns], sequences.lengths[batches].sum(1))
            arranged = (
                repeat(None) if table is None else arrange(sequences.lengths[batches], table[batches])
                for table in states
            )
            yield from zip(shuffled, zip(*arranged, strict=False), strict=False)
