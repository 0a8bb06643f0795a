"""How time divides between the games, acting and learning, and the one change that would save most."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from trainer import metrics
from trainer.collect.director import Director
from trainer.config.sensors import IMAGE
from trainer.config.settings import RunSettings
from trainer.cores import usable_cores
from trainer.events import BehaviorAppeared

_SECONDS_MEASURED = 3.0
_LARGE_NETWORK = 256  # hidden units, from which a GPU has been measured to help


class TimeSplit(NamedTuple):
    """Shares that add up to 1."""

    game: float
    acting: float
    learning: float

    def by_metric(self) -> dict[metrics.Metric, float]:
        return dict(
            zip((metrics.GAME_SHARE, metrics.ACTING_SHARE, metrics.LEARNING_SHARE), self, strict=True)
        )

    def describe(self, settings: RunSettings, behaviors: Iterable[BehaviorAppeared]) -> str:
        shares = ", ".join(f"{metric.label} {share:.0%}" for metric, share in self.by_metric().items())
        return f"Time: {shares}. For more speed, {self._advice(settings, list(behaviors))}."

    def _advice(self, settings: RunSettings, behaviors: list[BehaviorAppeared]) -> str:
        env, blocks = settings.env_settings, [settings.of_behavior(one.behavior) for one in behaviors]
        has_cameras = any(len(s.shape) == IMAGE for one in behaviors for s in one.spec.observation_specs)
        if self.game == max(self):
            if env.is_python_game and env.num_areas == 1:
                return "step several instances together with --num-areas"
            if env.is_launched_by_hand and env.num_envs == 1:
                return "build the game and pass it with --env"
            has_free_cores = env.ray or env.num_envs < usable_cores() - 2
            if has_free_cores:
                return "run more copies with --num-envs"
            return "make the game's step() quicker" if env.is_python_game else "put more agents in the scene"
        if self.acting == max(self):
            if env.is_python_game and not has_cameras:
                return "step more instances together with --num-areas"
            return "make the cameras smaller" if has_cameras else "let more agents decide in each step"
        is_large = has_cameras or any(b.network_settings.hidden_units >= _LARGE_NETWORK for b in blocks)
        if is_large and settings.torch_settings.device in (None, "cpu"):
            return "learn on a GPU with --torch-device"
        return "raise steps_per_update" if any(b.is_off_policy for b in blocks) else "raise batch_size"


class Stopwatch:
    """Updates come in bursts, so a split covers everything since the first step."""

    def __init__(self) -> None:
        self.split: TimeSplit | None = None
        self._started_at: float | None = None
        self._response_count = 0

    def read(self, director: Director) -> None:
        responding, learning, response_count = director.time_spent
        # A response is counted only when it is over, so a reading during a long one would blame the game.
        if response_count == self._response_count:
            return
        self._response_count = response_count
        if self._started_at is None:
            self._started_at = time.monotonic() - responding
        total = max(time.monotonic() - self._started_at, responding)
        if total >= _SECONDS_MEASURED:
            busy = responding / total
            self.split = TimeSplit(1 - busy, max(busy - learning / total, 0), learning / total)
