"""Turns a config's tree into settings: flags and --set, then default_settings, then the schema."""

from collections.abc import Sequence

from pydantic import ValidationError

from trainer.config import problems
from trainer.config.behavior import BehaviorSettings
from trainer.config.old_formats import is_flat, upgrade_run, without_foreign_hyperparameters
from trainer.config.overrides import Override, apply_overrides
from trainer.config.settings import RunSettings
from trainer.config.tree import Tree, error_at, merged
from trainer.errors import TrainerError
from trainer.text import quoted

SWEEP_SECTION = "sweep"
_IN_EVERY_SAVED_BLOCK = BehaviorSettings.model_fields.keys() - {"stop_at_score", "stop_after_plateau"}


def resolve(written: Tree, overrides: Sequence[Override]) -> RunSettings:
    written = {key: value for key, value in written.items() if key != SWEEP_SECTION}
    if any(isinstance(block, dict) and "thresholds" in block for block in (written, *written.values())):
        raise error_at(
            next(iter(written)),
            "this is a curriculum file of an early ML-Agents. Write its lessons under "
            "'environment_parameters:' in the config, as docs/configuration.md shows.",
        )
    tree = upgrade_run(written)
    if not tree.get("behaviors"):
        tree["behaviors"] = {}
        tree["default_settings"] = tree.get("default_settings") or {}
    for name in tree["behaviors"] if isinstance(tree["behaviors"], dict) else ():
        if (name in RunSettings.model_fields and name != "debug") or _is_sweep(name, tree["behaviors"][name]):
            raise error_at(
                name, f"'{name}' is indented as if it were a behavior. Move it to the left margin."
            )
        if name in ("trainer_type", "hyperparameters", "network_settings"):
            raise error_at(
                name, f"the behavior's name is missing. Put it above '{name}', and indent the rest."
            )
    tree = apply_overrides(_without_one_time_flags(tree), overrides)
    if not is_flat(written):  # whose behaviors have inherited already, by other rules
        tree = _inherit_default_settings(tree)
    try:
        settings = RunSettings.model_validate(tree)
    except ValidationError as error:
        raise problems.explain(error, tree) from None
    _let_flags_decide_how_to_start(settings, {override.key for override in overrides})
    return settings


def check_lessons(settings: RunSettings) -> None:
    """Before any game starts."""
    for name, parameter in (settings.environment_parameters or {}).items():
        for criteria in parameter.criteria:
            judged = settings.find_behavior(criteria.behavior)
            start = f"A lesson of '{name}' depends on the behavior '{criteria.behavior}'"
            if not judged:
                raise TrainerError(
                    f"{start}, but the config only has {quoted(settings.behaviors)}. Correct 'behavior' in "
                    "its completion_criteria."
                )
            if criteria.measure == "elo" and not judged.self_play:
                raise TrainerError(
                    f"{start}, which has no Elo. Give it self_play, or choose another measure."
                )


def _is_sweep(name: str, block: object) -> bool:
    return name == SWEEP_SECTION and isinstance(block, dict) and "ranges" in block


def _without_one_time_flags(tree: Tree) -> Tree:
    """mlagents-learn saves `force: true` in configuration.yaml. Reusing that file must delete nothing."""
    if isinstance(tree.get("checkpoint_settings"), dict):
        for key in ("force", "checkpoint"):
            tree["checkpoint_settings"].pop(key, None)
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
        # A block that has every setting was saved by a run, and lacks a reward signal on purpose.
        if isinstance(block, dict) and not block.keys() >= _IN_EVERY_SAVED_BLOCK:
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
    if checkpoints.checkpoint and not checkpoints.initialize_from:
        checkpoints.resume = True
    if checkpoints.inference and "initialize_from" not in flagged:
        checkpoints.initialize_from = None  # a saved config names the run that its own began from
    if checkpoints.resume:
        checkpoints.force, checkpoints.initialize_from = False, None
