"""How to make a Python game, and which kind it turns out to be."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from mlagents_envs.base_env import BaseEnv

from communicator import user_code
from communicator.bridges.base_env_world import BaseEnvWorld
from communicator.bridges.driver import Advance
from communicator.bridges.frames import Frames
from communicator.bridges.gym_world import GymWorld
from communicator.bridges.world import World
from communicator.bridges.zoo_world import ZooWorld
from communicator.errors import GameError

_KINDS = "a Gymnasium environment, a PettingZoo parallel environment or a BaseEnv of mlagents_envs"


class Recipe(NamedTuple):
    source: str | Callable[..., Any]  # gym:ID, python:MODULE:FACTORY, or the factory itself
    arguments: Mapping[str, Any]
    instance_count: int
    seed: int
    frames: Frames

    @contextlib.contextmanager
    def opened(self) -> Iterator[Advance]:
        factory = _factory(self.source) if isinstance(self.source, str) else self.source
        with contextlib.ExitStack() as cleanup:
            instances = []
            for _ in range(self.instance_count):
                instances.append(factory(**self.arguments))
                _kind_of(instances[-1])
                cleanup.callback(instances[-1].close)
            yield world_of(instances, self.seed, self.frames).advance


def world_of(instances: Sequence[Any], seed: int, frames: Frames) -> World:
    if len(set(map(id, instances))) < len(instances):
        raise GameError("The factory returns the same environment each time. Have it make a new one.")
    return _kind_of(instances[0])(instances, seed, frames)


def _kind_of(env: Any) -> type[World]:
    """Neither library is imported here: an environment that is one of theirs has done that."""
    gymnasium, pettingzoo = sys.modules.get("gymnasium"), sys.modules.get("pettingzoo")
    if gymnasium and isinstance(env, gymnasium.Env):
        return GymWorld
    if pettingzoo and isinstance(env, pettingzoo.ParallelEnv):
        return ZooWorld
    if isinstance(env, BaseEnv):
        return BaseEnvWorld
    advice = f"Give {_KINDS}."
    if pettingzoo and isinstance(env, pettingzoo.AECEnv):
        advice = "Its agents take turns. Use its module's parallel_env instead."
    elif hasattr(env, "num_envs"):
        advice = "Give a function that makes one environment, and set num_areas for how many."
    elif any(kind.__module__.partition(".")[0] == "gym" for kind in type(env).__mro__):
        advice = "It is from the old gym package. Port it to Gymnasium, or wrap it with Shimmy."
    raise GameError(f"The game is a {type(env).__name__}, which cannot be trained. {advice}")


def _factory(source: str) -> Callable[..., Any]:
    kind, _, name = source.partition(":")
    if kind == "gym":
        return functools.partial(_make_registered, name)
    if not callable(factory := user_code.find(name)):
        raise GameError(f"{name} cannot be called. Name a function or class that returns {_KINDS}.")
    return factory


def _make_registered(name: str, /, **arguments: Any) -> Any:
    try:
        import gymnasium
    except ImportError:
        raise GameError("'gym:' games need Gymnasium: pip install gymnasium") from None
    module, _, env_id = name.rpartition(":")
    if module:
        user_code.find(f"{module}:")
    try:
        return gymnasium.make(env_id, **arguments)
    except gymnasium.error.Error as error:
        hint = (
            " If a module registers it, write gym:MODULE:ID." if "exist" in str(error) and not module else ""
        )
        raise GameError(f"Gymnasium cannot make '{env_id}': {error}{hint}") from error
