"""Makes the run's folder ready for training.

It is put off until a behavior can really train, so that a run that fails to start alters nothing.
"""

import contextlib
from pathlib import Path

from trainer.config.settings import RunSettings
from trainer.events import Emit, Notice
from trainer.run.start import StartingPoint
from trainer.storage import trash
from trainer.storage.best import read_best
from trainer.storage.files import remove, write_atomically
from trainer.storage.folder import RunFolder
from trainer.storage.originals import keep_originals
from trainer.storage.shelf import CheckpointSet, Shelf, commit


def claim_folder(settings: RunSettings, folder: RunFolder, start: StartingPoint, emit: Emit) -> None:
    flags = settings.checkpoint_settings
    results = flags.path_of("")

    def report(what: str, entry: Path) -> None:
        place = f"{what} is now in {entry / flags.run_id}."
        # Falling back is nobody's choice, so it must not push out a run that the user may want back.
        if not (flags.force or flags.checkpoint):
            emit(Notice(place))
            return
        way_back = (
            f"move that folder into {results} under a new name, and give that name to --run-id with --resume"
        )
        emit(Notice(f"{place} To get it back, {way_back}."))
        for deleted in trash.make_room(entry):
            emit(Notice(f"Deleted {deleted}, since the trash held over {trash.MAX_BYTES / 1e9:.0f} GB."))

    if start.replaces_results:
        report("The earlier run", _discard_run(folder, results))
    elif start.own:
        if originals := keep_originals(folder):
            emit(Notice(f"This run was made by mlagents-learn. Copies of its files are in {originals}."))
        if later := _go_back(folder, results, start.own, is_chosen=bool(flags.checkpoint)):
            report("What came after this checkpoint", later)
    save_settings(settings, folder, emit, is_first=not start.own)


def save_settings(settings: RunSettings, folder: RunFolder, emit: Emit, is_first: bool = False) -> None:
    # These say what to do once, and would surprise whoever reuses the file.
    flags = settings.checkpoint_settings.model_copy(
        update={"force": False, "resume": False, "checkpoint": None}
    )
    saved = settings.model_copy(update={"checkpoint_settings": flags})
    try:
        write_atomically(folder.configuration, saved.to_yaml().encode())
    except OSError as error:
        if is_first:
            raise
        advice = "A later --resume needs this one's config and flags again."
        emit(Notice(f"Cannot update {folder.configuration}: {error.strerror}. {advice}", is_warning=True))


def _discard_run(folder: RunFolder, results: Path) -> Path:
    """Files that the trainer did not write stay."""
    # These are only copied, since a program may hold them open. The new run then empties them.
    logs = [
        *folder.history_files(),
        folder.status,
        folder.timers,
        folder.diagnoses,
        folder.report,
        folder.best_scores,
    ]
    learned = folder.learned_files()
    entry = trash.discard(results, [*learned, folder.pending], [folder.configuration, *logs])
    remove(logs)
    for emptied in sorted({path.parent for path in (*learned, *logs)} - {folder.path}, reverse=True):
        with contextlib.suppress(OSError):
            emptied.rmdir()
    return entry


def _go_back(folder: RunFolder, results: Path, choice: CheckpointSet, is_chosen: bool) -> Path | None:
    shelf = Shelf(folder)
    latest = shelf.latest()
    if choice != latest:
        commit(folder, {behavior: stored.path for behavior, stored in choice.items()})
    if not (later := [stored.path for stored in shelf.after(choice)]):
        return None
    moved = [*(path.with_suffix(".onnx") for path in later), *later]
    # A behavior that has not stepped since belongs to the later run too.
    unchanged = [stored.path for stored in latest.values() if stored.path not in later]
    copied = [folder.configuration, folder.status, folder.best_scores, *folder.history_files(), *unchanged]
    for behavior, stored in choice.items():
        best = read_best(folder, behavior)
        # After falling back from a damaged save, a later best model is as good as ever.
        is_given_up = is_chosen and best and best.step > (stored.step or 0)
        (moved if is_given_up else copied).append(folder.best_model(behavior))
    return trash.discard(results, moved, copied)
