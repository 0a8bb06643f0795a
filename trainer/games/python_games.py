"""Turns gym:ID, python:MODULE:FACTORY, or what a program passed in, into games."""

import ast
import contextlib
import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from communicator import user_code
from communicator.bridges.driver import LocalGame
from communicator.bridges.frames import Frames
from communicator.bridges.hosting import HostedGame
from communicator.bridges.recipe import Recipe, world_of
from communicator.game import Game
from communicator.restarts import RestartLimits
from trainer.config.fields import INT32_MAX
from trainer.config.settings import EnvSettings
from trainer.errors import TrainerError

MAX_INSTANCES = 100_000
_WORDS = {"true": True, "false": False, "null": None, "none": None}


def create_python_games(
    env: EnvSettings, passed: Any, seed: int, log_folder: Path, limits: RestartLimits, indices: Sequence[int]
) -> dict[int, Game]:
    frames, name = Frames(env.frame_stack, env.image_size, env.grayscale), str(env.env_path)
    if passed is None and name.startswith("object:"):
        raise TrainerError(
            f"This run's game ({name.removeprefix('object:')}) was passed in from Python. Pass it again, or "
            "name it with --env python:MODULE:FACTORY."
        )
    if env.num_areas > MAX_INSTANCES:
        raise TrainerError(f"A Python game can have {MAX_INSTANCES:,} instances. Lower num_areas.")
    if passed is not None and not callable(passed):
        if env.num_envs > 1 or env.num_areas > 1:
            raise TrainerError(
                "An environment that exists already cannot be copied. Pass a function that makes one, or "
                "set num_envs and num_areas to 1."
            )
        instances = list(passed) if isinstance(passed, (list, tuple)) and passed else [passed]
        if sys.platform == "darwin" and getattr(instances[0], "render_mode", None) == "human":
            raise TrainerError(
                "On macOS a window needs its own process. Pass a function that makes the environment."
            )
        return {0: LocalGame(world_of(instances, seed, frames).advance)}
    source, arguments = passed or registered_here(name) or name, _arguments(env.env_args or [])
    return {
        index: HostedGame(
            Recipe(source, arguments, env.num_areas, (seed + index) & INT32_MAX, frames),
            log_folder / f"Player-{index}.log",
            env.timeout_wait,
            limits,
        )
        for index in indices
    }


def registered_here(name: str) -> Any:
    """A child process would not know an id that the calling script has registered."""
    gymnasium = sys.modules.get("gymnasium")
    spec = (
        gymnasium.registry.get(name.removeprefix("gym:")) if gymnasium and name.startswith("gym:") else None
    )
    if spec and str(spec.entry_point).startswith("__main__:"):
        spec = dataclasses.replace(spec, entry_point=user_code.find(spec.entry_point))
    return spec.make if spec else None


def _arguments(words: list[str]) -> dict[str, Any]:
    arguments = {}
    for word in words:
        key, equals, text = word.partition("=")
        key = key.lstrip("-").replace("-", "_")
        if not (equals and key.isidentifier()):
            raise TrainerError(f"--env-args {word}: a Python game takes KEY=VALUE, such as frame_skip=4.")
        arguments[key] = _WORDS.get(text.lower(), text)
        with contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            arguments[key] = ast.literal_eval(text)
    return arguments
