"""Decides which process plays which of a run's games."""

import contextlib
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from trainer.config.settings import EnvSettings
from trainer.cores import usable_cores
from trainer.errors import TrainerError
from trainer.games.choosing import Extras
from trainer.spread import cluster
from trainer.spread.links import ChildLink, Link

# A game waits for its collector and the collector for it, so one game alone would leave it half idle.
_FEWEST_GAMES, _MOST_GAMES_ON_RAY = 2, 4


class Placement(NamedTuple):
    shares: Sequence[range]  # each collector's games
    open_link: Callable[[int], Link]  # for so many games
    is_on_ray: bool = False


def collectors_for(game_count: int, cores: int) -> int:
    """The learner keeps a core, and half of the others are left to the games."""
    return min(math.ceil(game_count / _FEWEST_GAMES), (cores - 1) // 2)


def games_for_each_actor(game_count: int, node_cpus: Sequence[int]) -> int:
    """A game takes a CPU. This is the most that leaves no node unused, and none with CPUs left over."""
    if not node_cpus:  # an autoscaler has yet to start them
        return 1
    most = min(_MOST_GAMES_ON_RAY, max(1, game_count // len(node_cpus)))
    return max(size for size in range(1, most + 1) if not any(cpus % size for cpus in node_cpus))


def shares_of(game_count: int, collector_count: int) -> list[range]:
    bounds = [game_count * number // collector_count for number in range(collector_count + 1)]
    return list(map(range, bounds, bounds[1:]))


def why_games_stay_here(env: EnvSettings, extras: Extras) -> str | None:
    obstacles = {
        "the Editor. Build the game, and name it with --env": env.is_launched_by_hand,
        "a screen game. Leave --ray out": env.screen_file,
        "--real-time. Leave one of them out": env.is_real_time,
        "side channels, which live in your program. Leave one of them out": extras.side_channels,
        "environments that exist already. Pass a function that makes one": extras.game is not None
        and not callable(extras.game),
    }
    return next(filter(obstacles.get, obstacles), None)


def place_games(env: EnvSettings, extras: Extras, cleanup: contextlib.ExitStack) -> Placement | None:
    """None if the trainer's own process plays them all."""
    obstacle, count = why_games_stay_here(env, extras), env.num_envs
    if env.ray and obstacle:
        raise TrainerError(f"--ray does not work with {obstacle}.")
    if env.ray:
        nodes = cleanup.enter_context(cluster.connected(env.ray))
        size = games_for_each_actor(count, nodes.node_cpus())
        shares = [range(first, min(first + size, count)) for first in range(0, count, size)]
        return Placement(shares, nodes.open_link, is_on_ray=True)
    if obstacle or (collector_count := collectors_for(count, usable_cores())) < 2:
        return None
    return Placement(shares_of(count, collector_count), lambda _: ChildLink())
