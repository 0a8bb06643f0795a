"""Drive 39 springy joints to follow a dance. The twin of BodyAgent.cs.

It has as many observations and actions as Unity's Walker example.
"""

import numpy as np

from communicator.game import Actions, Array
from communicator.unity.agents import Behavior, vector_sensor
from unity_sample.twins.scene import Parameters, Scene

BONES = 13
JOINTS = 39  # three axes for each bone
SECONDS_PER_DECISION = 0.1
STRENGTH = 12.0
DAMPING = 4.0
SPRING = 2.0  # pulls each joint towards the same axis of the bone before it
SWING = 0.8  # radians
PHASE_PER_JOINT = 0.7
SLOWEST_TEMPO = 0.05  # radians for each decision
FASTEST_TEMPO = 0.15
STRICTNESS = 3.0
BEST_REWARD_PER_DECISION = 1.0


class Body(Scene):
    max_decisions = 200

    def __init__(self, agent_count: int, seed: int, behavior_name: str | None = None) -> None:
        self.behavior = Behavior(
            behavior_name or "Body", [vector_sensor(6 * JOINTS + 9)], continuous_size=JOINTS
        )
        self._random = np.random.default_rng(seed)
        self._state = np.zeros((3, agent_count, JOINTS))
        self._angles, self._speeds, self._torques = self._state
        self._phase, self._tempo = np.zeros((2, agent_count, 1))

    def begin_episodes(self, agents: Array, parameters: Parameters) -> None:
        self._state[:, agents] = 0
        self._phase[agents] = self._random.uniform(0, 2 * np.pi, (len(agents), 1))
        self._tempo[agents] = self._random.uniform(SLOWEST_TEMPO, FASTEST_TEMPO, (len(agents), 1))

    def observe(self) -> list[Array]:
        angles, pose = self._angles, self._pose()
        joints = [np.sin(angles), np.cos(angles), self._speeds, self._torques, pose, pose - angles]
        leaning = self._state[:2].reshape(2, -1, BONES, 3).mean(2)
        return [np.concatenate([*joints, *leaning, np.sin(self._phase), np.cos(self._phase), self._tempo], 1)]

    def act(self, actions: Actions) -> tuple[Array, Array]:
        self._torques[:] = actions.continuous.clip(-1, 1)
        bends = self._angles.copy()
        bends[:, 3:] -= self._angles[:, :-3]
        pushes = STRENGTH * self._torques - DAMPING * self._speeds - SPRING * bends
        self._speeds += SECONDS_PER_DECISION * pushes
        self._angles += SECONDS_PER_DECISION * self._speeds
        self._phase += self._tempo
        error = np.square(self._pose() - self._angles).mean(1)
        return BEST_REWARD_PER_DECISION / (1 + STRICTNESS * error), np.zeros(len(error), np.bool_)

    def _pose(self) -> Array:
        return SWING * np.sin(self._phase + PHASE_PER_JOINT * np.arange(JOINTS))
