"""Read a sign at the start of a corridor, and turn its way at the end. The twin of CorridorAgent.cs."""

import numpy as np

from communicator.game import Actions, Array
from communicator.unity.agents import Behavior, vector_sensor
from unity_sample.twins.scene import Parameters, Scene

LAST_CELL = 10
CELLS_WITH_SIGN = 2
REWARD_PER_DECISION = -0.005
REWARD_FOR_RIGHT_TURN = 1.0
REWARD_FOR_WRONG_TURN = -0.1

FORWARD, LEFT, RIGHT = 1, 2, 3  # action 0 waits


class Corridor(Scene):
    max_decisions = 100

    def __init__(self, agent_count: int, seed: int, behavior_name: str | None = None) -> None:
        self.behavior = Behavior(behavior_name or "Corridor", [vector_sensor(4)], branch_sizes=[4])
        self._random = np.random.default_rng(seed)
        self._cell = np.zeros(agent_count, np.int64)
        self._sign = np.zeros(agent_count, np.int64)

    def begin_episodes(self, agents: Array, parameters: Parameters) -> None:
        self._cell[agents] = 0
        self._sign[agents] = self._random.integers(LEFT, RIGHT + 1, len(agents))

    def observe(self) -> list[Array]:
        seen = self._sign * (self._cell < CELLS_WITH_SIGN)
        return [np.stack([seen == LEFT, seen == RIGHT, self._cell / LAST_CELL, self._cell == LAST_CELL], 1)]

    def act(self, actions: Actions) -> tuple[Array, Array]:
        action = actions.discrete[:, 0]
        turned = (self._cell == LAST_CELL) & (action >= LEFT)
        self._cell += (action == FORWARD) & (self._cell < LAST_CELL)
        prize = np.where(action == self._sign, REWARD_FOR_RIGHT_TURN, REWARD_FOR_WRONG_TURN)
        return REWARD_PER_DECISION + turned * prize, turned
