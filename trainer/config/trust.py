"""A run's folder may come from anyone, so what its config would launch needs the user's word.

That word is kept outside the run, where a download cannot bring it along.
"""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from trainer.config.fields import code_name
from trainer.config.settings import EnvSettings, RunSettings


class Risk(NamedTuple):
    """A setting that runs code, steers it, or opens a port to other machines."""

    setting: str
    value: Any
    shown: str
    fact: list[Any]  # what the user vouches for

    @property
    def is_trusted(self) -> bool:
        return self.token.is_file()

    @property
    def token(self) -> Path:
        digest = hashlib.sha256(json.dumps(self.fact).encode()).hexdigest()
        return platformdirs.user_state_path("trainer", appauthor=False) / "launched" / digest


def game_risks(env: EnvSettings) -> Iterator[Risk]:
    game = str(env.program or env.env_path)
    if env.program:
        yield Risk("env_path", env.env_path, f"--env {env.program}", [game, None])
    if env.host:
        yield Risk("host", env.host, f"--host {env.host}", [game, env.host])
    if env.ray not in (None, "local"):
        yield Risk("ray", env.ray, f"--ray {env.ray}", ["ray", env.ray])
    if env.env_args and not env.is_launched_by_hand:
        yield Risk("env_args", env.env_args, " ".join(["--env-args", *env.env_args]), [game, env.env_args])


def risks(settings: RunSettings) -> Iterator[Risk]:
    blocks = filter(None, [settings.default_settings, *settings.behaviors.values()])
    encoders = [network.encoder for block in blocks for network in block.networks.values()]
    for name in dict.fromkeys(map(code_name, filter(None, encoders))):
        yield Risk("encoder", name, f"--set encoder={name}", ["encoder", name, str(Path.cwd())])
    yield from game_risks(settings.env_settings)


def trust(settings: RunSettings) -> None:
    """If this cannot be stored, the user is asked again."""
    for risk in risks(settings):
        with contextlib.suppress(OSError):
            risk.token.parent.mkdir(parents=True, exist_ok=True)
            risk.token.touch()
