"""What a user's own algorithm is written against, and what fits it to the learner."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from communicator.game import DONE
from trainer.algorithms.schedules import scheduled
from trainer.config import behavior, plugins
from trainer.experience.rollout import Trajectories
from trainer.gradients.feeding import Feeder, chunks
from trainer.networks.actor import Actor
from trainer.networks.vision import as_floats
from trainer.rewards.signals import Signals, Transitions


class Experience:
    """About buffer_size steps of the current policy. Each episode's are together, and in order."""

    def __init__(
        self, trajectories: Trajectories, feeder: Feeder, rewards: Tensor, gamma: float, learning_rate: float
    ) -> None:
        self._feeder, self._rows = feeder, trajectories.rows_with_outcome()
        self._scaled = feeder.observations(trajectories.observations)
        rows, choices = self._rows, trajectories.choices
        self.gamma, self.learning_rate = gamma, learning_rate  # the rate follows its schedule
        self.rewards = rewards  # [steps]: of all signals, with their strengths
        self.done = feeder.floats(trajectories.kinds[rows + 1] == DONE).bool()  # nothing follows the step
        # Its episode is done or interrupted, or goes on in the next update.
        self.is_last = feeder.floats(np.diff(rows, append=-1) != 1).bool()
        self.continuous = feeder.floats(choices.continuous[rows])  # before clipping and scaling
        self.discrete = feeder.integers(choices.discrete[rows])
        self.allowed = feeder.floats(trajectories.allowed_actions[rows])

    def __len__(self) -> int:
        return len(self._rows)

    def minibatches(self, size: int) -> tuple[Tensor, ...]:
        """The numbers of all steps, shuffled."""
        return torch.randperm(len(self), device="cpu").split(size)

    def observations(self, steps: Tensor, after: bool = False) -> list[Tensor]:
        """For each sensor, normalized: what the agent saw at these steps, or `after` them."""
        rows = self._rows[steps.cpu().numpy()] + after
        seen = next(chunks([column[rows] for column in self._scaled], len(rows), len(rows)))
        return list(map(as_floats, seen))

    def policy(self, steps: Tensor) -> tuple[Tensor, Tensor]:
        """The actor's log-probability of each step's action as it is now, and its mean entropy."""
        actor = self._feeder.actor
        hidden = actor.encoder(actor.senses(self.observations(steps)), None)
        distribution = actor.head(hidden, self.allowed[steps])
        return distribution.log_probs(self.continuous[steps], self.discrete[steps]).sum(
            1
        ), distribution.entropy()


class Algorithm(nn.Module):
    """Modules, buffers and torch optimizers that are its attributes are saved with each checkpoint."""

    Hyperparameters: ClassVar[type[behavior.Hyperparameters]] = behavior.Hyperparameters

    actor: Actor

    def __init__(self, actor: Actor, hyperparameters: Any) -> None:
        super().__init__()
        self.hyperparameters = hyperparameters
        vars(self)["actor"] = actor  # not as a submodule, since it is saved on its own

    def update(self, experience: Experience) -> Mapping[str, float]:
        """Improves the actor. Returns figures to chart, by TensorBoard tag."""
        raise NotImplementedError


class Plugged:
    def __init__(self, feeder: Feeder, signals: Signals, settings: behavior.BehaviorSettings) -> None:
        self._feeder, self._signals, self._settings = feeder, signals, settings
        self.algorithm: Algorithm = plugins.load(settings.trainer_type)(
            feeder.actor, settings.hyperparameters
        )
        self.algorithm.to(feeder.device)

    def update(
        self, trajectories: Trajectories, step: int, on_actor_ready: Callable[[], None]
    ) -> dict[str, float]:
        feeder, signals, hyper = self._feeder, self._signals, self._settings.hyperparameters
        rows, choices = trajectories.rows_with_outcome(), trajectories.choices
        feeder.actor.scaling.observe(trajectories.observations, rows)
        signals.observe(trajectories.observations, rows)
        steps = Transitions(trajectories.observations, choices.continuous, choices.discrete, rows, rows + 1)
        rewards = feeder.floats(signals.evaluate(steps, trajectories.total_rewards()[rows + 1]).sum(1))
        share_done = step / self._settings.max_steps
        rate = scheduled(hyper.learning_rate_schedule, hyper.learning_rate, 1e-10, share_done)
        figures = self.algorithm.update(
            Experience(trajectories, feeder, rewards, signals.gammas.item(0), rate)
        )
        on_actor_ready()
        signals.learn_epoch(steps, hyper.batch_size)
        return {"Policy/Learning Rate": rate} | {tag: float(value) for tag, value in (figures or {}).items()}

    def start_afresh(self) -> None:
        """It carries nothing from one update to the next but its state."""

    def state_dict(self) -> dict[str, Any]:
        return {
            "optimizers": {name: optimizer.state_dict() for name, optimizer in self._optimizers().items()}
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, optimizer in self._optimizers().items():
            optimizer.load_state_dict(state["optimizers"][name])

    def adopt_networks(self, state: dict[str, Any]) -> None:
        """Its optimizers start anew."""

    def _optimizers(self) -> dict[str, torch.optim.Optimizer]:
        return {
            name: one for name, one in vars(self.algorithm).items() if isinstance(one, torch.optim.Optimizer)
        }
