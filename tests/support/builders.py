"""Small specs, steps and settings."""

import numpy as np
from mlagents_envs.base_env import (
    ActionSpec,
    BehaviorSpec,
    DimensionProperty,
    ObservationSpec,
    ObservationType,
)

from communicator.game import Steps
from communicator.unity.agents import Behavior, Records, vector_sensor
from trainer.config.loading import load_settings
from trainer.config.overrides import Override


def make_spec(sensors=(1,), continuous=1, branches=(), goals=()):
    """A sensor is a vector's size, or a shape. `goals` are the indices of those that are goal signals."""
    observations = []
    for index, sensor in enumerate(sensors):
        shape = (sensor,) if isinstance(sensor, int) else tuple(sensor)
        first = DimensionProperty.VARIABLE_SIZE if len(shape) == 2 else DimensionProperty.NONE
        properties = (first, *[DimensionProperty.NONE] * (len(shape) - 1))
        kind = ObservationType.GOAL_SIGNAL if index in goals else ObservationType.DEFAULT
        observations.append(ObservationSpec(shape, properties, kind, f"sensor{index}"))
    return BehaviorSpec(observations, ActionSpec(continuous, tuple(branches)))


def make_steps(
    spec,
    agent_ids,
    kinds=0,
    rewards=0.0,
    observations=None,
    allowed=True,
    group_rewards=0.0,
    group_ids=0,
    team=0,
    behavior="Test",
):
    count = len(agent_ids)
    observations = observations or [np.zeros((count, *sensor.shape)) for sensor in spec.observation_specs]
    return Steps(
        behavior=behavior,
        team=team,
        spec=spec,
        agent_ids=list(agent_ids),
        kinds=np.full(count, kinds, np.int8),
        observations=[
            seen if seen.dtype == np.uint8 else seen.astype(np.float32)
            for seen in map(np.asarray, observations)
        ],
        rewards=np.full(count, rewards, np.float32),
        group_rewards=np.full(count, group_rewards, np.float32),
        group_ids=np.full(count, group_ids, np.int32),
        allowed_actions=np.full((count, sum(spec.action_spec.discrete_branches)), allowed, bool),
    )


def decisions(name="Ball", count=4, kind=0):
    """What a game would send."""
    behavior = Behavior(name, [vector_sensor(2)], 1)
    return Records(behavior, np.arange(count), np.full(count, kind), [np.zeros((count, 2))], np.ones(count))


def make_settings(**values):
    return load_settings(
        None, [Override(key, value, "test") for key, value in values.items()]
    ).default_settings
