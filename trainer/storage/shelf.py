"""The checkpoints that a run has, and which of them to go on from."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from trainer.errors import TrainerError
from trainer.events import Emit, Notice
from trainer.storage.files import read_json, remove, write_atomically, write_json
from trainer.storage.folder import LATEST, RunFolder, numbered_step
from trainer.storage.labels import Label, is_whole, read_label


class Stored(NamedTuple):
    behavior: str
    path: Path
    label: Label | None

    @property
    def step(self) -> int | None:
        return self.label.member.step if self.label else numbered_step(self.path)

    @property
    def save(self) -> int:
        return self.label.member.save if self.label else 0


CheckpointSet = dict[str, Stored]  # by behavior


class Shelf:
    """As the folder was when this was made."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._is_whole = cache(is_whole)
        self.checkpoints: list[Stored] = []  # the newest first
        self.unreadable: set[Path] = set()  # held by another program; what they need is unknown
        for behavior in folder.behaviors():
            for path in folder.checkpoints(behavior):
                try:
                    self.checkpoints.append(Stored(behavior, path, read_label(path)))
                except (FileNotFoundError, IsADirectoryError):  # a live run has pruned it
                    continue
                except OSError:
                    self.checkpoints.append(Stored(behavior, path, None))
                    self.unreadable.add(path)
        self.checkpoints.sort(
            key=lambda one: (one.save, one.step or 0, one.path.name == LATEST), reverse=True
        )
        self.behaviors = sorted({stored.behavior for stored in self.checkpoints})

    def latest(self) -> CheckpointSet:
        """Each behavior's checkpoint.pt, whoever put it there, unless a save has yet to replace it."""
        pending = read_json(self._folder.pending)
        copies = [stored for stored in self.checkpoints if stored.path.name == LATEST]
        newer = [stored for stored in self.checkpoints if stored.path.name == pending.get(stored.behavior)]
        return {stored.behavior: stored for stored in (*copies, *newer)}

    def damaged(self, checkpoints: Iterable[Stored]) -> list[Stored]:
        return [stored for stored in checkpoints if not self._is_whole(stored.path)]

    def choose(self) -> CheckpointSet:
        """The latest. If one of those is damaged or gone, the newest save that is whole."""
        latest = self.latest()
        if len(latest) == len(self.behaviors) and not self.damaged(latest.values()):
            return latest
        whole_saves = filter(None, (self._save_of(stored) for stored in self.checkpoints if stored.label))
        return self._completed(next(whole_saves, {}))

    def find(self, wanted: str) -> CheckpointSet:
        """The save with a checkpoint of this step, file name or path."""

        def is_meant(stored: Stored) -> bool:
            path = stored.path
            names = (str(stored.step), path.name, path.stem, path.with_suffix(".onnx").name)
            return wanted in names or Path(wanted).expanduser().resolve() == path.resolve()

        meant = list(filter(is_meant, self.checkpoints))
        if choice := next(filter(None, map(self._save_of, meant)), None):
            return self._completed(choice)
        if meant:
            raise TrainerError(
                f"{meant[0].path}, or a checkpoint that was saved with it, is damaged or gone. Choose "
                "another."
            )
        steps = {behavior: sorted(self._steps_of(behavior))[-20:] for behavior in self.behaviors}
        kept = "; ".join(
            f"{name} {', '.join(map(str, numbers)) or 'none'}" for name, numbers in steps.items()
        )
        raise TrainerError(
            f"{self._folder.path} has no checkpoint '{wanted}'. Give --checkpoint a kept step: {kept}."
        )

    def after(self, choice: CheckpointSet) -> list[Stored]:
        """Those that going on from `choice` leaves behind."""

        def is_after(stored: Stored, chosen: Stored) -> bool:
            if stored.step is None:
                return stored.path.name == LATEST and stored != chosen
            return chosen.step is not None and stored.step > chosen.step

        return [stored for stored in self.checkpoints if is_after(stored, choice[stored.behavior])]

    def _steps_of(self, behavior: str) -> set[int]:
        return {one.step for one in self.checkpoints if one.behavior == behavior and one.step is not None}

    def _save_of(self, anchor: Stored) -> CheckpointSet | None:
        if self.damaged([anchor]):
            return None
        choice = {anchor.behavior: anchor}
        for behavior, member in anchor.label.members.items() if anchor.label else ():
            if behavior in self.behaviors and behavior not in choice:
                copies = (one for one in self.checkpoints if one.label and one.label.member == member)
                if not (whole := self._first_whole(copies, behavior)):
                    return None
                choice[behavior] = whole
        return choice

    def _completed(self, choice: CheckpointSet) -> CheckpointSet:
        """A behavior that the save does not have takes its own latest whole checkpoint."""
        candidates = [*self.latest().values(), *self.checkpoints]
        for behavior in self.behaviors:
            if not (whole := choice.get(behavior) or self._first_whole(candidates, behavior)):
                raise TrainerError(
                    f"Every checkpoint in {self._folder.of_behavior(behavior)} is damaged. Restore the "
                    "folder from a backup, or start again with another --run-id."
                )
            choice[behavior] = whole
        return choice

    def _first_whole(self, candidates: Iterable[Stored], behavior: str) -> Stored | None:
        return next(
            (one for one in candidates if one.behavior == behavior and self._is_whole(one.path)), None
        )


def choose_checkpoints(folder: RunFolder, wanted: str | None, emit: Emit) -> CheckpointSet:
    """Empty if the run has none. Says so if it must fall back."""
    shelf = Shelf(folder)
    if wanted and shelf.checkpoints:
        return shelf.find(wanted)
    choice, latest = shelf.choose(), shelf.latest()
    if choice != latest:
        causes = [f"{stored.path} is damaged" for stored in shelf.damaged(latest.values())]
        causes += [f"{folder.checkpoint(name)} is missing" for name in choice if name not in latest]
        instead = ", ".join(str(stored.path) for stored in choice.values())
        emit(Notice(f"{'; '.join(causes)}. Falling back to {instead}.", is_warning=True))
    return choice


def commit(folder: RunFolder, checkpoints: Mapping[str, Path]) -> None:
    """Makes these the latest, all in one step. Copying them over each checkpoint.pt can then wait."""
    names = {behavior: path.name for behavior, path in checkpoints.items()}
    write_json(folder.pending, read_json(folder.pending) | names)


def publish(folder: RunFolder) -> list[OSError]:
    """Copies each committed checkpoint over checkpoint.pt, which is where other tools look."""
    errors = []
    for behavior, stored in Shelf(folder).latest().items():
        if stored.path.name != LATEST:
            try:
                write_atomically(folder.checkpoint(behavior), stored.path.read_bytes())
            except OSError as error:
                errors.append(error)
    if not errors:
        remove([folder.pending])
    return errors
