"""How two runs' settings differ, or those of a resumed run from before."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from trainer.config.settings import RunSettings


def differences(before: RunSettings, now: RunSettings, behaviors: Iterable[str]) -> list[str]:
    """A behavior is compared by what it gets, from its own block or from default_settings."""
    names = list(behaviors)
    return list(_compared("", _effective(before, names), _effective(now, names)))


def settings_table(settings: RunSettings, behaviors: Iterable[str]) -> dict[str, str]:
    """Each value that is set, by its path."""
    return dict(_leaves("", _effective(settings, list(behaviors))))


def _leaves(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if _are_blocks(value):
        for inner_path, part in _parts(path, value).items():
            yield from _leaves(inner_path, part)
    elif value is not None:
        yield path, _shown(value)


def _effective(settings: RunSettings, behaviors: list[str]) -> dict[str, Any]:
    sections = {"env_settings", "engine_settings", "torch_settings", "environment_parameters"}
    blocks = {name: settings.find_behavior(name) for name in behaviors}
    return {
        "behaviors": {name: block and block.model_dump(mode="json") for name, block in blocks.items()},
        **settings.model_dump(mode="json", include=sections),
    }


def _compared(path: str, before: Any, now: Any) -> Iterator[str]:
    if _are_blocks(before) and _are_blocks(now):
        before, now = _parts(path, before), _parts(path, now)
        for inner_path in before | now:
            yield from _compared(inner_path, before.get(inner_path), now.get(inner_path))
    elif before != now:
        yield f"{path}: {_shown(before)} -> {_shown(now)}"


def _parts(path: str, block: Any) -> dict[str, Any]:
    pairs = enumerate(block) if isinstance(block, list) else block.items()
    return {f"{path}.{key}" if path else str(key): part for key, part in pairs}


def _are_blocks(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(isinstance(v, dict) for v in value))


def _shown(value: Any) -> str:
    return (
        "unset" if value is None else "set" if _are_blocks(value) else json.dumps(value, ensure_ascii=False)
    )
