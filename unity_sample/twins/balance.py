"""Tilt a tray to keep a ball on it. The twin of BalanceAgent.cs, which has the same numbers and formulas."""

import numpy as np

from communicator.game import Actions, Array
from communicator.unity.agents import Behavior, vector_sensor
from unity_sample.twins.scene import Parameters, Scene

SECONDS_PER_DECISION = 0.1
TRAY_HALF_WIDTH = 2.5
TILT_PER_DECISION = 0.05  # radians, at full action
MAX_TILT = 0.45
START_TILT = 0.18
START_OFFSET = 1.5
ROLLING_SHARE = 5 / 7  # of gravity along the slope; the rest spins a solid ball up
REWARD_PER_DECISION = 0.1
REWARD_FOR_DROPPING = -1.0


class Balance(Scene):
    max_decisions = 1000

    def __init__(self, agent_count: int, seed: int, behavior_name: str | None = None) -> None:
        self.behavior = Behavior(behavior_name or "Balance", [vector_sensor(8)], continuous_size=2)
        self._random = np.random.default_rng(seed)
        self._pull = np.zeros((agent_count, 1))  # speed gained in a decision on a vertical tray
        # Each part has an x and a z column. Together they are the observation.
        self._state = np.zeros((4, agent_count, 2))
        self._tilt, self._position, self._velocity, self._last_push = self._state

    def begin_episodes(self, agents: Array, parameters: Parameters) -> None:
        gravities = np.array([[parameters("gravity", 9.81)] for _ in agents])
        self._pull[agents] = ROLLING_SHARE * SECONDS_PER_DECISION * gravities
        self._state[:, agents] = 0
        self._tilt[agents] = self._random.uniform(-START_TILT, START_TILT, (len(agents), 2))
        self._position[agents] = self._random.uniform(-START_OFFSET, START_OFFSET, (len(agents), 2))

    def observe(self) -> list[Array]:
        return [self._state.transpose(1, 0, 2).reshape(-1, 8)]

    def act(self, actions: Actions) -> tuple[Array, Array]:
        self._last_push[:] = _clamp(actions.continuous, 1)
        self._tilt[:] = _clamp(self._tilt + TILT_PER_DECISION * self._last_push, MAX_TILT)
        self._velocity += self._pull * np.sin(self._tilt)
        self._position += SECONDS_PER_DECISION * self._velocity
        outside = np.abs(self._position) > TRAY_HALF_WIDTH
        dropped = outside[:, 0] | outside[:, 1]
        return np.where(dropped, REWARD_FOR_DROPPING, REWARD_PER_DECISION), dropped


def _clamp(values: Array, limit: float) -> Array:
    # np.clip spends longer checking its arguments than this takes.
    return np.minimum(np.maximum(values, -limit), limit)
