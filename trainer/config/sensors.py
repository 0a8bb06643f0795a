"""The kinds of sensor, and what a behavior's settings make of them."""

import re

from mlagents_envs.base_env import BehaviorSpec, ObservationType

from trainer.config.behavior import NetworkSettings

# A sensor's kind is the rank of its shape.
VECTOR, ENTITIES, IMAGE = 1, 2, 3

# The shortest side of an image that each vis_encode_type can take.
SMALLEST_IMAGE = {
    "nature_cnn": 36,
    "simple": 20,
    "standardized": 20,
    "resnet": 15,
    "match3": 5,
    "fully_connected": 1,
}

# In a model's metadata, where they apply.
INTERFACE_KEY = "trainer.interface"  # a Python game's spaces
BARRACUDA_KEY = "trainer.swaps_buffer_axes"


def steering_goals(spec: BehaviorSpec, settings: NetworkSettings) -> list[int]:
    """The sensors that feed the hypernetwork. Other goal signals are plain observations."""
    if settings.goal_conditioning_type == "none" or settings.encoder:
        return []
    return [
        index
        for index, sensor in enumerate(spec.observation_specs)
        if sensor.observation_type == ObservationType.GOAL_SIGNAL
        and len(sensor.shape) != ENTITIES
        and all(sensor.shape)
    ]


def stack_size(sensor_name: str) -> int:
    """From the name that Unity gives a stacked sensor."""
    match = re.match(r"StackingSensor_size([1-9][0-9]{0,3})_", sensor_name)
    return int(match[1]) if match else 1
