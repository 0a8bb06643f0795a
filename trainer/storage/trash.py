"""Where the files go that a flag takes out of a run. It is beside the results folder, and has a size cap."""

import contextlib
import re
import shutil
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import platformdirs

from trainer.storage.files import patiently

MAX_BYTES = 10 * 10**9
_ENTRY = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d_\w{8}")


def discard(results: Path, moved: Sequence[Path], copied: Sequence[Path]) -> Path:
    """Returns a new folder that is laid out like `results`. If a file cannot be moved, none is."""
    entry = _new_entry(results)
    done: list[tuple[Path, Path]] = []
    try:
        for path in filter(Path.is_file, [*copied, *moved]):
            target = entry / path.relative_to(results)
            target.parent.mkdir(parents=True, exist_ok=True)
            patiently(partial(shutil.copy2 if path in copied else shutil.move, path, target))
            done += [] if path in copied else [(target, path)]
    except OSError:
        for target, path in done:
            shutil.move(target, path)
        shutil.rmtree(entry, ignore_errors=True)
        raise
    return entry


def _new_entry(results: Path) -> Path:
    prefix, results = time.strftime("%Y-%m-%d_%H-%M-%S_"), results.resolve()
    try:
        # On the same drive, where moving takes no time.
        return _entry_in(results.parent / f"{results.name}-trash", prefix)
    except OSError:
        return _entry_in(platformdirs.user_data_path("trainer", appauthor=False) / "trash", prefix)


def _entry_in(trash: Path, prefix: str) -> Path:
    if not trash.exists():
        trash.mkdir(parents=True, exist_ok=True)
        (trash / ".gitignore").write_text("*\n")
    return Path(tempfile.mkdtemp(prefix=prefix, dir=trash))


def make_room(newest: Path) -> list[Path]:
    """Returns the entries that it deleted. The newest stays, however large it is."""
    deleted = []
    others = [path for path in newest.parent.iterdir() if _ENTRY.fullmatch(path.name) and path != newest]
    with contextlib.suppress(OSError):  # another run may be doing the same
        total = _size(newest)
        for entry in sorted(others, reverse=True):
            total += _size(entry)
            if total > MAX_BYTES:
                shutil.rmtree(entry, ignore_errors=True)
                deleted.append(entry)
    return deleted


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
