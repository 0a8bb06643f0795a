"""Writes .demo files as Unity's current packages do."""

import io

import numpy as np
from google.protobuf import proto
from mlagents_envs.base_env import ObservationType

from communicator.game import DECISION, DONE
from communicator.unity import schema
from communicator.unity.agents import Behavior, Records, Sensor


def behavior_of(spec, name="Test", team=0):
    sensors = [
        Sensor(sensor.name, sensor.shape, sensor.observation_type == ObservationType.GOAL_SIGNAL)
        for sensor in spec.observation_specs
    ]
    return Behavior(name, sensors, *spec.action_spec, team)


def random_play(spec, length, seed=0):
    random, (size, branches) = np.random.default_rng(seed), spec.action_spec
    return [
        [
            (
                [random.random(s.shape).round(1) for s in spec.observation_specs],
                random.uniform(-1, 1, size),
                random.integers(0, np.array(branches, int)),
            )
            for _ in range(length)
        ]
        for _ in range(2)
    ]


def write_demo(path, spec, episodes, is_closed=True):
    """An episode is a list of (observations, continuous actions, discrete actions)."""
    behavior, pairs = behavior_of(spec), []
    for episode in episodes:
        stored = [
            np.zeros(size, int) for size in (spec.action_spec.continuous_size, spec.action_spec.discrete_size)
        ]
        for kind, (observations, *chosen) in [*((DECISION, step) for step in episode), (DONE, episode[-1])]:
            seen = [np.array([values]) for values in observations]
            payload = behavior.encode(Records(behavior, np.array([0]), np.array([kind]), seen, np.zeros(1)))
            action = pairs[-1].action if kind == DONE else {"continuous": stored[0], "discrete": stored[1]}
            pairs.append(schema.DemoPair(record=schema.Records.FromString(payload).rows[0], action=action))
            stored = chosen
    header, file = schema.DemoHeader(version=1, record_count=len(pairs) * is_closed), io.BytesIO()
    proto.serialize_length_prefixed(header, file)
    file.seek(33)
    for message in (schema.BrainParameters(name=behavior.wire_name), *pairs):
        proto.serialize_length_prefixed(message, file)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(file.getvalue() + header.SerializeToString() * is_closed)
    return path
