import math

import numpy as np
import pytest

from benchmarks.rows import Row
from benchmarks.running import running
from communicator.game import Actions
from tests.support.outside import PEER, needs_mlagents_learn
from unity_sample.twins import balance


def test_one_decision_by_hand():
    scene = balance.Balance(agent_count=1, seed=0)
    scene.begin_episodes(np.array([0]), {"gravity": 14}.get)
    tilt, _, position = scene.observe()[0][0, :3].tolist()
    rewards, done = scene.act(Actions(np.array([[2.0, 0.0]]), np.zeros((1, 0))))
    velocity = math.sin(tilt + 0.05)  # 5/7 of 14, for a tenth of a second
    assert scene.observe()[0][0, ::2].tolist() == pytest.approx(
        [tilt + 0.05, position + velocity / 10, velocity, 1]
    )
    assert (rewards.tolist(), done.tolist()) == ([0.1], [False])


@needs_mlagents_learn
def test_mlagents_learn_trains_the_twin():
    row = Row(
        agents=64,
        timed_steps=0,
        changes={
            "max_steps": 25000,
            "hyperparameters": {"buffer_size": 1024, "batch_size": 256, "learning_rate": 1e-3},
        },
    )
    with running(PEER / "mlagents-learn", row, seed=1) as run:
        run.wait_until(lambda: False, poll_seconds=0.5)
        (_, first), (_, second) = run.summaries()
    assert second > first
