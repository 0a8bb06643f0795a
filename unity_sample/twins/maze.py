"""Find the far end of a maze, where the only reward is. The twin of MazeAgent.cs."""

import numpy as np

from communicator.game import Actions, Array
from communicator.unity.agents import Behavior, vector_sensor
from unity_sample.twins.scene import Parameters, Scene

REWARD_FOR_EXIT = 1.0
CELLS_PER_SIDE = 9

_PLAN = (
    "#########",
    "#S..#...#",
    "###.#.#.#",
    "#...#.#.#",
    "#.###.#.#",
    "#.#...#.#",
    "#.#.###.#",
    "#...#E..#",
    "#########",
)
_CELLS = np.array(list("".join(_PLAN)))
_MOVES = np.array([-CELLS_PER_SIDE, CELLS_PER_SIDE, -1, 1])  # up, down, left, right


class Maze(Scene):
    max_decisions = 70

    def __init__(self, agent_count: int, seed: int, behavior_name: str | None = None) -> None:
        sensors = [vector_sensor(len(_CELLS))]
        self.behavior = Behavior(behavior_name or "Maze", sensors, branch_sizes=[len(_MOVES)])
        self._cell = np.zeros(agent_count, np.int64)

    def begin_episodes(self, agents: Array, parameters: Parameters) -> None:
        self._cell[agents] = np.argmax(_CELLS == "S")

    def observe(self) -> list[Array]:
        return [self._cell[:, None] == np.arange(len(_CELLS))]

    def act(self, actions: Actions) -> tuple[Array, Array]:
        reached = self._cell + _MOVES[actions.discrete[:, 0]]
        self._cell = np.where(_CELLS[reached] == "#", self._cell, reached)
        is_out = _CELLS[self._cell] == "E"
        return REWARD_FOR_EXIT * is_out, is_out
