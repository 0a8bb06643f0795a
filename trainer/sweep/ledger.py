"""A sweep's folder, and its record of the trials."""

import contextlib
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from trainer.config.differences import differences
from trainer.config.loading import saved_settings
from trainer.config.settings import RunSettings
from trainer.config.sweep import Sweep, SweepSettings
from trainer.errors import TrainerError
from trainer.storage.files import locked, write_atomically
from trainer.storage.folder import SWEEP_RECORD, RunFolder

# When a sweep is resumed. Whatever else changes could change a score.
_MAY_CHANGE = (
    "torch_settings.",
    "engine_settings.no_graphics",
    "env_settings.ray",
    "env_settings.host",
    "env_settings.base_port",
    "env_settings.seed",
    "env_settings.timeout_wait",
    "env_settings.max_lifetime_restarts",
    "env_settings.restarts_rate_limit",
)


class Trial(BaseModel):
    number: int  # 0 is the config as it is written
    values: dict[str, Any]
    state: Literal["running", "complete", "pruned", "failed"] = "running"
    stages: dict[int, float] = {}  # how its first seed did in each fifth of its training
    scores: list[float] = []  # for each seed so far
    error: str | None = None

    @property
    def score(self) -> float:
        return statistics.fmean(self.scores)


class _Record(BaseModel):
    format: Literal[1] = 1
    sweep: SweepSettings
    trials: list[Trial] = []


class Ledger:
    def __init__(self, sweep: Sweep, base: RunSettings) -> None:
        """`base` is the config as it is written."""
        self.path = base.checkpoint_settings.run_path
        self.best_config, self.report = self.path / "best.yaml", self.path / "report.html"
        self.ranking = self.path / "ranking.txt"
        self._file, self._base_file = self.path / SWEEP_RECORD, self.path / "base.yaml"
        self._base, self._record = base, _Record(sweep=sweep.settings)

    @property
    def trials(self) -> list[Trial]:
        return self._record.trials

    def run_id_of(self, trial: Trial, seed: int) -> str:
        return f"{self._base.checkpoint_settings.run_id}/trial-{trial.number}/seed-{seed}"

    def folder_of(self, trial: Trial, seed: int) -> Path:
        return self._base.checkpoint_settings.path_of(self.run_id_of(trial, seed))

    @contextlib.contextmanager
    def opened(self, resume: bool) -> Iterator[None]:
        if resume and not self._file.is_file():
            raise TrainerError(
                f"There is no sweep in {self.path} to resume. Check --run-id and --results-dir."
            )
        if not resume and self._file.is_file():
            raise TrainerError(
                f"{self.path} already holds a sweep. Continue it with --resume, or choose another --run-id."
            )
        if not resume and RunFolder(self.path).has_results():
            raise TrainerError(f"{self.path} holds a run. Give the sweep another --run-id.")
        with locked(self.path / "lock", f"Another sweep is writing to {self.path}. Stop it first."):
            if resume:
                self._take_over()
            write_atomically(self._base_file, self._base.to_yaml().encode())
            yield

    def save(self) -> None:
        write_atomically(self._file, self._record.model_dump_json(indent=1).encode())

    def _take_over(self) -> None:
        try:
            earlier = _Record.model_validate_json(self._file.read_bytes())
        except ValidationError:
            raise TrainerError(
                f"{self._file} is damaged, or from a later release. Upgrade, or choose another --run-id."
            ) from None
        then, now = earlier.sweep, self._record.sweep
        changes = [f"sweep.{key}" for key, value in then if key != "trials" and value != getattr(now, key)]
        if before := saved_settings(self._base_file):
            flags = dict(before.checkpoint_settings), dict(self._base.checkpoint_settings)
            changes += [key for key in ("initialize_from", "max_minutes") if flags[0][key] != flags[1][key]]
            names = {*before.behaviors, *self._base.behaviors, "(any other)"}
            changes += [
                one
                for one in differences(before, self._base, sorted(names))
                if not one.startswith(_MAY_CHANGE)
            ]
        if not changes:
            self._record.trials = earlier.trials
        elif any(trial.scores for trial in earlier.trials):
            start = "New trials could not be compared with the earlier ones, since these have changed:"
            raise TrainerError(
                "\n  ".join([start, *changes]) + "\nPut them back, or choose another --run-id."
            )
        else:  # whatever made them all fail may have been put right, and new trials must not resume these
            aside = Path(tempfile.mkdtemp(prefix="unscored-", dir=self.path))
            for folder in self.path.glob("trial-*"):
                folder.rename(aside / folder.name)
            self.save()
