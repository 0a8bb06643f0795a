"""Soft actor-critic (Haarnoja et al. 2018), with discrete actions as in Christodoulou (2019)."""

import copy
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from trainer.algorithms.recall import Recall, perceive
from trainer.algorithms.replay_batches import Batch, Moments, draw_batches, transitions
from trainer.algorithms.schedules import scheduled
from trainer.collect.pacing import GRADIENT_STEPS_PER_UPDATE
from trainer.config.behavior import BehaviorSettings, SACHyperparameters
from trainer.experience.replay import Replay
from trainer.experience.rollout import Trajectories
from trainer.gradients.adam import Adam
from trainer.gradients.feeding import Feeder
from trainer.networks.actions import squashed_log_probs
from trainer.networks.critics import TwinCritic
from trainer.networks.dense import joined
from trainer.networks.senses import Percept
from trainer.rewards.signals import Signals

# As in mlagents-learn: of the most that a branch's entropy can be.
_TARGET_SHARE_OF_BRANCH_ENTROPY = 0.2
# Times the learning rate. At 1, the default rate takes 15,000 updates to divide a temperature by 100.
_TEMPERATURE_PACE = 10.0
# A replay that was lost is refilled this far, in steps or minibatches, lest the critics fit a few and forget.
_REFILL_STEPS, _REFILL_BATCHES = 10_000, 50
# The actor follows the critics' slope, which is less noisy than their targets: half a large minibatch does.
_ENOUGH_FOR_THE_ACTOR = 512


class Proposal(NamedTuple):
    """What the policy would do now at each step."""

    continuous: Tensor | None  # a sample, squashed
    weights: Tensor | None  # each discrete action's probability, over the number of branches
    entropies: Tensor  # [steps, parts]: of the continuous actions together, and of each branch


def weighted(values: Tensor, weights: Tensor | None) -> Tensor:
    """[2, steps, signals]: the critics' values of a choice. With several branches it is their mean."""
    return values.squeeze(3) if weights is None else (values * weights.unsqueeze(1)).sum(3)


