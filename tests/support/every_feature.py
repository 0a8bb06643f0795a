"""A short run of an algorithm with every kind of sensor, action and reward signal."""

import numpy as np
import pytest

from tests.support.builders import make_settings, make_spec, make_steps
from tests.support.demos import random_play, write_demo
from tests.support.training import Training, save
from trainer.storage.folder import RunFolder

SPEC = make_spec([3, (3, 20, 20), (4, 2), 2], 2, (3, 2), goals=[3])
for_every_algorithm = pytest.mark.parametrize("algorithm", ["ppo", "sac", "poca"])
with_and_without_memory = pytest.mark.parametrize(
    "memory", [None, {"sequence_length": 4, "memory_size": 8}], ids=["plain", "memory"]
)


def trained(algorithm, memory, device, folder):
    demo = str(write_demo(folder / "expert.demo", SPEC, random_play(SPEC, 12)))
    small = {"network_settings": {"hidden_units": 8, "normalize": True}}
    gail = small | {"demo_path": demo, "use_actions": True, "use_vail": True}
    settings = make_settings(
        trainer_type=algorithm,
        batch_size=16,
        buffer_size=48,
        time_horizon=4,
        network_settings=small["network_settings"] | {"memory": memory},
        reward_signals={"extrinsic": {}, "curiosity": small, "rnd": small, "gail": gail},
        behavioral_cloning={"demo_path": demo},
        **{"steps_per_update": 1} if algorithm == "sac" else {},
    )
    training, random = Training(settings, device=device), np.random.default_rng(0)
    for exchange in range(28 if algorithm == "sac" else 32):
        seen = [random.random((4, *sensor.shape)) for sensor in SPEC.observation_specs]
        seen[1], seen[3] = (seen[1] * 255).astype(np.uint8), seen[3].round()
        training.respond(
            make_steps(SPEC, range(4), random.random(4) < 0.1, random.random(4), seen, group_ids=1)
        )
        if exchange == 20:
            save(training.learners["Test"], RunFolder(folder))
            training.learners["Test"].load(RunFolder(folder).checkpoint("Test"), True)
    return training
