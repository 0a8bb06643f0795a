"""Saves the replay as files that never change, so that a save costs only what is new.

docs/results.md describes the format.
"""

import io
import secrets
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from communicator.game import Array
from trainer.events import Notice
from trainer.experience.replay import Columns, Replay
from trainer.experience.spans import Spans
from trainer.run.folder import replay_files, write_atomically

_BYTES_PER_FILE = 64_000_000  # bounds the memory that saving and loading take


class ReplayFiles:
    def __init__(self, replay: Replay, sequence_length: int, is_saving: bool) -> None:
        self._replay = replay
        self._sequence_length = sequence_length
        self._is_saving = is_saving
        self._files: list[tuple[str, int, int]] = []  # each one's name, first record and end

    def write(self, folder: Path) -> dict[str, Any] | None:
        """Returns what the checkpoint must hold to find them again."""
        replay = self._replay
        self._files = [file for file in self._files if self._is_saving and file[2] > replay.start]
        if not self._is_saving:
            return None
        start = self._files[-1][2] if self._files else replay.start
        while start < replay.end:
            record_bytes = sum(part.nbytes for part in _encoded(replay.records(start, start + 1)).values())
            end = min(start + max(_BYTES_PER_FILE // record_bytes, 1), replay.end)
            content = io.BytesIO()
            arrays: dict[str, Any] = _encoded(replay.records(start, end))
            np.savez(content, **arrays)
            # A run that goes on from an older checkpoint uses the same numbers for other records.
            name = f"{start}-{end}-{secrets.token_hex(4)}.npz"
            write_atomically(folder / name, content.getvalue())
            self._files.append((name, start, end))
            start = end
        return {"sequence_length": self._sequence_length, "files": list(self._files)}

    def prune(self, folder: Path) -> None:
        """Only once the checkpoint that no longer lists them is whole."""
        listed = {name for name, _, _ in self._files}
        for path in replay_files(folder):
            if path.name not in listed:
                path.unlink(missing_ok=True)

    def read(self, folder: Path, listing: dict[str, Any] | None, behavior: str) -> Notice:
        empty = f"{behavior} starts with an empty replay buffer"
        if not listing:
            return Notice(f"{empty}. 'save_replay_buffer: true' keeps it from one run to the next.")
        if listing["sequence_length"] != self._sequence_length:
            return Notice(f"{empty}, since sequence_length has changed.", is_warning=True)
        replay, present, lost = self._replay, {path.name for path in replay_files(folder)}, []
        for name, start, end in listing["files"]:
            if name in present and (columns := _read(folder / name)):
                replay.extend(start, columns)
                self._files.append((name, start, end))
            else:
                lost.append(name)
        text = f"{behavior} has {replay.held_count:,} steps of saved experience back in its replay buffer."
        if lost:
            return Notice(f"{text} Missing or damaged in {folder}: {', '.join(lost)}.", is_warning=True)
        return Notice(text)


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


def _read(path: Path) -> Columns | None:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
            columns = dict(saved)
    except (zipfile.BadZipFile, EOFError, ValueError):
        return None
    for name in [name for name in columns if f"{name}.bytes" in columns]:
        data, spans = columns.pop(f"{name}.bytes"), Spans.of_lengths(columns.pop(f"{name}.sizes"))
        values = [data[start : start + size].tobytes() for start, size in zip(*spans, strict=True)]
        columns[name] = np.array(values, object)[columns[name]]
    return columns
