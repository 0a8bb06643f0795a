"""Settings before they are checked: nested dicts whose keys remember where the user wrote them."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import TypeAdapter, ValidationError

from trainer.errors import TrainerError

Tree = dict[str, Any]


class Key(str):
    origin: str  # such as "config.yaml, line 7" or "--seed"

    def __new__(cls, name: str, origin: str) -> "Key":
        key = super().__new__(cls, name)
        key.origin = origin
        return key


def origin_of(tree: Any, path: Sequence[str | int]) -> str:
    """Where the deepest key on the path that the user wrote came from."""
    origin = ""
    for part in path:
        if isinstance(tree, dict) and part in tree:
            origin = next(getattr(key, "origin", origin) for key in tree if key == part)
        elif not (isinstance(tree, list) and isinstance(part, int) and part < len(tree)):
            break
        tree = tree[part]
    return origin


def value_at(tree: Any, path: Sequence[str]) -> Any:
    for part in path:
        tree = tree.get(part) if isinstance(tree, dict) else None
    return tree


def error_at(key: str, message: str) -> TrainerError:
    return TrainerError(f"{key.origin}: {message}" if isinstance(key, Key) else message)


def nested(path: Sequence[str], value: Any, origin: str) -> Tree:
    for part in reversed(path):
        value = {Key(part, origin): value}
    return value


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Tree:
    """A deep merge that alters neither argument."""
    result = dict(base)
    for key, value in changes.items():
        if isinstance(result.get(key), dict) and isinstance(value, dict):
            result[key] = merged(result[key], value)
        else:
            result.pop(key, None)  # so that the new key's origin is kept
            result[key] = value
    return result


def same_value(first: Any, second: Any) -> bool:
    """Whether two values as typed mean the same, as 1e3 and 1000 do, or true and True."""
    if first == second:
        return True
    for kind in (float, bool):
        read = TypeAdapter(kind).validate_python
        with contextlib.suppress(ValidationError):
            return read(first) == read(second)
    return False
