"""All of one behavior's reward signals, for any algorithm."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from communicator.game import DECISION, Array
from trainer.config.behavior import RewardSignals
from trainer.experience.rollout import Trajectories
from trainer.gradients.adam import Adam
from trainer.gradients.feeding import Column, Feeder, chunks, shuffled
from trainer.rewards.curiosity import Curiosity
from trainer.rewards.gail import GAIL
from trainer.rewards.model import RewardModel, Sample
from trainer.rewards.rnd import RND

_MODELS = {"curiosity": Curiosity, "rnd": RND, "gail": GAIL}
_STEPS_AT_ONCE = 256


class Transitions(NamedTuple):
    """Steps, as places in the arrays of a rollout or a replay."""

    observations: Sequence[Array]
    continuous: Array
    discrete: Array
    rows: Array
    outcome_rows: Array


class Signals:
    def __init__(self, feeder: Feeder, settings: RewardSignals) -> None:
        self._feeder = feeder
        self._settings = enabled = settings.enabled()
        self.names = list(enabled)
        self._models: dict[str, RewardModel] = {
            name: _MODELS[name](feeder.actor.spec, enabled[name]) for name in enabled if name in _MODELS
        }
        self.networks = nn.ModuleDict(self._models)
        for model in self._models.values():
            # Normalizers stay on the CPU, like the actor's.
            scaling, model.scaling = model.scaling, None  # type: ignore[assignment]
            model.to(feeder.device).scaling = scaling
        self._optimizers = {name: Adam(model.parameters()) for name, model in self._models.items()}
        self.gammas = np.array([signal.gamma for signal in enabled.values()])
        self.ignore_endings = np.array(
            [name in self._models and self._models[name].ignores_endings for name in enabled]
        )
        self.extrinsic_strength = settings.extrinsic.strength if settings.extrinsic else 0.0
        self._figures: defaultdict[str, list[Tensor]] = defaultdict(list)

    def show(self, demonstrations: Trajectories) -> None:
        model = self._models["gail"]
        assert isinstance(model, GAIL)
        rows = np.flatnonzero(demonstrations.kinds == DECISION)
        rows = demonstrations.rows_with_outcome() if model.uses_actions else rows
        model.scaling.observe(demonstrations.observations, rows)
        choices = demonstrations.choices
        actions = self._feeder.flat_actions(self._feeder.floats(choices.continuous), choices.discrete)

        def draw_experts(count: int) -> Sample:
            drawn = rows[torch.randint(len(rows), [count], device="cpu").numpy()]
            seen = self._feeder.observations(
                [values[drawn] for values in demonstrations.observations], model.scaling
            )
            return Sample(actions[self._feeder.integers(drawn)], next(chunks(seen, count, count)), ())

        model.draw_experts = draw_experts

    def observe(self, observations: Sequence[Array], rows: Array) -> None:
        for model in self._models.values():
            if model.scales_by_experience:
                model.scaling.observe(observations, rows)

    @torch.no_grad()
    def evaluate(self, steps: Transitions, extrinsic: Array) -> Array:
        """[steps, signals], with their strengths."""
        raw = {"extrinsic": extrinsic}
        for name, model in self._models.items():
            rewards = torch.cat(
                [model.rewards(sample) for sample in self._samples(model, steps, _STEPS_AT_ONCE)]
            )
            mean = self._settings[name].strength * rewards.mean()
            self._figures[f"Policy/{name.capitalize()} Reward per Step"].append(mean)
            raw[name] = rewards.cpu().double().numpy()
        return np.stack([signal.strength * raw[name] for name, signal in self._settings.items()], 1)

    def learn(self, steps: Transitions, batch_size: int) -> None:
        """One gradient step for each `batch_size` of them, in their order."""
        for name, model in self._models.items():
            for sample in self._samples(model, steps, batch_size):
                for tag, value in self._step(name, model.draw(sample)).items():
                    self._figures[tag].append(value)

    def learn_epoch(self, steps: Transitions, batch_size: int, order: Array | None = None) -> None:
        """One shuffled pass, less its partial minibatch."""
        if self._models:
            count = len(steps.rows)
            order = shuffled(count) if order is None else order
            rows = steps.rows[order[: max(count - count % batch_size, batch_size)]]
            self.learn(steps._replace(rows=rows, outcome_rows=rows + 1), batch_size)

    def take_metrics(self) -> dict[str, float]:
        figures, self._figures = self._figures, defaultdict(list)
        return {tag: torch.stack(values).mean().item() for tag, values in figures.items()}

    def state_dict(self) -> dict[str, Any]:
        return {name: optimizer.state_dict() for name, optimizer in self._optimizers.items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name in self._optimizers.keys() & state.keys():
            self._optimizers[name].load_state_dict(state[name])

    def _step(self, name: str, sample: Sample) -> dict[str, Tensor]:
        loss, figures = self._models[name].loss(sample)
        self._optimizers[name].minimize(loss, self._settings[name].learning_rate)  # type: ignore[attr-defined]
        return {tag: value.detach() for tag, value in figures.items()}

    def _samples(self, model: RewardModel, steps: Transitions, size: int) -> Iterator[Sample]:
        feeder, rows, count = self._feeder, steps.rows, len(steps.observations)
        continuous = feeder.sent(steps.continuous[rows])
        columns: list[Column] = [feeder.flat_actions(continuous, steps.discrete[rows])]
        for seen_rows in [rows, steps.outcome_rows][: 1 + model.needs_after]:
            columns += feeder.observations(
                [values[seen_rows] for values in steps.observations], model.scaling
            )
        for actions, *seen in chunks(columns, len(rows), size):
            yield Sample(actions, seen[:count], seen[count:])
