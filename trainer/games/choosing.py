"""Chooses the kind of game, and sets up those of Unity and of the screen."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from communicator.game import Game
from communicator.restarts import RestartLimits
from communicator.unity import side_channels
from communicator.unity.builds import find_executable
from communicator.unity.conversation import Setup
from communicator.unity.editor import EDITOR_PORT, EditorGame
from communicator.unity.player import Launch, PlayerGame
from trainer.config.fields import INT32_MAX
from trainer.config.settings import FRAME_SETTINGS, EnvSettings, RunSettings
from trainer.errors import TrainerError
from trainer.games.python_games import create_python_games
from trainer.unity.side_channel.post import Post
from trainer.unity.side_channel.side_channel import SideChannel
from unity_sample import SCENES


class Extras(NamedTuple):
    """What a program passes in, and no setting can hold."""

    game: Any = None  # environments, or a function that makes one
    side_channels: Sequence[SideChannel] = ()


NO_EXTRAS = Extras()


def create_games(
    settings: RunSettings,
    seed: int,
    log_folder: Path,
    is_training: bool,
    extras: Extras = NO_EXTRAS,
    indices: Sequence[int] = (),
) -> dict[int, Game]:
    """Those with these numbers, or else all. None is started yet."""
    env, engine = settings.env_settings, settings.engine_settings
    indices = indices or range(env.num_envs)
    limits = _restart_limits(env, is_training)
    if extras.side_channels and (env.is_python_game or env.screen_file):
        raise TrainerError("Side channels reach only Unity games. Leave them out.")
    if env.screen_file:
        return {0: _screen_game(settings, env.screen_file, log_folder, limits)}
    if env.is_python_game:
        return create_python_games(env, extras.game, seed, log_folder, limits, indices)
    if changed := _changed(env, *FRAME_SETTINGS):
        raise TrainerError(f"{changed} is for Python games. In Unity, set that on the sensor component.")
    post = Post(extras.side_channels) if extras.side_channels else None
    if env.base_port and env.base_port + env.num_envs > 2**16:
        raise TrainerError(
            f"{env.num_envs} games from port {env.base_port} pass port 65535. Lower --base-port."
        )
    if env.is_launched_by_hand:
        waits = env.wait_for_play or env.num_envs > 1
        return {
            index: EditorGame(_setup(settings, seed, index, post), env.host, ports, waits)
            for index, ports in enumerate(_ports_to_wait_on(env))
        }

    command = build_command(str(env.env_path))
    games: dict[int, Game] = {}
    for index in indices:
        launch = Launch(
            command=command,
            log_path=log_folder / f"Player-{index}.log",
            extra_arguments=env.env_args or (),
            graphics=not (engine.no_graphics or (engine.no_graphics_monitor and index > 0)),
            host=env.host,
            port=env.base_port + index if env.base_port else 0,
            timeout_seconds=env.timeout_wait,
        )
        games[index] = PlayerGame(_setup(settings, seed, index, post), launch, limits)
    return games


def describe_games(env: EnvSettings) -> str:
    if env.is_launched_by_hand:
        return "the Unity Editor" if env.num_envs == 1 else f"{env.num_envs} games launched by hand"
    copies = "" if env.num_envs == 1 else f"{env.num_envs} copies of "
    return " ".join([f"{copies}the game {env.env_path}", *(env.env_args or ())])


def _screen_game(settings: RunSettings, path: Path, log_folder: Path, limits: RestartLimits) -> Game:
    from trainer.config.screen_file import read_plan  # late, so that other games do not load its schema

    env, plan = settings.env_settings, read_plan(path)
    from communicator.screen.game import ScreenGame  # late, since its libraries are optional

    if changed := _changed(env, *FRAME_SETTINGS):
        raise TrainerError(f"{changed} is for Python games. Set size, grayscale and frame_stack in {path}.")
    behavior = settings.find_behavior(plan.name)
    features = {
        "environment_parameters": settings.environment_parameters,
        "self_play": behavior and behavior.self_play,
    }
    unusable = _changed(env, "num_envs", "num_areas", "env_args") or next(
        filter(features.get, features), None
    )
    if unusable:
        raise TrainerError(
            f"A screen game is one agent at one keyboard, so it cannot use {unusable}. Leave that out."
        )
    return ScreenGame(plan, log_folder, env.timeout_wait, limits)


def _changed(env: EnvSettings, *names: str) -> str | None:
    return next((name for name in names if getattr(env, name) != getattr(EnvSettings(), name)), None)


def _ports_to_wait_on(env: EnvSettings) -> list[list[int]]:
    first = env.base_port or EDITOR_PORT
    ports = [[port] for port in range(first, first + env.num_envs)]
    # mlagents-learn ignores the base port for the Editor, so habits and saved configs still expect 5004.
    if [EDITOR_PORT] not in ports:
        ports[0].append(EDITOR_PORT)
    return ports


def _restart_limits(env: EnvSettings, is_training: bool) -> RestartLimits:
    lifetime, per_period = env.max_lifetime_restarts, env.restarts_rate_limit_n
    if per_period is None:
        per_period = 1 if env.restarts_rate_limit_period_s else -1
    period = env.restarts_rate_limit_period_s or 60
    # Whoever closes the window of a game that they are watching has seen enough.
    return RestartLimits(-1 if lifetime is None else lifetime, per_period, period, after_quitting=is_training)


def build_command(env_path: str) -> list[str]:
    kind, _, name = env_path.partition(":")
    if kind == "sample":
        if name not in SCENES:
            known = ", ".join(f"sample:{scene}" for scene in SCENES)
            raise TrainerError(f"There is no sample '{name}'. Use {known}.")
        return [sys.executable, "-P", "-m", "unity_sample", name]
    return [str(find_executable(env_path))]


def _setup(settings: RunSettings, seed: int, game: int, post: Post | None) -> Setup:
    engine = settings.engine_settings.model_dump(exclude={"no_graphics", "no_graphics_monitor"})
    env = settings.env_settings
    side_channel = side_channels.engine_settings(**engine)
    mailbox = post.new_mailbox() if post else None
    return Setup((seed + game) & INT32_MAX, env.num_areas, side_channel, env.float_image_order, mailbox)
