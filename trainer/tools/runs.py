"""Finds the run, and the checkpoints in it, that a command's argument means."""

from pathlib import Path

from trainer.errors import TrainerError
from trainer.events import Emit
from trainer.storage.folder import RunFolder, run_named
from trainer.storage.shelf import CheckpointSet, choose_checkpoints


def find_run(run: str, results_dir: str) -> RunFolder:
    folder = run_named(run, results_dir)
    if folder.is_a_sweep:
        raise TrainerError(f"{folder.path} is a sweep. Name one of its runs, as in {run}/trial-0/seed-1.")
    if not folder.has_results():
        raise TrainerError(
            f"There is no run in {folder.path}. Give a run's id or folder, and check --results-dir."
        )
    return folder


def find_run_or_model(source: str, results_dir: str) -> RunFolder | Path:
    if not source.lower().endswith(".onnx"):
        return find_run(source, results_dir)
    if not (path := Path(source).expanduser()).is_file():
        raise TrainerError(f"There is no model at {path}. Check the path.")
    return path


def checkpoints_of(folder: RunFolder, wanted: str | None, emit: Emit) -> CheckpointSet:
    if not (choice := choose_checkpoints(folder, wanted, emit)):
        raise TrainerError(f"There is no checkpoint in {folder.path}. Give one of its .onnx models instead.")
    return choice
