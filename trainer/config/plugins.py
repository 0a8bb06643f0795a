"""Algorithms that installed packages offer through an entry point."""

from typing import Any

_GROUP = "trainer.algorithms"


def is_installed(name: str) -> bool:
    return name in _entry_points().names


def load(name: str) -> Any:
    """Its subclass of `trainer.Algorithm`."""
    entry = _entry_points()[name]
    try:
        algorithm = entry.load()
        if not hasattr(algorithm, "Hyperparameters"):
            raise TypeError("it is no subclass of trainer.Algorithm")
    except Exception as error:  # whatever its module does as it is imported
        raise ValueError(
            f"the plugin '{name}' ({entry.value}) cannot be loaded: {error}. Repair it."
        ) from error
    return algorithm


def _entry_points() -> Any:
    from importlib.metadata import entry_points  # late, since it is slow and seldom needed

    return entry_points(group=_GROUP)
