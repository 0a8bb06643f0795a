"""Writing that survives a kill, a power cut and a full disk."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import filelock

from trainer.errors import TrainerError

PARTIAL = ".partial"
_ATTEMPTS = 10


def locked(path: Path, refusal: str) -> contextlib.AbstractContextManager[object]:
    """The system frees the lock when its process ends, however that happens."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        return filelock.FileLock(path).acquire(blocking=False)
    except filelock.Timeout:
        raise TrainerError(refusal) from None


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + PARTIAL)
    try:
        remove([partial])
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            _sync(file.fileno())
        patiently(lambda: partial.replace(path))
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        remove([partial])
    _flush_names(path.parent)


def write_json(path: Path, content: Any) -> None:
    write_atomically(path, json.dumps(content, indent=4).encode())


def read_json(path: Path) -> dict[str, Any]:
    """For files that only repeat what others hold, so that a damaged one can count as empty."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, ValueError, TypeError):
        return {}


def append_whole(path: Path, content: bytes) -> None:
    """A write that fails half way is taken back, so that it can be tried again."""
    with path.open("ab", buffering=0) as file:
        length, rest = file.tell(), memoryview(content)
        try:
            while rest:
                rest = rest[file.write(rest) :]
        except OSError:
            file.truncate(length)
            raise


def flush_to_disk(path: Path) -> None:
    with contextlib.suppress(OSError), path.open("r+b") as file:
        _sync(file.fileno())


def remove(paths: Iterable[Path]) -> None:
    """Those that another program holds open stay, until the next try."""
    for path in paths:
        with contextlib.suppress(OSError):
            path.unlink()


def patiently(operation: Callable[[], object]) -> None:
    for _ in range(_ATTEMPTS - 1):
        with contextlib.suppress(PermissionError):  # on Windows, while a virus scanner or Unity reads a file
            operation()
            return
        time.sleep(0.2)
    operation()


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # where that leaves the data in the drive's cache
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def _flush_names(folder: Path) -> None:
    """Or else a power cut could undo the rename, and keep the deletions that come after it."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError):  # not every file system can
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
