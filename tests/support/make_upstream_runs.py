"""Run by the Python of mlagents-learn: its own trainers save a run for each case in the given JSON."""

import json
import sys

import numpy as np
import torch
from mlagents.plugins.trainer_type import register_trainer_plugins
from mlagents.trainers.behavior_id_utils import BehaviorIdentifiers
from mlagents.trainers.environment_parameter_manager import EnvironmentParameterManager
from mlagents.trainers.settings import RunOptions
from mlagents.trainers.trainer import TrainerFactory
from mlagents_envs.base_env import (
    ActionSpec,
    BehaviorSpec,
    DimensionProperty,
    ObservationSpec,
    ObservationType,
)

PROPERTIES = {1: (1,), 2: (4, 1), 3: (1, 2, 2)}

register_trainer_plugins()
for folder, (shapes, goals, settings) in json.loads(sys.argv[1]).items():
    sensors = [
        ObservationSpec(
            tuple(shape),
            tuple(map(DimensionProperty, PROPERTIES[len(shape)])),
            ObservationType(int(i in goals)),
            "",
        )
        for i, shape in enumerate(shapes)
    ]
    behaviors = RunOptions.from_dict({"behaviors": {"Test": settings}}).behaviors
    trainer = TrainerFactory(behaviors, folder, True, False, 0, EnvironmentParameterManager()).generate(
        "Test"
    )
    name = BehaviorIdentifiers.from_name_behavior_id("Test?team=0")
    policy = trainer.create_policy(name, BehaviorSpec(sensors, ActionSpec(2, (3, 2))))
    trainer.add_policy(name, policy)
    policy.set_step(1234)
    # Every weight and statistic differs from its start, as after training.
    for key, tensor in policy.actor.state_dict().items():
        if "." in key:
            tensor += (
                3
                if key.endswith("steps")
                else torch.rand_like(tensor)
                if "running" in key
                else torch.randn_like(tensor) * 0.3 / np.sqrt(tensor[0].numel())
            )
    trainer.save_model()
