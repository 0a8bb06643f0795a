"""Where a run's files are, and how they are replaced without ever being half-written."""

import contextlib
import filecmp
import json
import os
import re
import time
import zipfile
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path
from typing import Any
from urllib.parse import quote

import filelock

from trainer.config.settings import SAVED_CONFIG_NAME
from trainer.errors import TrainerError

_RESERVED_NAME = re.compile(
    r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|run_logs|configuration\.yaml|mlagents-original.*", re.IGNORECASE
)
_UNSAFE_CHARACTER = re.compile(r'[\x00-\x1f\x7f-\x9f%/\\:*?"<>|]|^[. ]|[. ]$')
_REPLACE_ATTEMPTS = 10
_ORIGINALS = "mlagents-original"


def file_name(behavior: str) -> str:
    """The behavior's name, with whatever some file system would act on or refuse written as %XX."""
    name = _UNSAFE_CHARACTER.sub(lambda match: quote(match[0], safe="").replace(".", "%2E"), behavior)
    return f"%{ord(name[0]):02X}{name[1:]}" if _RESERVED_NAME.fullmatch(name) else name or "%"


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        for attempts_left in reversed(range(_REPLACE_ATTEMPTS)):
            try:
                partial.replace(path)
                return
            except PermissionError:  # on Windows, while a virus scanner or Unity reads the old file
                if not attempts_left:
                    raise
                time.sleep(0.2)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: Any) -> None:
    write_atomically(path, json.dumps(content, indent=4).encode())


def replay_files(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*.npz") if re.fullmatch(r"\d+-\d+-[0-9a-f]+", path.stem)]


def is_from_mlagents(checkpoint: Path) -> bool:
    """Told without torch, from the name of a tensor that only its checkpoints have."""
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(checkpoint) as archive:
        indexes = [name for name in archive.namelist() if name.endswith("/data.pkl")]
        return any(b"_GlobalSteps__global_step" in archive.read(name) for name in indexes)
    return False


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.configuration = path / SAVED_CONFIG_NAME
        self.logs = path / "run_logs"
        self.status = self.logs / "training_status.json"
        self.timers = self.logs / "timers.json"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock when its process ends, however that happens."""
        self.logs.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.logs / "lock").acquire(blocking=False)
        except filelock.Timeout:
            raise TrainerError(
                f"Another trainer is writing to {self.path}. Stop it, or choose another --run-id."
            ) from None
        with lock:
            yield

    def of_behavior(self, behavior: str) -> Path:
        return self.path / file_name(behavior)

    def model(self, behavior: str) -> Path:
        return self.path / f"{file_name(behavior)}.onnx"

    def checkpoint(self, behavior: str) -> Path:
        return self.of_behavior(behavior) / "checkpoint.pt"

    def replay(self, behavior: str) -> Path:
        return self.of_behavior(behavior) / "replay"

    def numbered(self, behavior: str, step: int, suffix: str) -> Path:
        return self.of_behavior(behavior) / f"{file_name(behavior)}-{step}{suffix}"

    def saved_behaviors(self) -> list[str]:
        return sorted(path.parent.name for path in self.path.glob("*/checkpoint.pt"))

    def read_status(self) -> dict[str, Any]:
        """The list of checkpoints. It only repeats what they hold, so a damaged one counts as empty."""
        try:
            return dict(json.loads(self.status.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return {}

    def saved_lessons(self) -> dict[str, int]:
        entries = self.read_status().items()
        return {name: entry["lesson_num"] for name, entry in entries if "lesson_num" in entry}

    def keep_originals(self) -> Path | None:
        """Copies what mlagents-learn wrote and this trainer will replace or prune. Returns any new folder."""
        copies = list(self.path.glob(f"{_ORIGINALS}*"))

        def is_kept(path: Path) -> bool:
            twins = (folder / path.relative_to(self.path) for folder in copies if folder.suffix != ".partial")
            return any(twin.is_file() and filecmp.cmp(twin, path, shallow=False) for twin in twins)

        if all(map(is_kept, filter(is_from_mlagents, self.path.glob("*/checkpoint.pt")))):
            return None
        # mlagents-learn may have been used on the folder again since the first copy.
        names = chain([_ORIGINALS], (f"{_ORIGINALS}-{number}" for number in count(2)))
        folder = next(self.path / name for name in names if self.path / name not in copies)
        partial = folder.with_suffix(".partial")
        saved = [path for path in self.results() if path.suffix in (".pt", ".onnx")]
        for path in filter(Path.is_file, [*saved, self.configuration, *self.logs.glob("*.*")]):
            write_atomically(partial / path.relative_to(self.path), path.read_bytes())
        return partial.rename(folder)

    def results(self) -> list[Path]:
        """The files that training wrote. A run that never got a step has none."""
        found = []
        for folder in filter(Path.is_dir, self.path.glob("*")):
            own = re.compile(
                rf"checkpoint\.pt|episodes\.csv|events\.out\.tfevents\..*|{re.escape(folder.name)}-\d+\.(pt|onnx)"
            )
            found += [path for path in folder.iterdir() if own.fullmatch(path.name)]
            found += replay_files(folder / "replay")
            found += filter(Path.is_file, [self.path / f"{folder.name}.onnx"])
        return found

    def delete_results(self) -> None:
        """Files that the trainer did not write stay."""
        results = self.results()
        for path in [*results, self.status, self.timers]:
            path.unlink(missing_ok=True)
        for folder in sorted({path.parent for path in results} - {self.path}, reverse=True):
            if not any(folder.iterdir()):
                folder.rmdir()
