"""Finds the user's classes and functions by name, and carries them to a child process."""

import pickle
import pkgutil
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from communicator.errors import GameError

_OUR_FOLDERS = tuple(Path(__file__).parents[1] / name for name in ("communicator", "trainer"))


def find(name: str) -> Any:
    """`name` is MODULE:ATTRIBUTE."""
    # Last, so that a file in the working folder cannot stand in for a library.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise GameError(
            f"Cannot load {name}: {error}. Write it as MODULE:NAME, without .py, and start in the folder "
            "that holds the module. What a script or notebook defines must be passed in from there."
        ) from error


def pack(value: object) -> bytes:
    """What a script or notebook defines travels by value, so the child never runs that script."""
    import cloudpickle

    try:
        return pickle.dumps((sys.path, cloudpickle.dumps(value)))
    except (pickle.PicklingError, TypeError) as error:
        raise GameError(
            f"Your game or encoder cannot be sent to another process: {error}. Create such things inside "
            "the function or class, and not in a variable outside it."
        ) from error


def unpack(packed: bytes, copies: Mapping[str, str] | None = None) -> Any:
    """`copies` are this machine's folders that stand for some of the sender's."""
    folders, value = pickle.loads(packed)
    # So that a name means what it did to the sender.
    sys.path[:] = dict.fromkeys((copies or {}).get(folder, folder) for folder in [*folders, *sys.path])
    return pickle.loads(value)


def describe_error(error: BaseException) -> str:
    """The error, and the places outside this package that it came through."""
    places = [
        f"{frame.filename}, line {frame.lineno}: {frame.line}"
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.line and not any(map(Path(frame.filename).is_relative_to, _OUR_FOLDERS))
    ]
    return "\n  ".join([f"{type(error).__name__}: {error}", *places[-6:]])
