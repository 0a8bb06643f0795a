"""ViZDoom's scenarios as a screen game's agent would see them: small gray pictures and nothing else."""

import importlib
from typing import Any

import gymnasium
import numpy as np

from communicator.bridges.frames import Frames

_FRAMES = Frames(size=(64, 48), grayscale=True)


def pixels(scenario: str) -> gymnasium.Env[Any, Any]:
    importlib.import_module("vizdoom.gymnasium_wrapper")
    env = gymnasium.make(f"Vizdoom{scenario}-v1", frame_skip=4, screen_resolution="RES_160X120")
    space = gymnasium.spaces.Box(0, 255, _FRAMES.shape_of((3, 120, 160)), np.uint8)
    return gymnasium.wrappers.TransformObservation(
        env, lambda seen: _FRAMES.shrunk(seen["screen"].transpose(2, 0, 1)), space
    )
