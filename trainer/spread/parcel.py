"""Files that another machine needs, and may or may not see at the same path."""

import contextlib
import hashlib
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import filelock
import platformdirs

from trainer.errors import TrainerError

_PIECE_BYTES = 2**23
# Hidden files may be secrets, and the others are written by a game that runs.
_LEFT_OUT = re.compile(r"(^|/)(\.|__pycache__/|ML-Agents/Timers/)")
_SECONDS_CACHED = 30 * 24 * 3600  # since a copy was last asked for


class Entry(NamedTuple):
    name: str  # below the parcel's root, with forward slashes
    size: int
    modified: int

    @classmethod
    def of(cls, root: Path, name: str) -> "Entry":
        status = (root / name).stat()
        return cls(name, status.st_size, int(status.st_mtime))


class Piece(NamedTuple):
    name: str
    is_first: bool
    content: bytes
    mode: int

    def write(self, folder: Path) -> None:
        path = folder / self.name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb" if self.is_first else "ab") as file:
            file.write(self.content)
        path.chmod(self.mode & 0o777 | 0o600)


class Parcel(NamedTuple):
    root: str
    entries: tuple[Entry, ...]

    @classmethod
    def of(cls, root: Path, patterns: Iterable[str]) -> "Parcel":
        """The files that match, and all that is in the folders that do."""
        matches = {path for pattern in patterns for path in root.glob(pattern)}
        paths = matches.union(*(path.rglob("*") for path in matches if path.is_dir()))
        names = sorted(path.relative_to(root).as_posix() for path in paths if path.is_file())
        return cls(str(root), tuple(Entry.of(root, name) for name in names if not _LEFT_OUT.search(name)))

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:20]

    @property
    def is_here(self) -> bool:
        root = Path(self.root)
        with contextlib.suppress(OSError):
            return root.is_dir() and all(Entry.of(root, entry.name) == entry for entry in self.entries)
        return False

    def pieces(self) -> Iterator[Piece]:
        for entry in self.entries:
            path = Path(self.root, entry.name)
            with path.open("rb") as file:
                for offset in range(0, max(entry.size, 1), _PIECE_BYTES):
                    yield Piece(entry.name, not offset, file.read(_PIECE_BYTES), path.stat().st_mode)
            if Entry.of(Path(self.root), entry.name) != entry:
                raise TrainerError(f"{path} changed while it was sent to a node. Go on with --resume.")

    def local_folder(self, pieces: Iterable[Piece]) -> Path:
        """Where its files are on this machine. `pieces` is read only if they have to be copied."""
        if self.is_here:
            return Path(self.root)
        cache = platformdirs.user_cache_path("trainer", appauthor=False) / "parcels"
        cache.mkdir(parents=True, exist_ok=True)
        folder, partial = cache / self.digest, cache / "partial"
        with filelock.FileLock(cache / "lock"):  # a node's collectors all ask at once
            if not folder.is_dir():
                for old in cache.glob("*/"):
                    if old == partial or old.stat().st_mtime < time.time() - _SECONDS_CACHED:
                        shutil.rmtree(old)
                partial.mkdir()
                for piece in pieces:
                    piece.write(partial)
                partial.rename(folder)
            os.utime(folder)
        return folder
