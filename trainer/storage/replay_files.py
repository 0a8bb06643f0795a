"""Saves the replay as files that never change, so that a save costs only what is new.

docs/format.md describes the format.
"""

import contextlib
import io
import secrets
from pathlib import Path
from typing import Any

import numpy as np

from communicator.game import Array
from trainer.events import Notice
from trainer.experience.replay import Columns, Replay
from trainer.experience.spans import Spans
from trainer.storage.files import remove, write_atomically
from trainer.storage.folder import replay_files
from trainer.storage.labels import ZIP_ERRORS

_BYTES_PER_FILE = 64_000_000  # bounds the memory that saving and loading take


File = tuple[str, int, int]  # its name, first record and end


class UnsavedReplay:
    """A copy of the records that no file holds yet. Another thread can write it while the replay moves on."""

    def __init__(self, replay: Replay, files: list[File], sequence_length: int) -> None:
        self._files = files  # shared with the saves before and after, which are written in order
        self._sequence_length = sequence_length
        self._oldest, self._end = replay.start, replay.end
        self._start = max(replay.start, _end_of(files))
        self._columns = replay.records(self._start, self._end)
        self._written: list[Path] = []

    @property
    def is_new(self) -> bool:
        """Also false after a gap, which an earlier save leaves if it is taken back. The next one fills it."""
        return self._start <= max(self._oldest, _end_of(self._files)) < self._end

    def write(self, folder: Path, with_new_records: bool = True) -> dict[str, Any]:
        """Returns what the checkpoint must hold to find the files again."""
        self._files[:] = [file for file in self._files if file[2] > self._oldest]
        while with_new_records and self.is_new:
            start = max(self._start, _end_of(self._files))
            record_bytes = sum(part.nbytes for part in self._encoded(start, start + 1).values())
            end = min(start + max(_BYTES_PER_FILE // record_bytes, 1), self._end)
            content = io.BytesIO()
            np.savez(content, **self._encoded(start, end))
            # A run that goes on from an older checkpoint uses the same numbers for other records.
            path = folder / f"{start}-{end}-{secrets.token_hex(4)}.npz"
            write_atomically(path, content.getvalue())
            self._written.append(path)
            self._files.append((path.name, start, end))
        return {"sequence_length": self._sequence_length, "files": list(self._files), "end": self._end}

    def take_back(self) -> None:
        """After a failed save, whose files would only fill the disk."""
        del self._files[len(self._files) - len(self._written) :]
        remove(self._written)
        self._written = []

    def _encoded(self, start: int, end: int) -> dict[str, Any]:
        rows = slice(start - self._start, end - self._start)
        return _encoded({name: column[rows] for name, column in self._columns.items()})


class ReplayFiles:
    def __init__(self, replay: Replay, sequence_length: int) -> None:
        self._replay = replay
        self._sequence_length = sequence_length
        self._files: list[File] = []

    def unsaved(self) -> UnsavedReplay:
        return UnsavedReplay(self._replay, self._files, self._sequence_length)

    def read(self, folder: Path, listing: dict[str, Any] | None, behavior: str) -> tuple[Notice, bool]:
        """Also returns whether the replay is as it was."""
        empty = f"{behavior} starts with an empty replay buffer"
        if not listing:
            return Notice(f"{empty}, since none was saved. 'save_replay_buffer: true' keeps it."), False
        if listing["sequence_length"] != self._sequence_length:
            return Notice(f"{empty}, since sequence_length has changed.", is_warning=True), False
        replay, present, lost = self._replay, {path.name for path in replay_files(folder)}, []
        for name, start, end in listing["files"]:
            if name in present and (columns := _read(folder / name)):
                replay.extend(start, columns)
                self._files.append((name, start, end))
            else:
                lost.append(name)
        text = f"{behavior} has {replay.held_count:,} steps of saved experience back in its replay buffer."
        if lost:
            return Notice(
                f"{text} Missing or damaged in {folder}: {', '.join(lost)}.", is_warning=True
            ), False
        return Notice(text), replay.end == listing["end"]


def _end_of(files: list[File]) -> int:
    return max((end for _, _, end in files.copy()), default=0)


def _encoded(columns: Columns) -> dict[str, Array]:
    """A column of bytes objects becomes its distinct values, their sizes, and which each cell holds."""
    arrays = {}
    for name, column in columns.items():
        if column.dtype == object:
            numbers: dict[bytes, int] = {}
            cells = [numbers.setdefault(value, len(numbers)) for value in column.ravel().tolist()]
            arrays[f"{name}.bytes"] = np.frombuffer(b"".join(numbers), np.uint8)
            arrays[f"{name}.sizes"] = np.array([len(value) for value in numbers], np.int64)
            column = np.array(cells, np.int32).reshape(column.shape)
        arrays[name] = column
    return arrays


def _read(path: Path) -> Columns:
    """Empty if the file is damaged."""
    columns = {}
    with (
        path.open("rb") as file,
        contextlib.suppress(*ZIP_ERRORS, OSError),
        np.load(file, allow_pickle=False) as saved,
    ):
        columns = {} if saved.zip.testzip() else dict(saved)
    for name in [name for name in columns if f"{name}.bytes" in columns]:
        data, spans = columns.pop(f"{name}.bytes"), Spans.of_lengths(columns.pop(f"{name}.sizes"))
        values = [data[start : start + size].tobytes() for start, size in zip(*spans, strict=True)]
        columns[name] = np.array(values, object)[columns[name]]
    return columns
