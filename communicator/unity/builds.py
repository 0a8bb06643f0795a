"""Finds a game build's executable from the path that a user gives."""

import sys
from pathlib import Path

from communicator.errors import GameError

_SUFFIXES = (".app", ".exe", ".x86_64", ".x86")


def find_executable(build: str, platform: str = sys.platform) -> Path:
    given = Path(build.strip()).expanduser().absolute()
    stem = given.with_suffix("") if given.suffix.lower() in _SUFFIXES else given
    if platform == "win32":
        programs = [
            path for path in sorted(stem.glob("*.exe")) if not path.name.startswith("UnityCrashHandler")
        ]
        candidates = [Path(f"{stem}.exe"), *programs]
    elif platform == "darwin":
        folder = Path(f"{stem}.app", "Contents", "MacOS")
        candidates = [folder / stem.name, *sorted(folder.glob("*")), stem]
    else:
        candidates = [Path(f"{stem}.x86_64"), Path(f"{stem}.x86"), stem, *sorted(stem.glob("*.x86_64"))]
    # Of Game.x86 and Game.x86_64, the one that was named.
    if given != stem and given in candidates:
        candidates.insert(0, given)
    for candidate in candidates:
        if candidate.is_file():
            return candidate
    raise GameError(
        f"There is no game build for this system at '{build}' (looked for {candidates[0]}). "
        "Give --env the path of the built game, or leave --env out to train in the Unity Editor."
    )
