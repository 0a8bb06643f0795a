"""Finds the config that a command means: a file, or the one that a run saved."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from trainer.config import trust
from trainer.config.fields import code_name
from trainer.config.overrides import Override, apply_overrides, is_for_the_run
from trainer.config.resolving import resolve
from trainer.config.settings import FRAME_SETTINGS, SAVED_CONFIG_NAME, EnvSettings, RunSettings
from trainer.config.tree import Tree, same_value
from trainer.config.yaml_reader import read_file
from trainer.errors import TrainerError

_LEARNING_SECTIONS = ("default_settings", "behaviors", "environment_parameters")
# mlagents-learn and formats 1 and 2 saved these whether or not the user had set them.
_IMPLIED = {"max_lifetime_restarts": 10, "restarts_rate_limit_n": 1, "restarts_rate_limit_period_s": 60}
_IMPLIED_PORT = 5005


def load_settings(
    config: Path | Tree | None,
    overrides: Sequence[Override] = (),
    confirm: Callable[[str], bool] = lambda _: False,
    is_for_a_run: bool = True,
) -> RunSettings:
    """With no file, a new run's settings are automatic, a resumed one keeps them all, and one that is
    watched keeps its learning settings.

    `confirm` is asked before a run's own config gets to launch something that the user never has.
    """
    # Without a config, a behavior's settings can be checked only once it is known which run is meant.
    path, written = (config, read_file(config)) if isinstance(config, Path) else (None, config)
    settings = resolve(
        written or {}, overrides if config is not None else list(filter(is_for_the_run, overrides))
    )
    flags = settings.checkpoint_settings
    saved = flags.run_path / SAVED_CONFIG_NAME
    goes_on = is_for_a_run and (flags.resume or flags.inference) and saved.is_file()
    if goes_on and config is None:
        path, earlier = saved, _read_saved(saved)
        kept = {key: earlier[key] for key in _LEARNING_SECTIONS if key in earlier}
        settings = resolve(kept if flags.inference else kept | _kept_to_resume(earlier, settings), overrides)
    elif config is None:
        if is_for_a_run and flags.resume and not flags.inference and _is_in_a_run(saved, "*/*.pt"):
            raise TrainerError(f"{saved} is missing. Give the config that the run was trained with.")
        # So that --set can name the hyperparameters of the algorithm that will be chosen.
        implied = [Override("trainer_type", "sac", "the pixel preset")] * bool(
            settings.env_settings.screen_file
        )
        settings = resolve({}, [*implied, *overrides])
        settings.make_automatic(apply_overrides({"behaviors": {}, "default_settings": {}}, overrides))
    if goes_on and (before := saved_settings(saved)):
        _keep_pictures_as_learned(settings.env_settings, before.env_settings)
    if path and (path == saved or _is_in_a_run(path, "run_logs", "*/*.pt")):
        _check_launch(trust.risks(settings), path, overrides, confirm)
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
    _check_launch(trust.game_risks(settings.env_settings), saved, overrides, confirm)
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
    if env.get("ray") and not named.ray:  # so many games are for a cluster
        dropped += ("ray", "num_envs")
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


def _keep_pictures_as_learned(env: EnvSettings, before: EnvSettings) -> None:
    """Even with a config: forgetting one of these flags would spoil all that the networks see."""
    env.float_image_order = env.float_image_order or before.float_image_order
    for name in set(FRAME_SETTINGS) - env.model_fields_set if env.is_python_game else ():
        setattr(env, name, getattr(before, name))


def _check_launch(
    risks: Iterable[trust.Risk], path: Path, overrides: Sequence[Override], confirm: Callable[[str], bool]
) -> None:
    named = [
        (key.rpartition(".")[2], code_name(value) if callable(value) else value)
        for key, value, _ in overrides
    ]
    unknown = [risk for risk in risks if (risk.setting, risk.value) not in named and not risk.is_trusted]
    wanted = " ".join(risk.shown for risk in unknown)
    claim = f"{path} asks for what you have not used on this machine before: {wanted}"
    if unknown and not confirm(claim):
        raise TrainerError(
            f"{claim}\nIf you trust it, give that on the command line. Otherwise name another game, as with "
            "--env editor."
        )
