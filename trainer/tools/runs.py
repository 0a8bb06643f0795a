"""Finds the run, and the checkpoints in it, that a command's argument means."""

from pathlib import Path

from trainer.errors import TrainerError
from trainer.events import Emit
from trainer.storage.folder import RunFolder
from trainer.storage.shelf import CheckpointSet, choose_checkpoints


def find_run(run: str, results_dir: str) -> RunFolder:
    """By its id or its folder."""
    candidates = [Path(results_dir).expanduser() / run, Path(run).expanduser()]
    for folder in map(RunFolder, candidates):
        if folder.has_results():
            return folder
    raise TrainerError(
        f"There is no run in {candidates[0]}. Give a run's id or folder, and check --results-dir."
    )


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
