"""A demonstration of the balance sample, by a controller that never drops the ball."""

from pathlib import Path

import numpy as np
from mlagents_envs.base_env import (
    ActionSpec,
    BehaviorSpec,
    DimensionProperty,
    ObservationSpec,
    ObservationType,
)

from communicator.game import DECISION, INTERRUPTED, Actions, Steps
from communicator.unity.demo_writer import DemoWriter
from unity_sample.twins.balance import Balance

_EPISODE_LENGTH = 100
_GAINS = np.array([-8.0, -1.0, -2.0, 0.0])  # on the tilt, the position, the velocity and the last push


def write_demo(path: Path, step_count: int = 2000) -> None:
    sensor = ObservationSpec((8,), (DimensionProperty.NONE,), ObservationType.DEFAULT, "VectorSensor_size8")
    scene, spec, zero = Balance(1, seed=0), BehaviorSpec([sensor], ActionSpec(2, ())), np.zeros(1, np.float32)

    def record(kind: int) -> Steps:
        kinds, groups, allowed = np.array([kind], np.int8), zero.astype(np.int32), np.ones((1, 0), bool)
        return Steps("Balance", 0, spec, [0], kinds, scene.observe(), zero + 0.1, zero, groups, allowed)

    with path.open("wb") as file:
        writer = DemoWriter(file, record(DECISION))
        for _ in range(step_count // _EPISODE_LENGTH):
            scene.begin_episodes(np.array([0]), lambda _, default: default)
            actions = Actions(np.zeros((1, 2)), np.zeros((1, 0), np.int64))
            for _ in range(_EPISODE_LENGTH):
                writer.add(record(DECISION), actions)
                actions = actions._replace(
                    continuous=(_GAINS @ scene.observe()[0].reshape(1, 4, 2)).clip(-1, 1)
                )
                scene.act(actions)
            writer.add(record(INTERRUPTED), actions)
        writer.finish()
