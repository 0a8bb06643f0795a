"""The part of a checkpoint that can be read without torch: one more file in its zip archive."""

import contextlib
import io
import pickle
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from trainer.collect.curriculum import CurriculumState

# What zipfile raises depends on where the damage is.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError)
_NAME = "label.json"


class Member(NamedTuple):
    """Names one behavior's checkpoint, whatever its file is called."""

    save: int  # the run's saves are numbered from 1
    step: int


class Label(BaseModel, defer_build=True):
    behavior: str
    members: dict[str, Member]  # the checkpoints that belong together, this one among them
    creation_time: float
    reward: float | None
    layout: dict[str, Any]
    curriculum: CurriculumState
    replay_files: list[str]

    @property
    def member(self) -> Member:
        return self.members[self.behavior]


def add_label(checkpoint: io.BytesIO, label: Label) -> None:
    with zipfile.ZipFile(checkpoint, "a") as archive:
        # torch refuses a file outside the archive's one folder.
        root = archive.namelist()[0].partition("/")[0]
        archive.writestr(f"{root}/{_NAME}", label.model_dump_json())


def read_label(path: Path) -> Label | None:
    """None if the file is damaged, or is from format 2, format 1 or mlagents-learn."""
    # A file that cannot be opened raises, since it may be fine. One that makes a seek fail is not.
    with path.open("rb") as file, contextlib.suppress(*ZIP_ERRORS, OSError), zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            if name.endswith(f"/{_NAME}"):
                label = Label.model_validate_json(archive.read(name))
                return label if label.behavior in label.members else None
    return None


def is_whole(path: Path) -> bool:
    """By the archive's checksums, which torch does not check."""
    with path.open("rb") as file, contextlib.suppress(*ZIP_ERRORS, OSError), zipfile.ZipFile(file) as archive:
        return archive.testzip() is None and any(name.endswith("/data.pkl") for name in archive.namelist())
    return False


class _Inert(dict[Any, Any]):
    """Stands in for every class and function that a pickle names, so that reading it runs none."""

    def __init__(self, *_: object) -> None:
        super().__init__()


class _PlainValues(pickle.Unpickler):
    def find_class(self, *_: object) -> type:
        return _Inert

    def persistent_load(self, _: object) -> None:
        return None


def lessons_of_format_2(path: Path) -> dict[str, int] | None:
    """Those of a whole checkpoint that has no label, if it has any."""
    with (
        zipfile.ZipFile(path) as archive,
        contextlib.suppress(Exception),
    ):  # loading says what is wrong with it
        index = next(name for name in archive.namelist() if name.endswith("/data.pkl"))
        lessons = _PlainValues(io.BytesIO(archive.read(index))).load()["lessons"]
        return {str(name): int(number) for name, number in lessons.items()}
    return None
