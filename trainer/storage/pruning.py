"""Deletes the checkpoints and replay files that no kept save needs."""

import contextlib
from collections.abc import Collection

from trainer.storage.files import PARTIAL, remove
from trainer.storage.folder import LATEST, RunFolder, numbered_step, replay_files
from trainer.storage.shelf import Shelf, Stored
from trainer.storage.status import Status

_RECENT_SAVES = 2  # the latest, and one to fall back on


def kept_numbered(
    shelf: Shelf, status: Status, behavior: str, keep: int
) -> tuple[list[Stored], list[Stored]]:
    """Those that keep_checkpoints keeps, the oldest first, and those that it does not. 0 keeps them all."""
    numbered = [one for one in shelf.checkpoints if one.behavior == behavior and numbered_step(one.path)]
    by_step, listed = {numbered_step(one.path): one for one in numbered}, status.listed(behavior)
    ordered = [by_step[step] for step in listed if step in by_step]
    # One with no label is ours to delete only if the run has listed it.
    ordered += [one for one in reversed(numbered) if one.label and numbered_step(one.path) not in listed]
    return ordered[-keep:], ordered[:-keep]


def prune(folder: RunFolder, shelf: Shelf, expired: Collection[Stored], behaviors: Collection[str]) -> None:
    """Touches only the folders of `behaviors`. A save is kept or dropped for all its members at once."""
    recent = sorted({stored.save for stored in shelf.checkpoints})[-_RECENT_SAVES:]
    expired_paths = {stored.path for stored in expired}
    anchors = list(shelf.latest().values()) + [
        stored
        for stored in shelf.checkpoints
        if stored.save in recent or (numbered_step(stored.path) and stored.path not in expired_paths)
    ]
    needed = {member for stored in anchors if stored.label for member in stored.label.members.items()}
    listed = set()
    for stored in (stored for stored in shelf.checkpoints if stored.behavior in behaviors):
        behavior, path, label = stored
        is_expired = path in expired_paths
        if is_expired:
            remove([path.with_suffix(".onnx")])
        if label and (behavior, label.member) in needed:
            listed.update(label.replay_files)
            if is_expired:
                with contextlib.suppress(OSError):
                    path.replace(folder.autosave(behavior, label.member.step, label.member.save))
        elif is_expired or not (numbered_step(path) or path.name == LATEST or shelf.unreadable):
            remove([path])
    for behavior in behaviors:
        replay = folder.replay(behavior)
        remove(path for path in replay_files(replay) if path.name not in listed and not shelf.unreadable)
        remove([*folder.of_behavior(behavior).glob(f"*.*{PARTIAL}"), *replay.glob(f"*.npz{PARTIAL}")])
