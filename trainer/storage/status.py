"""training_status.json, in the layout of mlagents-learn, for the tools that read it."""

from collections.abc import Iterable, Mapping
from typing import Any

from trainer.storage.files import read_json, write_json
from trainer.storage.folder import RunFolder
from trainer.storage.shelf import Stored


class Status:
    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._entries = {
            name: entry for name, entry in read_json(folder.status).items() if type(entry) is dict
        }

    @property
    def save(self) -> object:
        """The number of the save that it was written for."""
        return self._entries.get("metadata", {}).get("save")

    def lessons(self) -> dict[str, int]:
        numbers = {name: entry.get("lesson_num") for name, entry in self._entries.items()}
        return {name: number for name, number in numbers.items() if isinstance(number, int)}

    def elo(self, behavior: str) -> float | None:
        elo = self._entries.get(behavior, {}).get("elo")
        return elo if isinstance(elo, float | int) else None

    def listed(self, behavior: str) -> dict[int, dict[str, Any]]:
        """By step, the oldest first."""
        try:
            return {int(entry["steps"]): entry for entry in self._entries[behavior]["checkpoints"]}
        except (KeyError, TypeError, ValueError):
            return {}

    def update(self, latest: Stored, kept: Iterable[Stored], elo: float | None) -> None:
        behavior, earlier = latest.behavior, self.listed(latest.behavior)
        entry = self._entries.setdefault(behavior, {})
        entry["checkpoints"] = [_entry(one) if one.label else earlier[one.step or 0] for one in kept]
        entry["final_checkpoint"] = _entry(latest) | {"file_path": str(self._folder.model(behavior))}
        if elo is not None:
            entry["elo"] = elo

    def write(self, save: int, lessons: Mapping[str, int], torch_version: str) -> None:
        for parameter, lesson in lessons.items():
            self._entries.setdefault(parameter, {})["lesson_num"] = lesson
        metadata = self._entries.setdefault("metadata", {})
        metadata.update(stats_format_version="0.3.0", torch_version=torch_version, save=save)
        write_json(self._folder.status, self._entries)


def _entry(stored: Stored) -> dict[str, Any]:
    assert stored.label
    return {
        "steps": stored.step,
        "file_path": str(stored.path.with_suffix(".onnx")),
        "reward": stored.label.reward,
        "creation_time": stored.label.creation_time,
        "auxillary_file_paths": [str(stored.path)],  # sic
    }
