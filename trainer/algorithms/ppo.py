"""Proximal policy optimization (Schulman et al. 2017), with the conventions of mlagents-learn."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from communicator.game import DONE, Array
from trainer.algorithms.advantages import estimate_advantages
from trainer.algorithms.merging import ACTOR_MERGING, CRITIC_MERGING, NO_MERGING, Merging
from trainer.algorithms.recall import ROWS_AT_ONCE, Recall, Recalled, perceive
from trainer.algorithms.schedules import scheduled
from trainer.config.behavior import BehaviorSettings, OnPolicyHyperparameters
from trainer.experience.rollout import Trajectories
from trainer.experience.spans import Spans
from trainer.gradients.adam import Adam
from trainer.gradients.feeding import Column, Feeder, Minibatch, chunks, shuffled, shuffled_minibatches
from trainer.networks.critics import StateCritic
from trainer.networks.memory import Sequences
from trainer.networks.senses import Percept
from trainer.networks.vision import shallow_convolutions
from trainer.rewards.signals import Signals, Transitions

_VALUE_LOSS_WEIGHT = 0.5
_MAX_LOG_RATIO = 20.0  # an infinite ratio would give NaN gradients, even where it is clipped
_MAX_IMPORTANCE = 2.0  # so that no single stale step can dominate a minibatch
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


def policy_change(log_ratios: Tensor, epsilon: float) -> tuple[float, float]:
    """The approximate KL divergence (Schulman 2020), and the share of ratios past the clip."""
    changes = log_ratios.clamp(max=_MAX_LOG_RATIO).expm1()
    return (changes - log_ratios).mean().item(), (changes.abs() > epsilon).float().mean().item()


def explained_variance(returns: Array, estimates: Array) -> float | None:
    return float(1 - (returns - estimates).var() / variance) if (variance := returns.var()) else None


def _value_loss(estimates: Tensor, returns: Tensor) -> tuple[Tensor, Tensor]:
    """Also returns the errors."""
    return _VALUE_LOSS_WEIGHT * functional.mse_loss(estimates, returns), estimates.detach() - returns


class _Material(NamedTuple):
    """What stays fixed during an update. Columns have a row for each record."""

    scaled: list[Column]  # by sensor
    teammates: list[Column]
    choices: list[Column]  # the allowed actions, and the continuous and discrete ones that were taken
    old_log_probs: Tensor
    advantages: Tensor
    returns: Tensor  # in the critic's units
    sequences: Spans
    actor_states: Tensor | None
    critic_states: Tensor | None


class _Rates(NamedTuple):
    learning: float
    epsilon: float
    beta: float


class PPO:
    def __init__(
        self, feeder: Feeder, critic: StateCritic, signals: Signals, settings: BehaviorSettings, seed: int
    ) -> None:
        assert isinstance(settings.hyperparameters, OnPolicyHyperparameters)
        self._feeder, self._critic, self._signals = feeder, critic, signals
        self._actor = actor = feeder.actor
        self._settings = settings
        self._hyperparameters = settings.hyperparameters
        self._random = torch.Generator().manual_seed(seed)
        self._actor_recall = Recall(actor.encoder, settings.sequence_length)
        self._critic_recall = Recall(critic.encoder, settings.sequence_length)
        self._game_has_given_a_lead = False
        self._shares_encoder = critic.encoder is actor.encoder
        self._shares_weights = self._shares_encoder or actor.senses.has_weights
        if self._shares_weights:
            # What is shared learns mostly from the critic at first, and would not through a head near zero.
            drawn = nn.init.xavier_uniform_(torch.empty(critic.head.weight.shape, device="cpu"))
            critic.head.weight.detach().copy_(drawn)  # from the CPU, so that a seed means the same on a GPU
            room = _MAX_CONVOLUTION_RATE / max(self._hyperparameters.learning_rate, 1e-10)
            convolutions = dict.fromkeys(shallow_convolutions(actor), min(max(room, 1.0), _CONVOLUTION_PACE))
            self._optimizers = {"policy": Adam([*actor.parameters(), *critic.parameters()], convolutions)}
        else:
            self._optimizers = {"policy": Adam(actor.parameters()), "value": Adam(critic.parameters())}

    def update(
        self, trajectories: Trajectories, step: int, on_actor_ready: Callable[[], None]
    ) -> dict[str, float]:
        """The actor, the critic and the reward models learn apart, unless they share weights.

        Their order changes no result, since the advantages are fixed beforehand. So the actor comes first,
        and games play on while the rest learns.
        """
        hyper, share_done = self._hyperparameters, step / self._settings.max_steps
        rates = _Rates(
            scheduled(hyper.learning_rate_schedule, hyper.learning_rate, 1e-10, share_done),
            scheduled(hyper.epsilon_schedule, hyper.epsilon, 0.1, share_done),
            scheduled(hyper.beta_schedule, hyper.beta, 1e-5, share_done),
        )
        rows, choices = trajectories.rows_with_outcome(), trajectories.choices
        steps = Transitions(trajectories.observations, choices.continuous, choices.discrete, rows, rows + 1)
        material, returns, estimated = self._prepare(trajectories, steps)
        # Shuffled beforehand, so that it is no matter which part is quicker.
        count = int(np.count_nonzero(material.sequences.lengths))
        for_actor = self._orders(count)
        for_critic = [] if self._shares_weights else self._orders(count)
        for_rewards = self._orders(len(rows)) if self._signals.networks else []
        value_errors: list[Tensor] = []

        def train_actor() -> dict[str, float]:
            figures = self._train_actor(material, rates, for_actor, value_errors)
            on_actor_ready()
            return figures

        def train_reward_models() -> None:
            for order in for_rewards:
                self._signals.learn_epoch(steps, hyper.batch_size, order)

        parts: list[Callable[[], object]] = [train_reward_models] if for_rewards else []
        if for_critic:
            parts.insert(0, lambda: self._train_critic(material, rates.learning, for_critic, value_errors))
        figures = self._feeder.threads.run(train_actor, *parts)[0]

        units = self._critic.unit.cpu().double().numpy()
        squared_errors = (
            torch.cat(value_errors).square().mean(0).view(-1, len(units)).cpu().numpy() * units**2
        )
        explained = explained_variance(returns[:, 0], estimated[:, 0, 0])
        return {
            **figures,
            **({} if explained is None else {"Policy/Explained Variance": explained}),
            "Policy/Learning Rate": rates.learning,
            "Policy/Epsilon": rates.epsilon,
            "Policy/Beta": rates.beta,
            **self._critic_metrics(squared_errors, estimated.mean(0)),
        }

    @torch.no_grad()
    def _prepare(self, trajectories: Trajectories, steps: Transitions) -> tuple[_Material, Array, Array]:
        """Also returns each step's returns and the critic's estimates, in the game's units."""
        actor, feeder, rows, choices = self._actor, self._feeder, steps.rows, trajectories.choices
        actor.scaling.observe(trajectories.observations, rows)
        self._signals.observe(trajectories.observations, rows)
        scaled = feeder.observations(trajectories.observations)
        allowed = feeder.floats(trajectories.allowed_actions)
        continuous, discrete = feeder.floats(choices.continuous), feeder.integers(choices.discrete)
        perceived = perceive(actor.senses, scaled, len(trajectories.kinds))
        teammates = self._teammates(trajectories, perceived)
        of_actor = self._actor_recall.run(trajectories, perceived)
        old_log_probs = actor.head(of_actor.hidden, allowed).log_probs(continuous, discrete)
        estimated, critic_states = self._appraise(trajectories, perceived, teammates, of_actor)

        rewards = self._signals.evaluate(steps, trajectories.total_rewards()[rows + 1])
        returns = np.zeros(estimated[:, 0].shape)
        returns[rows] = self._returns(trajectories, rows, rewards, values=estimated[:, 0])
        units = self._critic.change_units(np.mean(returns[rows] ** 2, 0) ** 0.5)

        sequences = trajectories.steps_in_sequences(self._settings.sequence_length)
        padded_count = np.count_nonzero(sequences.lengths) * self._settings.sequence_length
        # Over the last of the estimates: POCA's baseline, or else the value.
        advantages = self._blended(trajectories, rows, (returns - estimated[:, -1])[rows])
        # mlagents-learn's deviation includes the zeros that pad its sequences, and `beta` is tuned to that.
        deviation = advantages.std() * (len(rows) / padded_count) ** 0.5
        normalized = np.zeros((len(estimated), 1))
        normalized[rows, 0] = (advantages - advantages.mean()) / (deviation + 1e-10)
        # Some steps were taken by the previous policy. Clipping against the current one, and weighting by
        # the ratio between the two, keeps them from holding it back (Hilton, Cobbe and Schulman 2021).
        weights = importance(old_log_probs, feeder.floats(choices.log_probs))
        material = _Material(
            scaled=scaled,
            teammates=teammates,
            choices=[allowed, continuous, discrete],
            old_log_probs=old_log_probs,
            advantages=feeder.floats(normalized) * weights,
            returns=feeder.floats(np.tile(returns / units, estimated.shape[1])),  # a baseline's too
            sequences=sequences,
            actor_states=of_actor.states,
            critic_states=critic_states,
        )
        return material, returns[rows], estimated[rows]

    def _train_actor(
        self, material: _Material, rates: _Rates, orders: list[Array], value_errors: list[Tensor]
    ) -> dict[str, float]:
        """And the critic with it, if they share weights."""
        columns: list[Column] = [material.returns, material.advantages, material.old_log_probs]
        columns += [
            *material.choices,
            *material.scaled,
            *(material.teammates if self._shares_weights else ()),
        ]
        states = [material.actor_states, material.critic_states if self._shares_weights else None]
        merging = NO_MERGING if self._shares_weights else ACTOR_MERGING
        minibatches, pace = self._epochs(columns, material.sequences, states, merging, orders)
        rates = rates._replace(learning=rates.learning * pace)
        figures = [self._improve_actor(minibatch, arranged, rates) for minibatch, arranged in minibatches]
        policy_losses, entropies, log_ratios, errors = zip(*figures, strict=True)
        if self._shares_weights:
            value_errors.extend(errors)
        divergence, clipped_share = policy_change(torch.cat(log_ratios), rates.epsilon)
        return {
            "Policy/Approximate KL": divergence,
            "Policy/Clip Fraction": clipped_share,
            "Losses/Policy Loss": torch.stack(policy_losses).mean().item(),
            "Policy/Entropy": torch.stack(entropies).mean().item(),
        }

    def _improve_actor(
        self, minibatch: Sequence[Tensor], arranged: Sequence[Sequences | None], rates: _Rates
    ) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
        actor, critic, sensor_count = self._actor, self._critic, len(self._actor.spec.observation_specs)
        returns, advantages, old_log_probs, allowed, continuous, discrete, *inputs = minibatch
        (for_actor, for_critic), percept = arranged, actor.senses(inputs[:sensor_count])
        hidden = actor.encoder(percept, for_actor)
        distribution = actor.head(hidden, allowed)
        log_probs = distribution.log_probs(continuous, discrete)
        policy_loss = clipped_policy_loss(log_probs, old_log_probs, advantages, rates.epsilon)
        entropy = distribution.entropy()
        loss, value_errors = policy_loss.sub(entropy, alpha=rates.beta), None
        if self._shares_weights:
            mates = inputs[sensor_count:]
            estimates = critic.head(hidden) if self._shares_encoder else critic(percept, for_critic, *mates)
            value_loss, value_errors = _value_loss(estimates, returns)
            loss = loss + value_loss
        self._optimizers["policy"].minimize(loss, rates.learning)
        return policy_loss.detach(), entropy.detach(), log_probs.detach() - old_log_probs, value_errors

    def _train_critic(
        self, material: _Material, learning_rate: float, orders: list[Array], value_errors: list[Tensor]
    ) -> None:
        columns, states = [material.returns, *material.scaled, *material.teammates], [material.critic_states]
        minibatches, pace = self._epochs(columns, material.sequences, states, CRITIC_MERGING, orders)
        for minibatch, (arranged,) in minibatches:
            value_errors.append(self._improve_critic(minibatch, arranged, learning_rate * pace))

    def _improve_critic(
        self, minibatch: Sequence[Tensor], arranged: Sequences | None, learning_rate: float
    ) -> Tensor:
        (returns, *inputs), sensor_count = minibatch, len(self._actor.spec.observation_specs)
        estimates = self._critic(self._actor.senses(inputs[:sensor_count]), arranged, *inputs[sensor_count:])
        loss, errors = _value_loss(estimates, returns)
        self._optimizers["value"].minimize(loss, learning_rate)
        return errors

    def start_afresh(self) -> None:
        """After a failed update: no memory is carried over."""
        self._actor_recall.forget()
        self._critic_recall.forget()

    def state_dict(self) -> dict[str, Any]:
        optimizers = {name: optimizer.state_dict() for name, optimizer in self._optimizers.items()}
        random, has_lead = self._random.get_state(), self._game_has_given_a_lead
        return {"optimizers": optimizers, "random": random, "has_lead": has_lead}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, optimizer in self._optimizers.items():
            optimizer.load_state_dict(state["optimizers"][name])
        self._random.set_state(state["random"])
        self._game_has_given_a_lead = state.get("has_lead", True)

    def adopt_networks(self, state: dict[str, Any]) -> None:
        self._game_has_given_a_lead = True

    def _blended(self, trajectories: Trajectories, rows: Array, advantages: Array) -> Array:
        """From [steps, signals] to their mean.

        Until the game's reward has varied or an episode has ended, its advantages are nothing but the
        critic's errors, which would drown the other signals.
        """
        rewards, names = trajectories.total_rewards()[rows + 1], self._signals.names
        self._game_has_given_a_lead |= bool(np.ptp(rewards) or (trajectories.kinds == DONE).any())
        if not self._game_has_given_a_lead and len(names) > 1:
            advantages = advantages * [name != "extrinsic" for name in names]
        return advantages.mean(1)

    def _teammates(self, trajectories: Trajectories, percept: Percept) -> list[Column]:
        """What the critic sees beside the agent."""
        return []

    def _heirs(self, trajectories: Trajectories) -> tuple[Array, Array] | None:
        """For each record: whether others carry on after it, and the row that carries its return on."""
        return None

    def _appraise(
        self, trajectories: Trajectories, percept: Percept, teammates: Sequence[Column], of_actor: Recalled
    ) -> tuple[Array, Tensor | None]:
        """[records, 1 or 2, signals]: the values, then any baselines. Also returns the critic's states."""
        parts = chunks([percept.features, *teammates], len(percept.features), ROWS_AT_ONCE)
        views, asides = zip(
            *(self._critic.view(Percept(own, None), *mates) for own, *mates in parts), strict=True
        )
        seen = Percept(torch.cat([view.features for view in views]), None)
        hidden, states = of_actor if self._shares_encoder else self._critic_recall.run(trajectories, seen)
        estimates = self._critic.estimates(hidden, torch.cat(asides)).view(
            len(hidden), -1, len(self._critic.unit)
        )
        return estimates.cpu().double().numpy() * self._critic.unit.cpu().numpy(), states

    def _returns(self, trajectories: Trajectories, rows: Array, rewards: Array, values: Array) -> Array:
        """[steps, signals]"""
        signals, returns = self._signals, values[rows]
        for index, name in enumerate(signals.names):
            is_final, heirs = (trajectories.kinds == DONE) & ~signals.ignore_endings[index], None
            if name == "extrinsic" and (succession := self._heirs(trajectories)):
                is_final, heirs = is_final & ~succession[0], succession[1]
            returns[:, index] += estimate_advantages(
                rows=rows,
                is_final=is_final,
                rewards=rewards[:, index],
                values=values[:, index],
                gamma=signals.gammas[index],
                lambd=self._hyperparameters.lambd,
                time_horizon=self._settings.time_horizon,
                heirs=heirs,
            )
        return returns

    def _critic_metrics(self, squared_errors: Array, estimates: Array) -> dict[str, float]:
        metrics = {}
        for kind, errors, means in zip(("Value", "Baseline"), squared_errors, estimates, strict=False):
            metrics[f"Losses/{kind} Loss"] = float(errors.mean())
            for name, mean in zip(self._signals.names, means.tolist(), strict=True):
                metrics[f"Policy/{name.capitalize()} {kind} Estimate"] = mean
        return metrics

    def _epochs(
        self,
        columns: Sequence[Column],
        sequences: Spans,
        states: Sequence[Tensor | None],
        merging: Merging,
        orders: list[Array],
    ) -> tuple[Iterator[Minibatch], float]:
        """The minibatches of every epoch, and what the learning rate is multiplied by."""
        size, pace = merging.size_and_pace(
            sequences.lengths, self._hyperparameters.batch_size, self._settings.sequence_length
        )
        epochs = (shuffled_minibatches(columns, sequences, states, size, order) for order in orders)
        return chain.from_iterable(epochs), pace

    def _orders(self, count: int) -> list[Array]:
        return [shuffled(count, self._random) for _ in range(self._hyperparameters.num_epoch)]
