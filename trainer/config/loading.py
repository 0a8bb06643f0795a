"""Finds the config that a command means: a file, or the one that a run saved."""

from collections.abc import Callable, Sequence
from pathlib import Path

from trainer.config import trust
from trainer.config.overrides import Override, apply_overrides, is_for_the_run
from trainer.config.resolving import resolve
from trainer.config.settings import SAVED_CONFIG_NAME, EnvSettings, RunSettings
from trainer.config.tree import Tree, same_value
from trainer.config.yaml_reader import read_file
from trainer.errors import TrainerError

_LEARNING_SECTIONS = ("default_settings", "behaviors", "environment_parameters")
_LAUNCH_FLAGS = {"env_path": "--env", "host": "--host", "env_args": "--env-args"}
# mlagents-learn and formats 1 and 2 saved these whether or not the user had set them.
_IMPLIED = {"max_lifetime_restarts": 10, "restarts_rate_limit_n": 1, "restarts_rate_limit_period_s": 60}
_IMPLIED_PORT = 5005


def load_settings(
    path: Path | None,
    overrides: Sequence[Override] = (),
    confirm: Callable[[str], bool] = lambda _: False,
    is_for_a_run: bool = True,
) -> RunSettings:
    """With no file, a new run's settings are automatic, a resumed one keeps them all, and one that is
    watched keeps its learning settings.

    `confirm` is asked before a run's own config gets to launch something that the user never has.
    """
    # Without a config, a behavior's settings can be checked only once it is known which run is meant.
    settings = (
        resolve(read_file(path), overrides) if path else resolve({}, list(filter(is_for_the_run, overrides)))
    )
    flags = settings.checkpoint_settings
    saved = flags.run_path / SAVED_CONFIG_NAME
    goes_on = is_for_a_run and (flags.resume or flags.inference) and saved.is_file()
    if goes_on and path is None:
        path, earlier = saved, _read_saved(saved)
        kept = {key: earlier[key] for key in _LEARNING_SECTIONS if key in earlier}
        settings = resolve(kept if flags.inference else kept | _kept_to_resume(earlier, settings), overrides)
    elif path is None:
        if is_for_a_run and flags.resume and not flags.inference and _is_in_a_run(saved, "*/*.pt"):
            raise TrainerError(f"{saved} is missing. Give the config that the run was trained with.")
        settings = resolve({}, overrides)
        settings.make_automatic(apply_overrides({"behaviors": {}, "default_settings": {}}, overrides))
    # Even with a config: forgetting this flag would scramble every picture that the networks have learned.
    if goes_on and not settings.env_settings.float_image_order and (before := saved_settings(saved)):
        settings.env_settings.float_image_order = before.env_settings.float_image_order
    if path and (path == saved or _is_in_a_run(path, "run_logs", "*/*.pt")):
        _check_launch(settings.env_settings, path, overrides, confirm)
    return settings


def settings_to_replay(
    saved: Path, overrides: Sequence[Override], confirm: Callable[[str], bool]
) -> RunSettings:
    """A run's own, less its ports, which it may still be using, and its seed, whose episodes it has seen."""
    earlier = _read_saved(saved)
    kept = {key: earlier[key] for key in _LEARNING_SECTIONS if key in earlier}
    kept |= _kept_to_resume(earlier, resolve({}, overrides))
    for key in ("seed", "base_port", "host", "wait_for_play"):
        kept["env_settings"].pop(key, None)
    settings = resolve(kept, overrides)
    _check_launch(settings.env_settings, saved, overrides, confirm)
    return settings


def saved_settings(path: Path) -> RunSettings | None:
    try:
        return resolve(_read_saved(path), ())
    except TrainerError:  # a run can be resumed without them, given a config
        return None


def _is_in_a_run(config: Path, *signs: str) -> bool:
    return config.name == SAVED_CONFIG_NAME and any(any(config.parent.glob(sign)) for sign in signs)


def _read_saved(path: Path) -> Tree:
    tree = read_file(path)
    env = _section(tree, "env_settings")
    if "autosave_seconds" not in _section(tree, "checkpoint_settings"):
        for key, default in (_IMPLIED | {"base_port": _IMPLIED_PORT}).items():
            if same_value(env.get(key), default):
                del env[key]
    return tree


def _section(tree: Tree, name: str) -> Tree:
    return tree[name] if isinstance(tree.get(name), dict) else {}


def _kept_to_resume(earlier: Tree, flagged: RunSettings) -> Tree:
    env, named = _section(earlier, "env_settings"), flagged.env_settings
    dropped: tuple[str, ...] = ()
    if named.env_path and Path(named.env_path) != Path(str(env.get("env_path") or "editor")):
        dropped = ("env_args", "host", *(("num_envs", "base_port") if named.is_launched_by_hand else ()))
    return {
        "env_settings": {key: value for key, value in env.items() if key not in dropped},
        "engine_settings": _section(earlier, "engine_settings"),
        "torch_settings": _section(earlier, "torch_settings"),
        "checkpoint_settings": {
            key: value
            for key, value in _section(earlier, "checkpoint_settings").items()
            if key == "autosave_seconds"
        },
    }


def _check_launch(
    env: EnvSettings, path: Path, overrides: Sequence[Override], confirm: Callable[[str], bool]
) -> None:
    named = {override.key.rpartition(".")[2] for override in overrides}
    unknown = [
        key for key in trust.risky_settings(env) if key not in named and not trust.is_trusted(env, key)
    ]
    values = {"env_path": str(env.game_path), "host": env.host, "env_args": " ".join(env.env_args or ())}
    wanted = " ".join(f"{flag} {values[key]}" for key, flag in _LAUNCH_FLAGS.items() if key in unknown)
    claim = f"{path} asks for what you have not used on this machine before: {wanted}"
    if unknown and not confirm(claim):
        raise TrainerError(
            f"{claim}\nIf you trust it, give that on the command line. Otherwise name another game, as with "
            "--env editor."
        )
