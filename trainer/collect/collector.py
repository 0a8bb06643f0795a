"""Routes every game's steps to the brain named after their behavior."""

import math
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from communicator.game import Actions, GameError, Orders, Parameter, Responder, Stat, Steps
from trainer.collect.brain import Brain
from trainer.collect.curriculum import Curriculum
from trainer.collect.self_play import League
from trainer.events import Emit, Notice, StatsReceived


class BrainSource(Protocol):
    def check(self, first_steps: Steps) -> None: ...

    def create(self, first_steps: Steps) -> Brain: ...


class Collector:
    """Games take turns only while the trainer works on their steps, so a slow one holds up nobody."""

    def __init__(self, brain_source: BrainSource, curriculum: Curriculum, league: League, emit: Emit) -> None:
        self.emit = emit
        self.brains: dict[str, Brain] = {}
        self.seconds_responding = 0.0
        self.response_count = 0
        self._brain_source = brain_source
        self._curriculum, self._league = curriculum, league
        self._told: dict[int, dict[str, Parameter]] = {}  # by game: the parameters that it has
        self._outdated_games: set[int] = set()
        self._games_to_reset: set[int] = set()
        self._shapes: dict[str, object] = {}  # by behavior
        self._lock = threading.Lock()
        self._is_closed = False

    def responder_for(self, game: int, label: str = "") -> Responder:
        return _GameResponder(self, game, label)

    def check(self, first_steps: Steps) -> None:
        behavior, team, spec = first_steps.behavior, first_steps.team, first_steps.spec
        shapes = [sensor.shape for sensor in spec.observation_specs], spec.action_spec
        if self._shapes.setdefault(behavior, shapes) != shapes:
            raise GameError(
                f"Team {team} of behavior '{behavior}' has other sensors or actions than the "
                "agents seen before under that name. Give each kind of agent its own Behavior Name."
            )
        self._brain_source.check(first_steps)

    def respond(self, game: int, steps: Steps) -> Actions:
        _refuse_non_finite(steps)
        with self._lock:
            if self._is_closed or game in self._games_to_reset:
                return _idle_actions(steps)
            brain = self.brains.get(steps.behavior)
            if brain is None:
                brain = self._brain_source.create(steps)
                self.brains = self.brains | {steps.behavior: brain}  # a new dict, since other threads read it
            started = time.perf_counter()
            actions = brain.respond(game, steps)
            self.seconds_responding += time.perf_counter() - started
            self.response_count += 1
            return actions

    def take_orders(self, game: int) -> Orders | None:
        """Between exchanges, so that no exchange is split between two lessons or two learning teams."""
        with self._lock:
            if self._is_closed:
                return None
            met = self._curriculum.advance()
            if met:
                self._outdated_games = set(self._told)
            if self._league.advance() or any(criteria.require_reset for criteria in met):
                self._games_to_reset = set(self._told)
                for other in self._told:
                    self._drop_episodes(other)
            reset = game in self._games_to_reset
            if not (reset or game in self._outdated_games or game not in self._told):
                return None
            self._games_to_reset.discard(game)
            self._outdated_games.discard(game)
            # Sending a sampler again would restart it from its seed.
            before, self._told[game] = self._told.get(game, {}), self._curriculum.values(game)
            return Orders(
                {name: new for name, new in self._told[game].items() if before.get(name) != new}, reset
            )

    def forget_agents(self, game: int) -> None:
        with self._lock:
            self._drop_episodes(game)
            self._told.pop(game, None)
            self._games_to_reset.discard(game)

    def _drop_episodes(self, game: int) -> None:
        for brain in self.brains.values():
            brain.forget_agents(game)

    def close(self) -> None:
        """Waits for the exchange in progress. After this the brains no longer change."""
        with self._lock:
            self._is_closed = True


@dataclass(frozen=True)
class _GameResponder:
    collector: Collector
    game: int
    label: str

    def check(self, first_steps: Steps) -> None:
        self.collector.check(first_steps)

    def respond(self, steps: Steps) -> Actions:
        return self.collector.respond(self.game, steps)

    def take_orders(self) -> Orders | None:
        return self.collector.take_orders(self.game)

    def record_stats(self, stats: Sequence[Stat]) -> None:
        self.collector.emit(StatsReceived(stats))

    def forget_agents(self) -> None:
        self.collector.forget_agents(self.game)

    def notify(self, message: str) -> None:
        self.collector.emit(Notice(self.label + message))


def _idle_actions(steps: Steps) -> Actions:
    count, spec = steps.decision_count, steps.spec.action_spec
    return Actions(
        np.zeros((count, spec.continuous_size), np.float32), np.zeros((count, spec.discrete_size), np.int64)
    )


def _refuse_non_finite(steps: Steps) -> None:
    columns = (steps.rewards, steps.group_rewards, *steps.observations)
    for index, values in enumerate(columns):
        if values.dtype.kind == "f" and np.count_nonzero(np.isfinite(values)) < values.size:
            row, *place = np.argwhere(~np.isfinite(values))[0].tolist()
            names = [
                "its reward",
                "its group reward",
                *(f"sensor '{s.name}'" for s in steps.spec.observation_specs),
            ]
            what = "NaN" if math.isnan(values[row, *place]) else "infinity"
            where = (
                f"at index {', '.join(map(str, place))} of {names[index]}" if place else f"as {names[index]}"
            )
            raise GameError(
                f"Agent {steps.agent_ids[row]} of behavior '{steps.behavior}' sent {what} {where}. "
                "Look for a division by zero or a physics blow-up in the game. Nothing was learned from it."
            )
