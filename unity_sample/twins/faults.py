"""The usual mistakes, made on purpose in any scene, to show what the trainer says of each."""

import sys

import numpy as np

from communicator.game import Actions, Array
from communicator.unity.agents import encode_png
from unity_sample.twins.scene import Parameters, Scene

FAULTS = ("endless", "one-step", "no-reward", "random-reward", "frozen", "blank", "huge")
_CAMERA_SHAPE = (3, 84, 84)


class Faulty(Scene):
    def __init__(self, scene: Scene, fault: str, seed: int) -> None:
        self.behavior, self.rival, self.group_ids = scene.behavior, scene.rival, scene.group_ids
        self.max_decisions = {"endless": sys.maxsize, "one-step": 1}.get(fault, scene.max_decisions)
        self._scene, self._fault, self._random = scene, fault, np.random.default_rng(seed)
        self._first_seen: list[Array] = []
        self._gray = encode_png(np.full(_CAMERA_SHAPE, 205, np.uint8))

    def begin_episodes(self, agents: Array, parameters: Parameters) -> None:
        self._scene.begin_episodes(agents, parameters)

    def observe(self) -> list[Array]:
        seen = self._scene.observe()
        if self._fault == "frozen":
            self._first_seen = self._first_seen or [values.copy() for values in seen]
            return self._first_seen
        if self._fault == "blank":
            return [np.array([self._gray] * len(v), object) if v.dtype == object else 0 * v for v in seen]
        if self._fault == "huge":
            return [values if values.dtype == object else 1000 * values for values in seen]
        return seen

    def forbidden(self) -> Array | None:
        return self._scene.forbidden()

    def act(self, actions: Actions) -> tuple[Array, Array]:
        rewards, done = self._scene.act(actions)
        if self._fault == "no-reward":
            rewards = 0 * rewards
        elif self._fault == "random-reward":
            rewards = self._random.normal(size=len(rewards))
        return rewards, done & (self._fault != "endless")
