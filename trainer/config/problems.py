"""Words the schema's findings for the person who wrote the config."""

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from trainer.config.behavior import HYPERPARAMETERS, Hyperparameters
from trainer.config.parameters import SAMPLERS, SamplerParameters
from trainer.config.settings import RunSettings
from trainer.config.tree import Tree, origin_of
from trainer.errors import TrainerError

_MOST_PROBLEMS_SHOWN = 8
_VARIANTS: dict[Any, dict[str, Any]] = {Hyperparameters: HYPERPARAMETERS, SamplerParameters: SAMPLERS}
_USE_STEPS_PER_UPDATE = (
    "Replace it with steps_per_update: the number of agents x train_interval / num_update."
)
_USE_CLONING = "Use 'trainer_type: ppo' with a 'behavioral_cloning:' section and recorded .demo files."
_USE_SELF_PLAY = "In its place, give the learning behavior a 'self_play:' section."
_CHECK_INDENTATION = " Check its indentation."
_USE_A_PATH = (
    " A key can be a path, such as reward_signals.extrinsic.strength or environment_parameters.NAME."
)
# Keys and values that have no automatic translation.
_REPLACEMENTS = {
    **dict.fromkeys(["num_update", "train_interval", "reward_signal_num_update"], _USE_STEPS_PER_UPDATE),
    **dict.fromkeys(
        ["offline_bc", "online_bc", "imitation", "batches_per_epoch", "brain_to_imitate"], _USE_CLONING
    ),
    **dict.fromkeys(["ghost", "use_elo_rating"], _USE_SELF_PLAY),
    "parameter_randomization": "Move its entries under 'environment_parameters:'.",
    "default": "Rename it to 'default_settings'.",
    "env": "Did you mean 'env_path'?",
    "lambda": "Did you mean 'lambd'?",
    "lr": "Did you mean 'learning_rate'?",
}


def explain(
    error: ValidationError,
    tree: Tree,
    within: Sequence[str] = (),
    schema: type[BaseModel] = RunSettings,
    source: str = "",
) -> TrainerError:
    """`within` is the path of the part of the tree that was being checked."""
    lines = []
    for problem in error.errors():
        path = (*within, *problem["loc"])
        origin = origin_of(tree, path) or source
        if problem["type"] == "extra_forbidden":
            advice = _advise_on_unknown_key(str(path[-1]), path[:-1], schema, origin)
            line = f"'{path[-1]}' is not a setting here. {advice}"
        else:
            line = _describe(problem, path, origin)
        lines.append(f"{origin}: {line}" if origin else line)
    lines = list(dict.fromkeys(lines))
    if len(lines) > _MOST_PROBLEMS_SHOWN:
        lines[_MOST_PROBLEMS_SHOWN:] = [f"...and {len(lines) - _MOST_PROBLEMS_SHOWN} more."]
    return TrainerError("\n".join(lines))


def _describe(problem: Any, path: tuple[str | int, ...], origin: str) -> str:
    kind, value = problem["type"], problem["input"]
    name = next((part for part in reversed(path) if isinstance(part, str)), "the config")
    if kind == "missing":
        return f"'{name}' is missing{f' under {path[-2]!r}' if path[1:] else ''}. Add it."
    if kind == "value_error" and not str(problem["ctx"]["error"]).startswith("could not convert"):
        return f"in '{name}', " * bool(path) + str(problem["ctx"]["error"])
    if kind in ("model_type", "dict_type"):
        advice = "Put them on the lines below it, indented, as 'key: value' with a space after the colon."
        if str(value).lower() in ("none", "false"):
            advice = "To switch it off, write null."
        elif str(value).lower() == "true":
            advice = "To switch it on with its defaults, write {}."
        elif origin.startswith("--set"):
            advice = f"Name one of them, as in --set {name}.KEY=VALUE."
        return f"'{name}' should hold settings, not '{value}'. {advice}"
    if value is None:
        return f"'{name}' has no value. Give it one, or remove the line."
    if isinstance(value, dict):
        return f"'{name}' should have a single value. Check the indentation of the lines below it."

    expectation = "should be a number" if kind == "value_error" else problem["msg"].removeprefix("Input ")
    message = f"'{name}' is '{value}', but {expectation.partition(', unable')[0].partition(', got')[0]}."
    if kind == "literal_error":
        close = _closest(str(value), re.findall(r"'(\w+)'", problem["ctx"]["expected"]))
        return (
            f"{message} {_REPLACEMENTS.get(str(value), f'Did you mean {close!r}?' if close else '')}".rstrip()
        )
    if re.fullmatch(r"-?\d[\d.e-]*([,' \xa0]\d[\d.e-]*)+", str(value)):
        return f"{message} Use a point for decimals, and nothing between thousands."
    if re.fullmatch(r"\d[\d.]* ?[kKmM]", str(value)):
        return f"{message} Write the number out: 500k is 500000, or 5e5."
    if re.fullmatch(r"\d[\d.e-]*[a-zA-Z]", str(value)):
        return f"{message} Leave out the letter, as in 0.99 or 3e-4."
    return message


def _advise_on_unknown_key(
    name: str, parent: Sequence[str | int], schema: type[BaseModel], origin: str
) -> str:
    """Outside a file most settings need no section, so a misspelt one may be of any."""
    is_set = origin.startswith("--set")
    is_indented = not (is_set or origin.startswith("the argument"))
    if name in _REPLACEMENTS:
        return _REPLACEMENTS[name]
    if name.startswith("ghost_"):
        return _REPLACEMENTS["ghost"]
    places = list(_places(schema, "the top level"))
    section = next((part for part in reversed(parent) if isinstance(part, str)), "the top level")
    if len(parent) == 2 and parent[0] == "behaviors":
        section = "default_settings"
    if len(parent) == 2 and parent[0] == "detectors":
        section = "detectors"
    owners = [variant for key, place, variant in places if (key, place) == (name, section) and variant]
    if owners:
        return f"It is for {' and '.join(dict.fromkeys(owners))} only. Remove it, or change the type."
    keys, siblings = [key for key, _, _ in places], [key for key, place, _ in places if place == section]
    if name not in keys and (close := _closest(name, siblings if is_indented else keys)):
        return f"Did you mean '{close}'?"
    if elsewhere := name if name in keys else _closest(name, keys):
        home = next(place for key, place, _ in places if key == elsewhere)
        where = {"default_settings": "under a behavior's name", "the top level": "at the top level"}
        how = _CHECK_INDENTATION if is_indented else _USE_A_PATH * is_set
        return f"'{elsewhere}' belongs {where.get(home, f'under {home!r}')}.{how}"
    if not parent and schema is RunSettings and is_indented:
        return "If it is a behavior's name, indent it under 'behaviors:'."
    return f"Remove it, or use one of: {', '.join(dict.fromkeys(siblings))}.{_USE_A_PATH * is_set}"


def _closest(word: str, candidates: Sequence[str]) -> str | None:
    return next(iter(difflib.get_close_matches(word.lower(), candidates, n=1, cutoff=0.7)), None)


def _places(annotation: Any, section: str) -> Iterator[tuple[str, str, str]]:
    """Every key of the schema, with the section that it stands in and the type that has it."""
    if not (isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel)):
        for argument in get_args(annotation):
            yield from _places(argument, section)
        return
    for variant, model in _VARIANTS.get(annotation, {"": annotation}).items():
        for name, field in model.model_fields.items():
            yield name, section, variant
            if name != "behaviors":  # the same keys as default_settings
                yield from _places(field.annotation, name)
