"""Turns the API's arguments into what the commands get from their flags."""

import contextlib
import os
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from communicator.errors import GameError
from trainer.config.behavior import BehaviorSettings
from trainer.config.fields import code_name
from trainer.config.overrides import Override
from trainer.config.settings import RunSettings
from trainer.config.tree import Tree
from trainer.errors import TrainerError
from trainer.events import Notice
from trainer.interrupts import stop_on_interrupt

PathLike = str | os.PathLike[str]
Config = PathLike | Mapping[str, Any] | RunSettings | BehaviorSettings | None


def config_of(config: Config) -> Path | Tree | None:
    if isinstance(config, (str, os.PathLike)):
        return Path(config)
    if not isinstance(config, (Mapping, RunSettings, BehaviorSettings, type(None))):
        raise TrainerError(f"The config is a {type(config).__name__}. Give a path, a dict or settings.")
    return _plain({"default_settings": config} if isinstance(config, BehaviorSettings) else config)


def overrides_of(game: object, settings: Mapping[str, Any]) -> list[Override]:
    if settings.get("seed", 0) is None:  # as other libraries write "any"
        settings = {**settings, "seed": -1}
    if isinstance(keywords := settings.get("env_args"), Mapping):
        settings = {**settings, "env_args": [f"{key}={value!r}" for key, value in keywords.items()]}
    if passed_object(game) is not None and not callable(game):  # whatever a saved run had
        settings = {"num_envs": 1, "num_areas": 1, **settings}
    if game is not None:
        name = game if passed_object(game) is None else f"object:{code_name(game).rpartition(':')[2]}"  # type: ignore[arg-type]
        settings = {**settings, "env_path": name}
    return [Override(key, _plain(value), f"the argument {key}") for key, value in settings.items()]


def passed_object(game: object) -> object:
    return None if isinstance(game, (str, os.PathLike)) else game


def warn(event: object) -> None:
    if isinstance(event, Notice) and event.is_warning:
        warnings.warn(event.text, stacklevel=2)


@contextlib.contextmanager
def one_kind_of_error() -> Iterator[None]:
    try:
        yield
    except GameError as error:
        raise TrainerError(str(error)) from error


@contextlib.contextmanager
def interrupting_afterwards(request_stop: Callable[[], None]) -> Iterator[None]:
    """Ctrl+C stops in good order, and only then interrupts the caller, who may be in a loop over runs."""
    interrupted = threading.Event()

    def on_interrupt() -> None:
        interrupted.set()
        request_stop()

    try:
        with stop_on_interrupt(on_interrupt):
            yield
    except TrainerError as error:
        if interrupted.is_set():
            raise KeyboardInterrupt from error
        raise
    if interrupted.is_set():
        raise KeyboardInterrupt


def _plain(value: Any) -> Any:
    """A copy, as a file would have given it."""
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, Mapping):
        return {str(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(inner) for inner in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
