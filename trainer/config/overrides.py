"""Applies flags and --set on top of a config's tree."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from trainer.config.old_formats import MOVED
from trainer.config.settings import (
    CheckpointSettings,
    EngineSettings,
    EnvSettings,
    RunSettings,
    TorchSettings,
)
from trainer.config.tree import Tree, merged, nested, value_at
from trainer.config.yaml_reader import read_value
from trainer.errors import TrainerError
from trainer.text import quoted

_SECTION_OF = {
    **dict.fromkeys(EnvSettings.model_fields, "env_settings"),
    **dict.fromkeys(EngineSettings.model_fields, "engine_settings"),
    **dict.fromkeys(CheckpointSettings.model_fields, "checkpoint_settings"),
    **dict.fromkeys(TorchSettings.model_fields, "torch_settings"),
}


class Override(NamedTuple):
    key: str  # a dotted path from the top, or a behavior's setting, or just a setting's name
    value: Any
    origin: str

    @classmethod
    def parse(cls, assignment: str) -> "Override":
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise TrainerError(
                f"--set {assignment}: write it as KEY=VALUE, such as --set learning_rate=1e-3."
            )
        origin = f"--set {assignment}"
        return cls(key.strip(), read_value(text, origin), origin)


def is_for_the_run(override: Override) -> bool:
    """Or else it is about what is learned."""
    return override.key.partition(".")[0] in {*_SECTION_OF, *_SECTION_OF.values()}


def apply_overrides(tree: Tree, overrides: Sequence[Override]) -> Tree:
    for override in overrides:
        for path in _paths(tree, override):
            tree = merged(
                _keeping_the_games_reward(tree, path, override.origin),
                nested(path, override.value, override.origin),
            )
    return tree


def _keeping_the_games_reward(tree: Tree, path: tuple[str, ...], origin: str) -> Tree:
    """A file that names one signal turns the implied one off. Setting one of its values must not."""
    if "reward_signals" not in path[:-1]:
        return tree
    signals = path[: path.index("reward_signals") + 1]
    if value_at(tree, signals) or value_at(tree, ("default_settings", "reward_signals")):
        return tree
    return merged(tree, nested((*signals, "extrinsic"), {}, origin))


def _paths(tree: Tree, override: Override) -> list[tuple[str, ...]]:
    path = tuple(override.key.split("."))
    names = list(tree["behaviors"]) if isinstance(tree["behaviors"], dict) else []
    if path[0] in _SECTION_OF:
        return [(_SECTION_OF[path[0]], *path)]
    if path[0] == "default_settings":
        return [(path[0], *_current_place(path[1:]))]

    # A behavior's or parameter's name may itself hold dots.
    key = override.key.removeprefix("behaviors.")
    if name := max((name for name in names if key.startswith(f"{name}.")), key=len, default=None):
        return [("behaviors", name, *_current_place(tuple(key[len(name) + 1 :].split("."))))]
    if path[0] == "behaviors" and len(path) > 2:
        if names:
            known = quoted(names)
            raise TrainerError(f"{override.origin}: the config has no behavior '{path[1]}'. It has {known}.")
        return [(*path[:2], *_current_place(path[2:]))]
    if path[0] == "environment_parameters" and not any(
        "sampler_" in part or part == "curriculum" for part in path
    ):
        return [tuple(override.key.split(".", 1))]
    if path[0] in RunSettings.model_fields:
        return [path]

    blocks: list[tuple[str, ...]] = [("behaviors", name) for name in names]
    if tree.get("default_settings") is not None:
        blocks.append(("default_settings",))
    return [(*block, *_current_place(path)) for block in blocks]


def _current_place(path: tuple[str, ...]) -> tuple[str, ...]:
    return (*MOVED[path[0]], *path[1:]) if path and path[0] in MOVED else path
