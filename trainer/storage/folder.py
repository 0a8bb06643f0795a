"""Where a run's files are."""

import contextlib
import re
from pathlib import Path
from urllib.parse import quote, unquote

from trainer.config.settings import SAVED_CONFIG_NAME
from trainer.storage.files import locked
from trainer.storage.labels import read_label

SWEEP_RECORD = "sweep.json"
LATEST = "checkpoint.pt"
_RESERVED_NAME = re.compile(
    r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|run_logs|configuration\.yaml|mlagents-original.*",
    re.IGNORECASE,
)
_UNSAFE_CHARACTER = re.compile(r'[\x00-\x1f\x7f-\x9f%/\\:*?"<>|]|^[. ]|[. ]$')
_AUTOSAVE = r"autosave-\d+-\d+\.pt"
_LOG = r"episodes(-after-\d+)?\.csv|events\.out\.tfevents\..*"


def file_name(behavior: str) -> str:
    """The behavior's name, with whatever some file system would act on or refuse written as %XX."""
    name = _UNSAFE_CHARACTER.sub(lambda match: quote(match[0], safe="").replace(".", "%2E"), behavior)
    return f"%{ord(name[0]):02X}{name[1:]}" if _RESERVED_NAME.fullmatch(name) else name or "%"


def replay_files(folder: Path) -> list[Path]:
    return _matching(folder, r"\d+-\d+-[0-9a-f]+\.npz")


def numbered_step(checkpoint: Path) -> int | None:
    """Of a <Behavior>-<step>.pt, which is the kind that keep_checkpoints counts."""
    match = re.fullmatch(rf"{re.escape(checkpoint.parent.name)}-(\d+)\.pt", checkpoint.name)
    return int(match[1]) if match else None


def _matching(folder: Path, pattern: str) -> list[Path]:
    return sorted(path for path in folder.glob("*") if re.fullmatch(pattern, path.name))


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.configuration = path / SAVED_CONFIG_NAME
        self.report = path / "report.html"
        self.logs = path / "run_logs"
        self.status = self.logs / "training_status.json"
        self.timers = self.logs / "timers.json"
        self.diagnoses = self.logs / "diagnoses.json"
        self.best_scores = self.logs / "best.json"
        self.pending = self.logs / "pending_save.json"

    def locked(self) -> contextlib.AbstractContextManager[object]:
        refusal = f"Another trainer is writing to {self.path}. Stop it, or choose another --run-id."
        return locked(self.logs / "lock", refusal)

    @property
    def is_a_sweep(self) -> bool:
        return (self.path / SWEEP_RECORD).is_file() and not self.has_results()

    @property
    def ignores_case(self) -> bool:
        return self.logs.with_name(self.logs.name.upper()).exists()

    def of_behavior(self, behavior: str) -> Path:
        return self.path / file_name(behavior)

    def model(self, behavior: str) -> Path:
        return self.path / f"{file_name(behavior)}.onnx"

    def best_model(self, behavior: str) -> Path:
        return self.path / f"{file_name(behavior)}-best.onnx"

    def checkpoint(self, behavior: str) -> Path:
        return self.of_behavior(behavior) / LATEST

    def replay(self, behavior: str) -> Path:
        return self.of_behavior(behavior) / "replay"

    def numbered(self, behavior: str, step: int, suffix: str) -> Path:
        return self.of_behavior(behavior) / f"{file_name(behavior)}-{step}{suffix}"

    def autosave(self, behavior: str, step: int, save_number: int) -> Path:
        return self.of_behavior(behavior) / f"autosave-{step}-{save_number}.pt"

    def checkpoints(self, behavior: str) -> list[Path]:
        pattern = rf"{re.escape(LATEST)}|{_AUTOSAVE}|{re.escape(file_name(behavior))}-\d+\.pt"
        return _matching(self.of_behavior(behavior), pattern)

    def models(self, behavior: str) -> list[Path]:
        numbered = _matching(self.of_behavior(behavior), rf"{re.escape(file_name(behavior))}-\d+\.onnx")
        return numbered + [
            path for path in (self.model(behavior), self.best_model(behavior)) if path.is_file()
        ]

    def history(self, behavior: str) -> list[Path]:
        """The files of episodes and charts."""
        return _matching(self.of_behavior(behavior), _LOG)

    def behaviors(self) -> list[str]:
        """Any folder could be one's, except the user's copy of another."""
        names = {path.name: "" if path.name == "%" else unquote(path.name) for path in self.path.glob("*/")}
        found = {behavior for name, behavior in names.items() if file_name(behavior) == name}
        # A copy has no model beside it, which spares reading the others.
        suspects = {behavior for behavior in found if not self.model(behavior).exists()}
        return sorted(found - {name for name in suspects if self._saved_name(name) in found - {name}})

    def _saved_name(self, behavior: str) -> str | None:
        with contextlib.suppress(OSError):
            label = read_label(self.checkpoint(behavior))
            return label.behavior if label else None
        return None

    def saved_behaviors(self) -> list[str]:
        return list(filter(self.checkpoints, self.behaviors()))

    def learned_files(self) -> list[Path]:
        """Checkpoints come last, so that a run that is moved in this order is usable for longest."""
        behaviors = self.behaviors()
        files = [
            path for name in behaviors for path in (*self.models(name), *replay_files(self.replay(name)))
        ]
        return files + [path for name in behaviors for path in self.checkpoints(name)]

    def history_files(self) -> list[Path]:
        return [path for behavior in self.behaviors() for path in self.history(behavior)]

    def has_results(self) -> bool:
        """A run that never got a step has none."""
        return bool(self.learned_files() or self.history_files())


def run_named(name: str, results_dir: str) -> RunFolder:
    """By its id, or else by its folder."""
    by_id, by_path = RunFolder(Path(results_dir).expanduser() / name), RunFolder(Path(name).expanduser())
    return by_path if not by_id.has_results() and (by_path.has_results() or by_path.is_a_sweep) else by_id