class SAC:
    def __init__(
        self,
        feeder: Feeder,
        critic: TwinCritic,
        signals: Signals,
        replay: Replay,
        settings: BehaviorSettings,
        seed: int,
        is_real_time: bool = False,
    ) -> None:
        assert isinstance(settings.hyperparameters, SACHyperparameters)
        self._feeder, self._actor, self._critic, self._replay = feeder, feeder.actor, critic, replay
        self._settings = settings
        self._hyperparameters = settings.hyperparameters
        self._signals, self._is_real_time = signals, is_real_time
        self._random = np.random.default_rng(seed % 2**32)
        half = max(self._hyperparameters.batch_size // 2, _ENOUGH_FOR_THE_ACTOR)
        self._actor_share = slice(None if critic.encoder else half)  # sequences stay whole
        self._target = copy.deepcopy(critic).requires_grad_(False)
        encoders = [self._actor.encoder, critic.encoder] if critic.encoder else []
        self._recalls = [Recall(encoder, settings.sequence_length) for encoder in encoders]

        continuous_size, branches = self._actor.spec.action_spec
        self._branch_of_action = feeder.floats(np.repeat(np.eye(len(branches)), branches, axis=0))
        # Branches count as a mean, like their values.
        shares = [1.0] * bool(continuous_size) + [1 / len(branches) for _ in branches]
        self._entropy_shares = feeder.floats(np.array(shares))
        initial = math.log(self._hyperparameters.init_entcoef)
        self._log_temperatures = nn.Parameter(torch.full_like(self._entropy_shares, initial))

        # Only the critic trains the senses: the actor's loss would blur them (Yarats et al. 2021).
        policy_weights = [*self._actor.encoder.parameters(), *self._actor.head.parameters()]
        self._optimizers = {
            "policy": Adam(
                [*policy_weights, self._log_temperatures], {self._log_temperatures: _TEMPERATURE_PACE}
            ),
            "value": Adam([*critic.parameters(), *self._actor.senses.parameters()]),
        }
        self._target_weights = [weights.detach() for weights in self._target.parameters()]
        self._critic_weights = [weights.detach() for weights in critic.parameters()]
        self._rewards_seen, self._mean_square_reward = 0, 0.0
        self._paid_until: dict[str, float] = {}  # the step up to which each kind of update has been made
        self._refill_size = 0

    def update(
        self, trajectories: Trajectories, step: int, on_actor_ready: Callable[[], None]
    ) -> dict[str, float]:
        """Stores the experience, and makes one gradient step for every steps_per_update since the last."""
        hyper, share_done = self._hyperparameters, step / self._settings.max_steps
        learning_rate = scheduled(hyper.learning_rate_schedule, hyper.learning_rate, 1e-10, share_done)
        unit = self._store(trajectories)
        sequences_each = hyper.batch_size // self._settings.sequence_length
        batches = draw_batches(
            self._replay,
            self._feeder,
            self._signals,
            count=self._take_due_updates("policy", step, hyper.steps_per_update),
            sequences_each=sequences_each,
            reach=min(hyper.reward_steps, self._settings.time_horizon),
            image_shift=hyper.image_shift,
            unit=unit,
            random=self._random,
        )
        figures = [self._learn_from(batch, learning_rate) for batch in batches]
        on_actor_ready()
        count = self._take_due_updates("rewards", step, hyper.reward_signal_steps_per_update)
        if count and self._signals.networks:
            paths = self._random.permutation(self._replay.draw(count * sequences_each, 1, self._random).paths)
            self._signals.learn(transitions(self._replay, *paths.T), -(-len(paths) // count))
        if not figures:
            return {}
        ratio = len(figures) / max(len(trajectories.rows_with_outcome()), 1)
        pace = {"Real Time/Gradient Steps per Step": ratio} if self._is_real_time else {}
        return self._metrics(figures, unit) | {"Policy/Learning Rate": learning_rate} | pace

    def refill(self, step: int) -> int:
        """Puts off updates until the replay holds enough again. Returns how many steps it lacks."""
        wanted = max(_REFILL_STEPS, _REFILL_BATCHES * self._hyperparameters.batch_size)
        self._refill_size = min(wanted, step, self._replay.capacity)
        return max(self._refill_size - self._replay.held_count, 0)

    def start_afresh(self) -> None:
        """After a failed update: none is owed, and no memory is carried over."""
        self._paid_until = {}
        for recall in self._recalls:
            recall.forget()

    def _learn_from(self, batch: Batch, learning_rate: float) -> tuple[Tensor, ...]:
        """Both losses see the critics as they were, so that the two halves of each stage are independent."""
        threads, value_optimizer, now = self._feeder.threads, self._optimizers["value"], batch.now
        share = self._actor_share
        entropy_prices = self._log_temperatures.detach().exp() * self._entropy_shares

        @torch.no_grad()
        def look_ahead() -> Tensor:
            percept = self._actor.senses(batch.later.observations)
            proposal = self._propose(percept, batch.later)
            values = self._target(
                self._target.situation(percept, batch.later.for_critic), proposal.continuous
            )
            bonuses = (proposal.entropies @ entropy_prices).unsqueeze(1)
            soft_values = weighted(values, proposal.weights).amin(0).add_(bonuses)
            return batch.rewards.addcmul(batch.discounts, soft_values)

        def look() -> tuple[Tensor, Tensor, Proposal]:
            percept = self._actor.senses(now.observations)
            situation = self._critic.situation(percept, now.for_critic)
            moments = now._replace(allowed=now.allowed[share], noise=now.noise[share])
            proposal = self._propose(percept.detach(share), moments)
            return situation, self._critic(situation, batch.continuous), proposal

        (situation, values, proposal), targets = threads.run(look, look_ahead)
        squared_errors = (weighted(values, batch.weights) - targets).square()

        def improve_actor() -> tuple[Tensor, ...]:
            if batch.continuous is None:  # every action's value is known already
                proposed = values.detach()[:, share]
            else:
                proposed = self._critic(situation.detach()[:, share], proposal.continuous)
            proposed, entropies = weighted(proposed, proposal.weights), proposal.entropies.mean(0)
            policy_loss = -(proposed.mean() + entropies.dot(entropy_prices))
            excess_entropies = entropies.detach() - self._target_entropies(now.allowed[share])
            self._optimizers["policy"].minimize(
                policy_loss + self._log_temperatures.dot(excess_entropies), learning_rate
            )
            return policy_loss.detach(), proposed.detach(), entropies.detach()

        figures, gradients = threads.run(
            improve_actor, lambda: value_optimizer.gradients(squared_errors.mean())
        )
        value_optimizer.step(gradients, learning_rate)
        torch._foreach_lerp_(self._target_weights, self._critic_weights, self._hyperparameters.tau)
        return *figures, squared_errors.detach()

    def _propose(self, percept: Percept, moments: Moments) -> Proposal:
        distribution = self._actor.head(self._actor.encoder(percept, moments.for_actor), moments.allowed)
        continuous = weights = None
        entropies = []
        if gaussian := distribution.gaussian:
            continuous, log_probs = squashed_log_probs(gaussian, moments.noise)
            entropies.append(-log_probs)
        if branches := distribution.branches:
            log_probs = branches.all_log_probs()
            probabilities = log_probs.exp()
            weights = probabilities / len(branches.sizes)
            entropies.append(-(probabilities * log_probs) @ self._branch_of_action)
        return Proposal(continuous, weights, joined(entropies))

    def _target_entropies(self, allowed: Tensor) -> Tensor | float:
        continuous_size, branches = self._actor.spec.action_spec
        if not branches:
            return -continuous_size
        # Of the allowed actions only: a target that masks put out of reach would drive the temperature up.
        choices = (allowed @ self._branch_of_action).clamp(min=1)
        targets = _TARGET_SHARE_OF_BRANCH_ENTROPY * choices.log().mean(0)
        return torch.cat([targets.new_full([1], -continuous_size), targets]) if continuous_size else targets

    def _store(self, trajectories: Trajectories) -> float:
        """Returns the critic's unit, which follows the root mean square of the rewards in the replay."""
        rows = trajectories.rows_with_outcome()
        self._actor.scaling.observe(trajectories.observations, rows)
        self._signals.observe(trajectories.observations, rows)
        memories = None
        if self._recalls:
            scaled = self._feeder.observations(trajectories.observations)
            percept = perceive(self._actor.senses, scaled, len(trajectories.kinds))
            states = [recall.run(trajectories, percept).states for recall in self._recalls]
            memories = torch.cat([part for part in states if part is not None], 1).cpu().numpy()
        self._replay.add(trajectories, memories)

        if len(rows):
            rewards = self._signals.extrinsic_strength * trajectories.total_rewards()[rows + 1]
            self._rewards_seen += len(rows)
            weight = len(rows) / max(min(self._rewards_seen, self._replay.capacity), len(rows))
            self._mean_square_reward += weight * (float(np.mean(rewards**2)) - self._mean_square_reward)
        magnitude = np.array([self._mean_square_reward**0.5])
        self._target.change_units(magnitude)
        return float(self._critic.change_units(magnitude)[0])

    def _take_due_updates(self, kind: str, step: int, steps_each: float) -> int:
        hyper, replay = self._hyperparameters, self._replay
        needed = max(hyper.batch_size, hyper.buffer_init_steps, self._refill_size)
        is_filled = replay.held_count >= min(needed, replay.capacity)
        if kind not in self._paid_until or not (is_filled and replay.sequence_count):
            self._paid_until[kind] = step
        count = int((step - self._paid_until[kind]) / steps_each)
        self._paid_until[kind] += count * steps_each
        # The game has not waited, so a debt would only grow.
        return min(count, 2 * GRADIENT_STEPS_PER_UPDATE) if self._is_real_time else count

    def _metrics(self, figures: list[tuple[Tensor, ...]], unit: float) -> dict[str, float]:
        policy_losses, values, entropies, squared_errors = zip(*figures, strict=True)
        first_loss, second_loss = torch.cat(squared_errors, 1).mean((1, 2)).tolist()
        metrics = {
            "Losses/Policy Loss": torch.stack(policy_losses).mean().item() * unit,
            "Losses/Q1 Loss": first_loss * unit**2,
            "Losses/Q2 Loss": second_loss * unit**2,
            "Policy/Entropy": torch.stack(entropies).sum().item() / len(figures),
        }
        for name, value in zip(self._signals.names, torch.cat(values, 1).mean((0, 1)).tolist(), strict=True):
            metrics[f"Policy/{name.capitalize()} Value Estimate"] = value * unit
        temperatures = self._log_temperatures.exp().tolist()
        if self._actor.spec.action_spec.continuous_size:
            metrics["Policy/Continuous Entropy Coeff"] = temperatures.pop(0)
        if temperatures:
            metrics["Policy/Discrete Entropy Coeff"] = sum(temperatures) / len(temperatures)
        return metrics

    def state_dict(self) -> dict[str, Any]:
        return {
            "optimizers": {name: optimizer.state_dict() for name, optimizer in self._optimizers.items()},
            "random": self._random.bit_generator.state,
            "target": dict(self._target.state_dict()),
            "log_temperatures": self._log_temperatures.detach(),
            "rewards_seen": self._rewards_seen,
            "mean_square_reward": self._mean_square_reward,
            "paid_until": dict(self._paid_until),
            "refill_size": self._refill_size,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, optimizer in self._optimizers.items():
            optimizer.load_state_dict(state["optimizers"][name])
        self._random.bit_generator.state = state["random"]
        self._target.load_state_dict(state["target"])
        self._log_temperatures.detach().copy_(state["log_temperatures"])
        self._rewards_seen, self._mean_square_reward = state["rewards_seen"], state["mean_square_reward"]
        self._paid_until, self._refill_size = dict(state["paid_until"]), state["refill_size"]

    def adopt_networks(self, state: dict[str, Any]) -> None:
        self._target.load_state_dict(self._critic.state_dict())
        if state:
            self._log_temperatures.detach().copy_(state["log_temperatures"])
