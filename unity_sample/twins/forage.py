"""Among a varying number of items, fetch one of the wanted color. The twin of ForageAgent.cs."""

import numpy as np

from communicator.game import Actions, Array
from communicator.unity.agents import Behavior, Sensor
from unity_sample.twins.scene import Parameters, Scene

MIN_ITEMS = 2
MAX_ITEMS = 8
NEAREST_ITEM = 0.4
FARTHEST_ITEM = 1.0
REACH = 0.2
STRIDE = 0.2  # along each axis, at full action
REWARD_PER_DECISION = -0.01
REWARD_FOR_WANTED = 1.0
REWARD_FOR_OTHER = -0.5


class Forage(Scene):
    max_decisions = 50

    def __init__(self, agent_count: int, seed: int, behavior_name: str | None = None) -> None:
        sensors = [Sensor("BufferSensor", (MAX_ITEMS, 4)), Sensor("Wanted", (2,), is_goal=True)]
        self.behavior = Behavior(behavior_name or "Forage", sensors, continuous_size=2)
        self._random = np.random.default_rng(seed)
        self._offsets = np.zeros((agent_count, MAX_ITEMS, 2))  # from the agent, in x and z
        self._colors = np.zeros((agent_count, MAX_ITEMS), np.int64)
        self._exists = np.zeros((agent_count, MAX_ITEMS), np.bool_)
        self._wanted = np.zeros(agent_count, np.int64)

    def begin_episodes(self, agents: Array, parameters: Parameters) -> None:
        random, shape = self._random, (len(agents), MAX_ITEMS)
        counts = random.integers(MIN_ITEMS, MAX_ITEMS + 1, len(agents))
        self._exists[agents] = np.arange(MAX_ITEMS) < counts[:, None]
        angles, distances = (
            random.uniform(0, 2 * np.pi, shape),
            random.uniform(NEAREST_ITEM, FARTHEST_ITEM, shape),
        )
        self._offsets[agents] = np.stack([distances * np.cos(angles), distances * np.sin(angles)], -1)
        self._colors[agents] = random.integers(0, 2, shape)
        self._wanted[agents] = self._colors[agents, random.integers(0, counts)]

    def observe(self) -> list[Array]:
        items = np.concatenate([self._offsets, np.eye(2)[self._colors]], -1)
        return [items * self._exists[..., None], np.eye(2)[self._wanted]]

    def act(self, actions: Actions) -> tuple[Array, Array]:
        self._offsets -= STRIDE * actions.continuous.clip(-1, 1)[:, None]
        distances = np.where(self._exists, np.linalg.norm(self._offsets, axis=2), np.inf)
        fetched = distances.min(1) < REACH
        color = self._colors[np.arange(len(distances)), distances.argmin(1)]
        prize = np.where(color == self._wanted, REWARD_FOR_WANTED, REWARD_FOR_OTHER)
        return REWARD_PER_DECISION + fetched * prize, fetched
