"""Proximal policy optimization (Schulman et al. 2017), with the conventions of mlagents-learn."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from trainer.algorithms.adam import Adam
from trainer.algorithms.advantages import estimate_advantages
from trainer.algorithms.schedules import scheduled
from trainer.config.behavior import BehaviorSettings, PPOHyperparameters
from trainer.experience.rollout import Trajectories
from trainer.networks.actor_critic import Actor, Critic

_VALUE_LOSS_WEIGHT = 0.5
_ROWS_PER_EVALUATION = 2048  # bounds the memory of a pass over a whole rollout
_MAX_LOG_RATIO = 20.0  # an infinite ratio would give NaN gradients, even where it is clipped
_MAX_IMPORTANCE = 2.0  # so that no single stale step can dominate a minibatch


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
    def __init__(
        self, actor: Actor, critic: Critic, settings: BehaviorSettings, random: torch.Generator
    ) -> None:
        assert isinstance(settings.hyperparameters, PPOHyperparameters) and settings.reward_signals.extrinsic
        self._actor = actor
        self._critic = critic
        self._settings = settings
        self._hyperparameters = settings.hyperparameters
        self._reward = settings.reward_signals.extrinsic
        self._random = random
        self._shares_encoder = critic.encoder is actor.encoder
        if self._shares_encoder:
            self._optimizers = {"policy": Adam([*actor.parameters(), *critic.parameters()])}
        else:
            self._optimizers = {"policy": Adam(actor.parameters()), "value": Adam(critic.parameters())}

    def update(
        self, trajectories: Trajectories, step: int, on_actor_ready: Callable[[], None]
    ) -> dict[str, float]:
        """Trains the actor first, so that the games can play on while the critic learns.

        The order changes no result: the networks share no weights, and the advantages are fixed beforehand.
        """
        hyper, share_done = self._hyperparameters, step / self._settings.max_steps
        learning_rate = scheduled(hyper.learning_rate_schedule, hyper.learning_rate, 1e-10, share_done)
        epsilon = scheduled(hyper.epsilon_schedule, hyper.epsilon, 0.1, share_done)
        beta = scheduled(hyper.beta_schedule, hyper.beta, 1e-5, share_done)

        rows = trajectories.rows_with_outcome()
        observations = [torch.from_numpy(values) for values in trajectories.observations]
        self._actor.scaling.observe([values[rows] for values in observations])
        scaled = self._actor.scaling(observations)
        values = _evaluate(lambda *inputs: self._critic(inputs), scaled).numpy()[:, 0]
        advantages = estimate_advantages(
            rows=rows,
            kinds=trajectories.kinds,
            rewards=self._reward.strength * (trajectories.rewards + trajectories.group_rewards),
            values=values,
            gamma=self._reward.gamma,
            lambd=hyper.lambd,
            time_horizon=self._settings.time_horizon,
        )
        all_returns = _column(advantages + values[rows])
        all_inputs = [sensor[rows] for sensor in scaled]
        *all_actions, acting_log_probs = (torch.from_numpy(column[rows]) for column in trajectories.choices)
        all_allowed = torch.from_numpy(trajectories.allowed_actions[rows]).float()
        all_decisions = [all_allowed, *all_actions, *all_inputs]

        # Some steps were taken by the previous policy. Clipping against the current one, and weighting by
        # the ratio between the two, keeps them from holding it back (Hilton, Cobbe and Schulman 2021).
        all_old_log_probs = _evaluate(self._log_probs, all_decisions)
        normalized = _column((advantages - advantages.mean()) / (advantages.std() + 1e-10))
        all_advantages = normalized * importance(all_old_log_probs, acting_log_probs)

        policy_losses, value_losses, entropies = [], [], []
        for minibatch in self._minibatches([all_returns, all_advantages, all_old_log_probs, *all_decisions]):
            returns, advantage, old_log_probs, allowed, continuous, discrete, *inputs = minibatch
            hidden = self._actor.encoder(inputs)
            distribution = self._actor.head(hidden, allowed)
            log_probs = distribution.log_probs(continuous, discrete)
            policy_loss = clipped_policy_loss(log_probs, old_log_probs, advantage, epsilon)
            entropy = distribution.entropy()
            loss = policy_loss.sub(entropy, alpha=beta)
            if self._shares_encoder:
                value_loss = functional.mse_loss(self._critic.head(hidden), returns)
                loss = loss + _VALUE_LOSS_WEIGHT * value_loss
                value_losses.append(value_loss.detach())
            self._optimizers["policy"].minimize(loss, learning_rate)
            policy_losses.append(policy_loss.detach())
            entropies.append(entropy.detach())
        on_actor_ready()

        if not self._shares_encoder:
            for returns, *inputs in self._minibatches([all_returns, *all_inputs]):
                value_loss = functional.mse_loss(self._critic(inputs), returns)
                self._optimizers["value"].minimize(_VALUE_LOSS_WEIGHT * value_loss, learning_rate)
                value_losses.append(value_loss.detach())

        return {
            "Losses/Policy Loss": torch.stack(policy_losses).mean().item(),
            "Losses/Value Loss": torch.stack(value_losses).mean().item(),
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

    def _log_probs(self, allowed: Tensor, continuous: Tensor, discrete: Tensor, *inputs: Tensor) -> Tensor:
        return self._actor.head(self._actor.encoder(inputs), allowed).log_probs(continuous, discrete)

    def _minibatches(self, columns: Sequence[Tensor]) -> Iterator[tuple[Tensor, ...]]:
        """Every epoch in a new order, without its last partial minibatch."""
        size, count = self._hyperparameters.batch_size, len(columns[0])
        for _ in range(self._hyperparameters.num_epoch):
            order = torch.randperm(count, generator=self._random)[: count - count % size]
            yield from zip(*(column[order].split(size) for column in columns), strict=True)


@torch.no_grad()
def _evaluate(function: Callable[..., Tensor], columns: Sequence[Tensor]) -> Tensor:
    chunks = zip(*(column.split(_ROWS_PER_EVALUATION) for column in columns), strict=True)
    return torch.cat([function(*chunk) for chunk in chunks])


def _column(values: np.ndarray) -> Tensor:
    return torch.from_numpy(values).float().unsqueeze(1)
