"""The `sweep:` section of a config. Only `trainer sweep` reads it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field, ValidationError

from trainer.config import problems
from trainer.config.fields import INT32_MAX, Count, CountOrZero, Section
from trainer.config.overrides import Override
from trainer.config.resolving import SWEEP_SECTION, resolve
from trainer.config.settings import CheckpointSettings, RunSettings
from trainer.config.tree import Key, Tree, error_at, merged, nested
from trainer.config.yaml_reader import read_file
from trainer.errors import TrainerError

MAX_TRIALS, MAX_SEEDS = 10_000, 100
_EXAMPLE = "such as 'learning_rate: {min: 1e-5, max: 1e-2}' or 'batch_size: [64, 256, 1024]'"
_ANEW = Override("resume", False, "the sweep")  # resuming it must not change how a trial starts
_NOT_SWEPT = {"seed", "ray", "base_port", "env_path", *CheckpointSettings.model_fields}


def _counted(seeds: Any) -> Any:
    return list(range(1, min(int(seeds), MAX_SEEDS + 1) + 1)) if str(seeds).isdecimal() else seeds


class Bounds(Section):
    min: float
    max: float
    log: bool | None = None


class SweepSettings(Section):
    trials: Annotated[Count, Field(le=MAX_TRIALS)] = 20
    """Up to 10,000. Trial 0 is the config as it is written."""
    seeds: Annotated[
        list[Annotated[CountOrZero, Field(le=INT32_MAX)]],
        BeforeValidator(_counted),
        Field(min_length=1, max_length=MAX_SEEDS),
    ] = Field(default=[1])
    """A list, or how many; up to 100. Each trial trains once with each, and its score is the mean."""
    episodes: Count = 50
    """How many episodes score a model."""
    behavior: str | None = None
    """The one whose score counts. If left out, the mean over all."""
    metric: str | None = None
    """A [TensorBoard tag](metrics.md), such as one of your game's statistics, to score by instead."""
    goal: Literal["max", "min"] = "max"
    """Or `min`."""
    prune: bool = True
    """Whether poor trials are stopped early."""
    ranges: dict[str, Any] | None = None


class Span(NamedTuple):
    low: float
    high: float
    is_logarithmic: bool
    is_whole: bool


Range = Span | list[str]  # choices are JSON


def for_trials(overrides: Sequence[Override]) -> list[Override]:
    return [override for override in overrides if not _is_for_the_sweep(override)]


def _is_for_the_sweep(override: Override) -> bool:
    return override.key.startswith(f"{SWEEP_SECTION}.")


class Sweep:
    """A config with ranges. Every bound and choice is checked at once, and not hours into the search."""

    def __init__(self, path: Path, overrides: Sequence[Override]) -> None:
        self._written, self._overrides = read_file(path), [*for_trials(overrides), _ANEW]
        for key, value, origin in filter(_is_for_the_sweep, overrides):
            self._written = merged(self._written, nested(key.split("."), value, origin))
        section = self._written.get(SWEEP_SECTION) or {}
        try:
            self.settings = SweepSettings.model_validate(section)
        except ValidationError as error:
            raise problems.explain(error, section, schema=SweepSettings, source=str(path)) from None
        self.settings.seeds = list(dict.fromkeys(self.settings.seeds))
        self.ranges = {
            str(key): self._range(key, value) for key, value in _leaves(section.get("ranges") or {})
        }
        if not self.ranges:
            raise TrainerError(f"{path} has nothing to search. Under 'sweep:', add 'ranges:', {_EXAMPLE}.")

    def settings_with(self, values: Mapping[str, Any], origin: str = "the sweep") -> RunSettings:
        drawn = [Override(key, value, origin) for key, value in values.items()]
        return resolve(self._written, [*self._overrides, *drawn])

    def _range(self, key: Key, written: Any) -> Range:
        if key.rpartition(".")[2] in _NOT_SWEPT:
            raise error_at(
                key, f"'{key}' cannot be searched. Remove it. Seeds go in 'seeds:', under 'sweep:'."
            )
        if isinstance(written, list) and written:
            for choice in written:
                self.settings_with({key: choice}, key.origin)
            return list(dict.fromkeys(map(json.dumps, written)))
        if not isinstance(written, dict):
            raise error_at(key, f"'{key}' needs bounds or a list of choices, {_EXAMPLE}.")
        try:
            bounds = Bounds.model_validate(written)
        except ValidationError as error:
            raise problems.explain(error, written, schema=Bounds, source=key.origin) from None
        for bound in ("min", "max"):
            self.settings_with({key: written[bound]}, key.origin)
        low, high = bounds.min, bounds.max
        if low >= high:
            raise error_at(key, f"the min of '{key}' is not below its max. Swap or widen them.")
        if bounds.log and low <= 0:
            raise error_at(key, f"'{key}' has 'log: true', so its min must be above 0. Raise it.")
        is_logarithmic = 0 < 10 * low <= high if bounds.log is None else bounds.log
        return Span(low, high, is_logarithmic, low % 1 == high % 1 == 0 and not self._takes(key, low + 0.5))

    def _takes(self, key: str, value: float) -> bool:
        try:
            self.settings_with({key: value})
        except TrainerError:
            return False
        return True


def _leaves(ranges: Tree, prefix: str = "") -> Iterator[tuple[Key, Any]]:
    """Ranges may be nested as their settings are."""
    for key, value in ranges.items():
        if isinstance(value, dict) and any(isinstance(inner, (dict, list)) for inner in value.values()):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield Key(prefix + key, getattr(key, "origin", "")), value
