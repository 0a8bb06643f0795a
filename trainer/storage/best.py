"""Each behavior's best model, and the score that a later one must beat."""

import contextlib

from pydantic import TypeAdapter, ValidationError

from trainer.collect.judge import Score
from trainer.storage.files import read_json, write_atomically, write_json
from trainer.storage.folder import RunFolder


def read_best(folder: RunFolder, behavior: str) -> Score | None:
    with contextlib.suppress(ValidationError, OSError):
        if folder.best_model(behavior).is_file():
            return TypeAdapter(Score).validate_python(read_json(folder.best_scores).get(behavior))
    return None


def write_best(folder: RunFolder, behavior: str, model: bytes, score: Score) -> None:
    write_atomically(folder.best_model(behavior), model)
    write_json(folder.best_scores, read_json(folder.best_scores) | {behavior: score._asdict()})
