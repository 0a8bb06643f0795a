"""Builds a run's settings: the file, then flags and --set, then default_settings, then the schema."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from trainer.config import problems
from trainer.config.behavior import BehaviorSettings
from trainer.config.old_formats import is_flat, upgrade_run, without_foreign_hyperparameters
from trainer.config.overrides import Override, apply_overrides
from trainer.config.settings import SAVED_CONFIG_NAME, RunSettings
from trainer.config.tree import Tree, error_at, merged
from trainer.config.yaml_reader import read_file

_LEARNING_SECTIONS = ("default_settings", "behaviors", "environment_parameters")


def load_settings(path: Path | None, overrides: Sequence[Override] = ()) -> RunSettings:
    """With no file, a run that is resumed or watched keeps the learning settings that it saved."""
    settings = _resolve(read_file(path) if path else {}, overrides)
    checkpoints = settings.checkpoint_settings
    saved = checkpoints.run_path / SAVED_CONFIG_NAME
    if not ((checkpoints.resume or checkpoints.inference) and saved.is_file()):
        return settings
    earlier = read_file(saved)
    if path is None:
        settings = _resolve({k: v for k, v in earlier.items() if k in _LEARNING_SECTIONS}, overrides)
    # Even with a config: forgetting this flag would scramble every picture that the networks have learned.
    order = (earlier.get("env_settings") or {}).get("float_image_order")
    if order in ("hwc", "chw") and not settings.env_settings.float_image_order:
        settings.env_settings.float_image_order = order
    return settings


def _resolve(written: Tree, overrides: Sequence[Override]) -> RunSettings:
    tree = upgrade_run(written)
    if not tree.get("behaviors"):
        tree["behaviors"] = {}
        tree["default_settings"] = tree.get("default_settings") or {}
    for name in tree["behaviors"] if isinstance(tree["behaviors"], dict) else ():
        if name in RunSettings.model_fields and name != "debug":
            raise error_at(
                name, f"'{name}' is indented as if it were a behavior. Move it to the left margin."
            )
    tree = apply_overrides(_without_saved_force(tree), overrides)
    if not is_flat(written):  # whose behaviors have inherited already, by other rules
        tree = _inherit_default_settings(tree)
    try:
        settings = RunSettings.model_validate(tree)
    except ValidationError as error:
        raise problems.explain(error, tree) from None
    _let_flags_decide_how_to_start(settings, {override.key for override in overrides})
    return settings


def _without_saved_force(tree: Tree) -> Tree:
    """mlagents-learn saves `force: true` in configuration.yaml. Reusing that file must delete nothing."""
    if isinstance(tree.get("checkpoint_settings"), dict):
        tree["checkpoint_settings"].pop("force", None)
    return tree


def _inherit_default_settings(tree: Tree) -> Tree:
    written = tree.get("default_settings")
    if written is None or not isinstance(tree["behaviors"], dict):
        return tree
    try:
        defaults = BehaviorSettings.model_validate(written)
    except ValidationError as error:
        raise problems.explain(error, tree, within=["default_settings"]) from None
    behaviors = {}
    for name, block in tree["behaviors"].items():
        if isinstance(block, dict):
            trainer_type = block.get("trainer_type", defaults.trainer_type)
            # As in mlagents-learn, implied values are inherited too, such as the extrinsic reward.
            inherited = defaults.model_dump()
            if trainer_type != defaults.trainer_type:
                inherited["hyperparameters"] = written.get("hyperparameters") or {}
                inherited = without_foreign_hyperparameters(inherited, trainer_type)
            block = merged(inherited, block)
        behaviors[name] = block
    return tree | {"behaviors": behaviors}


def _let_flags_decide_how_to_start(settings: RunSettings, flagged: set[str]) -> None:
    checkpoints = settings.checkpoint_settings
    if "resume" not in flagged and ("force" in flagged or "initialize_from" in flagged):
        checkpoints.resume = False
    if checkpoints.inference and "initialize_from" not in flagged:
        checkpoints.initialize_from = None  # a saved config names the run that its own began from
    if checkpoints.resume:
        checkpoints.force, checkpoints.initialize_from = False, None
