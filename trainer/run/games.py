"""Turns --env and the settings around it into games."""

import sys
from pathlib import Path

from communicator.game import Game
from communicator.unity import side_channels
from communicator.unity.builds import find_executable
from communicator.unity.conversation import Setup
from communicator.unity.editor import EditorGame
from communicator.unity.player import Launch, PlayerGame, RestartLimits
from trainer.config.fields import INT32_MAX
from trainer.config.settings import RunSettings
from trainer.errors import TrainerError
from unity_sample import SCENES


def create_games(settings: RunSettings, seed: int, log_folder: Path) -> list[Game]:
    env, engine = settings.env_settings, settings.engine_settings
    if env.env_path in (None, "editor"):
        if env.num_envs > 1:
            raise TrainerError(
                "The Editor is one game. For --num-envs above 1, build the game and pass --env."
            )
        return [EditorGame(_setup(settings, seed, 0), env.host, env.base_port)]
    if env.base_port and env.base_port + env.num_envs > 2**16:
        raise TrainerError(
            f"{env.num_envs} games from port {env.base_port} pass port 65535. Lower --base-port."
        )

    command = _command(str(env.env_path))
    limits = RestartLimits(
        env.max_lifetime_restarts, env.restarts_rate_limit_n, env.restarts_rate_limit_period_s
    )
    games: list[Game] = []
    for index in range(env.num_envs):
        launch = Launch(
            command=command,
            log_path=log_folder / f"Player-{index}.log",
            extra_arguments=env.env_args or (),
            graphics=not (engine.no_graphics or (engine.no_graphics_monitor and index > 0)),
            host=env.host,
            port=env.base_port + index if env.base_port else 0,
            timeout_seconds=env.timeout_wait,
        )
        games.append(PlayerGame(_setup(settings, seed, index), launch, limits))
    return games


def _command(env_path: str) -> list[str]:
    kind, _, name = env_path.partition(":")
    if kind == "sample":
        if name not in SCENES:
            known = ", ".join(f"sample:{scene}" for scene in SCENES)
            raise TrainerError(f"There is no sample '{name}'. Use {known}.")
        return [sys.executable, "-P", "-m", "unity_sample", name]
    if kind in ("gym", "python", "screen") and name:
        raise TrainerError(f"'{kind}:' games are not supported yet. Give --env a Unity build, or a sample.")
    return [str(find_executable(env_path))]


def _setup(settings: RunSettings, seed: int, game: int) -> Setup:
    engine = settings.engine_settings.model_dump(exclude={"no_graphics", "no_graphics_monitor"})
    env = settings.env_settings
    side_channel = side_channels.engine_settings(**engine)
    return Setup((seed + game) & INT32_MAX, env.num_areas, side_channel, env.float_image_order)
