"""Rewrites the keys and layouts of earlier ML-Agents releases, which tutorials still show."""

from typing import Any

from pydantic import TypeAdapter, ValidationError

from trainer.config.behavior import HYPERPARAMETERS, BehaviorSettings, NetworkSettings
from trainer.config.settings import RunSettings
from trainer.config.tree import Key, Tree, error_at, merged, nested, origin_of, same_value, value_at

ALL_HYPERPARAMETERS = {name for section in HYPERPARAMETERS.values() for name in section.model_fields}

# Where each key that once stood directly under a behavior lives now.
MOVED: dict[str, tuple[str, ...]] = {
    **{name: ("hyperparameters", name) for name in sorted(ALL_HYPERPARAMETERS)},
    **{name: ("network_settings", name) for name in NetworkSettings.model_fields},
    "trainer": ("trainer_type",),
    "gamma": ("reward_signals", "extrinsic", "gamma"),
    "pretraining": ("behavioral_cloning",),
}
# Old switches: the section that each turns on, and the keys that only count when it is on.
_SWITCHES: dict[str, tuple[tuple[str, ...], dict[str, str]]] = {
    "use_recurrent": (
        ("network_settings", "memory"),
        {"sequence_length": "sequence_length", "memory_size": "memory_size"},
    ),
    "use_curiosity": (
        ("reward_signals", "curiosity"),
        {"curiosity_strength": "strength", "curiosity_enc_size": "encoding_size"},
    ),
}
_WITHOUT_EFFECT = ("framework", "summary_path", "model_path")


def upgrade_run(tree: Tree) -> Tree:
    tree = _from_flat(tree) if is_flat(tree) else dict(tree)
    if tree.get("default_settings") is not None:
        tree["default_settings"] = upgrade_behavior(tree["default_settings"])
    if isinstance(tree.get("behaviors"), dict):
        tree["behaviors"] = {name: upgrade_behavior(block) for name, block in tree["behaviors"].items()}
    if isinstance(tree.get("checkpoint_settings"), dict):
        checkpoints = tree["checkpoint_settings"] = dict(tree["checkpoint_settings"])
        checkpoints.pop("train_model", None)
        if _pop_switch(checkpoints, "load_model"):
            checkpoints["resume"] = True
    return tree


def upgrade_behavior(block: Any) -> Any:
    if not isinstance(block, dict):
        return {} if block is None else block
    # A heading with nothing under it says nothing, and must not erase what default_settings say.
    empty = [
        name for name in ("hyperparameters", "network_settings", "reward_signals") if not block.get(name)
    ]
    block = {key: value for key, value in block.items() if key not in (*_WITHOUT_EFFECT, *empty)}
    for key in list(block):
        if key in MOVED:
            block = _move(block, (key,), MOVED[key])
    for switch, (section, dependents) in _SWITCHES.items():
        block = _apply_switch(block, switch, section, dependents)
    block = _move(
        block, ("network_settings", "conditioning_type"), ("network_settings", "goal_conditioning_type")
    )
    block = _move(
        block,
        ("self_play", "play_against_current_self_ratio"),
        ("self_play", "play_against_latest_model_ratio"),
    )
    for signal in ("curiosity", "rnd", "gail"):
        old = ("reward_signals", signal, "encoding_size")
        # As in mlagents-learn, network_settings win: the configuration.yaml that it writes has both.
        if value_at(block, old) is None or value_at(block, (*old[:2], "network_settings")):
            block = _without(block, old)
        block = _move(block, old, (*old[:2], "network_settings", "hidden_units"))
    return block


def without_foreign_hyperparameters(block: Tree, trainer_type: Any) -> Tree:
    """For settings that are shared with behaviors of another trainer type."""
    own = HYPERPARAMETERS.get(str(trainer_type))
    for name in ALL_HYPERPARAMETERS - set(own.model_fields if own else ALL_HYPERPARAMETERS):
        block = _without(_without(block, (name,)), ("hyperparameters", name))
    return block


def is_flat(tree: Tree) -> bool:
    behavior_keys = {*MOVED, *BehaviorSettings.model_fields}
    return not any(key in RunSettings.model_fields for key in tree) and any(
        isinstance(block, dict) and not behavior_keys.isdisjoint(block) for block in tree.values()
    )


def _from_flat(tree: Tree) -> Tree:
    """Behavior names at the top level, with 'default' filling in whole keys that they lack."""
    default = tree.get("default") if isinstance(tree.get("default"), dict) else None
    behaviors = {}
    for name, block in tree.items():
        if not isinstance(block, dict | None):
            raise error_at(name, f"'{name}' is not indented under a behavior's name. Indent it.")
        block = block or {}
        inherited = {key: value for key, value in (default or {}).items() if key not in block}
        # The oldest files give gamma alone; a behavior's own reward_signals then replace it.
        if "reward_signals" in block:
            inherited.pop("gamma", None)
        if "gamma" in block:
            inherited = _without(inherited, ("reward_signals", "extrinsic", "gamma"))
        block = inherited | block
        behaviors[name] = without_foreign_hyperparameters(
            block, block.get("trainer", block.get("trainer_type", "ppo"))
        )
    return {"default_settings": behaviors.pop("default", None), "behaviors": behaviors}


def _apply_switch(block: Tree, switch: str, section: tuple[str, ...], dependents: dict[str, str]) -> Tree:
    origin = origin_of(block, (switch,))
    is_on = _pop_switch(block, switch)
    has_section = value_at(block, section) is not None
    if is_on is False and has_section:
        raise error_at(
            Key(switch, origin), f"'{switch}: false' contradicts '{section[-1]}:'. Remove one of them."
        )
    if is_on and not has_section:
        if switch == "use_curiosity":  # it came on top of the game's reward
            block = merged({"reward_signals": {"extrinsic": {}}}, block)
        block = merged(block, nested(section, {}, origin))
    for old, new in dependents.items():
        block = _move(block, (old,), (*section, new)) if is_on or has_section else _without(block, (old,))
    return block


def _pop_switch(block: Tree, name: str) -> bool | None:
    key = Key(name, origin_of(block, (name,)))
    try:
        return TypeAdapter(bool | None).validate_python(block.pop(name)) if name in block else None
    except ValidationError:
        raise error_at(key, f"'{name}' should be true or false.") from None


def _without(tree: Any, path: tuple[str, ...]) -> Any:
    if not isinstance(tree, dict) or path[0] not in tree:
        return tree
    if len(path) == 1:
        return {key: value for key, value in tree.items() if key != path[0]}
    return tree | {path[0]: _without(tree[path[0]], path[1:])}


def _move(block: Tree, old: tuple[str, ...], new: tuple[str, ...]) -> Tree:
    parent = value_at(block, old[:-1])
    if not isinstance(parent, dict) or old[-1] not in parent:
        return block
    key = Key(old[-1], origin_of(block, old))
    value, current = parent[key], value_at(block, new)
    if current is not None and not same_value(current, value):
        raise error_at(
            key,
            f"'{key}' differs from '{'.'.join(new)}' ({origin_of(block, new)}), "
            "which is the same setting. Keep one.",
        )
    for length in range(1, len(new)):
        if not isinstance(value_at(block, new[:length]), dict | None):
            return block  # the schema will report that section
    return merged(_without(block, old), nested(new, value, key.origin))
