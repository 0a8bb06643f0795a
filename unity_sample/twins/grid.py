"""Walk to the green square and not into the red one, seeing only a camera. The twin of GridAgent.cs."""

import functools

import numpy as np

from communicator.game import Actions, Array
from communicator.unity.agents import Behavior, Sensor, encode_png
from unity_sample.twins.scene import Parameters, Scene

CELLS_PER_SIDE = 5
PIXELS_PER_CELL = 16
PIXELS_PER_SIDE = 84
REWARD_PER_DECISION = -0.01
REWARD_FOR_GOAL = 1.0
REWARD_FOR_PIT = -1.0

_MOVES = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])  # stay, up, down, left, right


class Grid(Scene):
    max_decisions = 50
    pixels_per_side = PIXELS_PER_SIDE

    def __init__(self, agent_count: int, seed: int, behavior_name: str | None = None) -> None:
        camera = Sensor("CameraSensor", (3, self.pixels_per_side, self.pixels_per_side), is_png=True)
        self.behavior = Behavior(behavior_name or "Grid", [camera], branch_sizes=[len(_MOVES)])
        self._random = np.random.default_rng(seed)
        # Rows from the top, and columns. In the order of their colors: red, green, blue.
        self._cells = np.zeros((agent_count, 3, 2), np.int64)
        self._pit, self._goal, self._walker = self._cells.transpose(1, 0, 2)

    def begin_episodes(self, agents: Array, parameters: Parameters) -> None:
        numbers = self._random.random((len(agents), CELLS_PER_SIDE**2)).argsort()[:, :3]
        self._cells[agents] = np.stack(np.divmod(numbers, CELLS_PER_SIDE), -1)

    def observe(self) -> list[Array]:
        return [
            np.array(
                [_photograph(self.pixels_per_side, *cells) for cells in self._cells.reshape(-1, 6).tolist()],
                object,
            )
        ]

    def forbidden(self) -> Array:
        reached = self._walker[:, None] + _MOVES
        return ((reached < 0) | (reached >= CELLS_PER_SIDE)).any(2)

    def act(self, actions: Actions) -> tuple[Array, Array]:
        self._walker[:] = (self._walker + _MOVES[actions.discrete[:, 0]]).clip(0, CELLS_PER_SIDE - 1)
        won, fell = (self._walker == self._goal).all(1), (self._walker == self._pit).all(1)
        return REWARD_PER_DECISION + won * REWARD_FOR_GOAL + fell * REWARD_FOR_PIT, won | fell


@functools.cache
def _photograph(side: int, *cells: int) -> bytes:
    picture = np.zeros((3, side, side), np.uint8)
    margin = (side - CELLS_PER_SIDE * PIXELS_PER_CELL) // 2
    for color, (top, left) in enumerate(np.reshape(cells, (3, 2)) * PIXELS_PER_CELL + margin):
        square = picture[:, top : top + PIXELS_PER_CELL, left : left + PIXELS_PER_CELL]
        square[:] = 0
        square[color] = 255
    return encode_png(picture)
