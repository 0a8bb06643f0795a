"""The samples, and games of other shapes that only the benchmarks play. It runs as a build."""

import numpy as np

from communicator.game import Array
from communicator.unity.agents import Behavior, Sensor, vector_sensor
from unity_sample.__main__ import TWINS, main
from unity_sample.twins.balance import Balance
from unity_sample.twins.grid import Grid

_RAY_SENSORS, _RAY_VALUES = 3, 105  # seven rays, three tags and three stacked frames, as in Unity's PushBlock
_BOARD = 8, 9, 8  # kinds of piece, rows and columns


class Rays(Balance):
    def __init__(self, agent_count: int, seed: int, behavior_name: str | None = None) -> None:
        super().__init__(agent_count, seed)
        rays = [Sensor(f"RayPerceptionSensor{number}", (_RAY_VALUES,)) for number in range(_RAY_SENSORS)]
        self.behavior = Behavior("Rays", [*rays, vector_sensor(8)], continuous_size=2)
        self._watched = np.random.default_rng(0).integers(8, size=(_RAY_SENSORS, _RAY_VALUES))

    def observe(self) -> list[Array]:
        (state,) = super().observe()
        return [*(state[:, columns].clip(0, 1) for columns in self._watched), state]


class Camera(Grid):
    pixels_per_side = 128

    def __init__(self, agent_count: int, seed: int, behavior_name: str | None = None) -> None:
        super().__init__(agent_count, seed, "Camera")


class Board(Grid):
    def __init__(self, agent_count: int, seed: int, behavior_name: str | None = None) -> None:
        super().__init__(agent_count, seed)
        self.behavior = Behavior("Board", [Sensor("Match3Sensor", _BOARD)], branch_sizes=[5])

    def observe(self) -> list[Array]:
        boards = np.zeros((len(self._cells), *_BOARD), np.float32)
        agents, pieces = np.indices(self._cells.shape[:2])
        boards[agents, pieces, self._cells[..., 0], self._cells[..., 1]] = 1
        return [boards]


class FlatBoard(Board):
    def __init__(self, agent_count: int, seed: int, behavior_name: str | None = None) -> None:
        super().__init__(agent_count, seed)
        self.behavior = Behavior("Flat", [vector_sensor(self.observe()[0].shape[1])], branch_sizes=[5])

    def observe(self) -> list[Array]:
        (boards,) = super().observe()
        return [boards[:, : self._cells.shape[1]].reshape(len(boards), -1)]


class Pair(Balance):
    def __init__(self, agent_count: int, seed: int, behavior_name: str | None = None) -> None:
        super().__init__(agent_count, seed, "Pair")
        self.rival = Behavior("Other", [vector_sensor(8)], continuous_size=2)


if __name__ == "__main__":
    TWINS.update(rays=Rays, camera=Camera, board=Board, flat=FlatBoard, pair=Pair)
    main()
