"""A run's folder may come from anyone, so what its config would launch needs the user's word.

That word is kept outside the run, where a download cannot bring it along.
"""

import contextlib
import hashlib
import json
from pathlib import Path

import platformdirs

from trainer.config.settings import EnvSettings


def risky_settings(env: EnvSettings) -> list[str]:
    """Those that run a program, steer one, or open a port to other machines."""
    names = ["env_path"] if env.game_path else []
    names += ["env_args"] if env.env_args and not env.is_launched_by_hand else []
    return names + (["host"] if env.host else [])


def is_trusted(env: EnvSettings, setting: str) -> bool:
    return _token(env, setting).is_file()


def trust(env: EnvSettings) -> None:
    """If this cannot be stored, the user is asked again."""
    for setting in risky_settings(env):
        with contextlib.suppress(OSError):
            token = _token(env, setting)
            token.parent.mkdir(parents=True, exist_ok=True)
            token.touch()


def _token(env: EnvSettings, setting: str) -> Path:
    fact = [str(env.game_path or env.env_path), None if setting == "env_path" else getattr(env, setting)]
    digest = hashlib.sha256(json.dumps(fact).encode()).hexdigest()
    return platformdirs.user_state_path("trainer", appauthor=False) / "launched" / digest
