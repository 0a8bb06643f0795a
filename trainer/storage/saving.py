"""Writes one save: a checkpoint of every behavior, as they all stood at one moment.

Each step leaves a run that resumes. docs/format.md gives their order and the reasons for it.
"""

import contextlib
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch

from trainer.collect.curriculum import CurriculumState
from trainer.events import Emit, Notice
from trainer.storage.checkpoints import encode_checkpoint
from trainer.storage.files import remove, write_atomically
from trainer.storage.folder import RunFolder
from trainer.storage.labels import Label, Member
from trainer.storage.pruning import kept_numbered, prune
from trainer.storage.replay_files import UnsavedReplay
from trainer.storage.shelf import Shelf, commit, publish
from trainer.storage.status import Status


class Snapshot(NamedTuple):
    """A copy of one behavior's state, which learning no longer changes."""

    state: dict[str, Any]
    model: bytes | None  # None if it could not be exported
    replay: UnsavedReplay | None
    reward: float | None
    keep_checkpoints: int


class SaveWriter:
    def __init__(self, folder: RunFolder, emit: Emit) -> None:
        self._folder = folder
        self._emit = emit
        self._number = 0  # of the last save, whose files may be unreadable for now
        self._troubles: set[Path] = set()  # each is mentioned once, until it is over

    def write(
        self, snapshots: Mapping[str, Snapshot], numbered: Collection[str], curriculum: CurriculumState
    ) -> dict[str, Path]:
        """Returns each behavior's model, if one was written. Raises OSError only if nothing was saved."""
        try:
            return self._write(snapshots, numbered, curriculum, with_replay=True)
        except OSError as error:
            if not any(snapshot.replay and snapshot.replay.is_new for snapshot in snapshots.values()):
                raise
            models = self._write(snapshots, numbered, curriculum, with_replay=False)
            text = f"Saved without the newest experience of the replay buffer: {error.strerror}."
            self._emit(Notice(f"{text} Free some disk space, or set 'save_replay_buffer: false'.", True))
            return models

    def _write(
        self,
        snapshots: Mapping[str, Snapshot],
        numbered: Collection[str],
        curriculum: CurriculumState,
        with_replay: bool,
    ) -> dict[str, Path]:
        folder, shelf = self._folder, Shelf(self._folder)
        number = 1 + max([self._number, *(stored.save for stored in shelf.checkpoints)])
        # A behavior that the game has yet to show again stays as it was.
        members = {name: stored.label.member for name, stored in shelf.latest().items() if stored.label}
        members |= {name: Member(number, snapshot.state["step"]) for name, snapshot in snapshots.items()}
        paths: dict[str, Path] = {}
        with contextlib.ExitStack() as undo:
            for name, (state, _, replay, reward, _) in snapshots.items():
                listing = None
                if replay:
                    undo.callback(replay.take_back)
                    listing = replay.write(folder.replay(name), with_replay)
                label = Label(
                    behavior=name,
                    members=members,
                    creation_time=time.time(),
                    reward=reward,
                    layout=state["layout"],
                    curriculum=curriculum,
                    replay_files=[file for file, _, _ in listing["files"]] if listing else [],
                )
                path = folder.autosave(name, state["step"], number)
                paths[name] = path = folder.numbered(name, state["step"], ".pt") if name in numbered else path
                write_atomically(path, encode_checkpoint(state | {"replay": listing}, label))
                undo.callback(remove, [path, path.with_suffix(".onnx")])
            # Before the commit, or a kill could leave a finished run without its last model.
            models = self._export(snapshots, numbered)
            commit(folder, paths)
            undo.pop_all()
        self._number = number
        with self._tolerating(folder.pending):
            for error in publish(folder):
                raise error
        with self._tolerating(folder.path):
            self._tidy(snapshots, paths, curriculum)
        return models

    def _export(self, snapshots: Mapping[str, Snapshot], numbered: Collection[str]) -> dict[str, Path]:
        written = {}
        for name, snapshot in snapshots.items():
            paths = [self._folder.numbered(name, snapshot.state["step"], ".onnx")] if name in numbered else []
            for path in [*paths, self._folder.model(name)] if snapshot.model else ():
                with self._tolerating(path):
                    write_atomically(path, snapshot.model or b"")
                    written[name] = path
                    if path in paths:
                        self._emit(Notice(f"Exported {path}"))
        return written

    def _tidy(
        self, snapshots: Mapping[str, Snapshot], paths: Mapping[str, Path], curriculum: CurriculumState
    ) -> None:
        shelf, status, all_expired = Shelf(self._folder), Status(self._folder), []
        if shelf.unreadable & set(paths.values()):
            return
        for name, snapshot in snapshots.items():
            kept, expired = kept_numbered(shelf, status, name, snapshot.keep_checkpoints)
            all_expired += expired
            latest = next(stored for stored in shelf.checkpoints if stored.path == paths[name])
            status.update(latest, kept, (snapshot.state["self_play"] or {}).get("elo"))
        prune(self._folder, shelf, all_expired, snapshots.keys())
        with self._tolerating(self._folder.status):
            status.write(self._number, curriculum.lessons, str(torch.__version__))

    @contextlib.contextmanager
    def _tolerating(self, path: Path) -> Iterator[None]:
        """For the files that a resume does not need."""
        try:
            yield
        except OSError as error:
            if path not in self._troubles:
                text = f"Cannot update {error.filename or path}: {error.strerror}. The save does not need it."
                self._emit(Notice(f"{text} Close the program that holds it, or free some disk space.", True))
            self._troubles.add(path)
        else:
            self._troubles.discard(path)
