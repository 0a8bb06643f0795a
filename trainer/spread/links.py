"""The trainer's end of a station."""

import contextlib
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from communicator import user_code
from communicator.processes import Child
from trainer.events import Emit, Notice
from trainer.spread.luggage import Luggage
from trainer.spread.parcel import Parcel, Piece
from trainer.spread.station import Ended, Errand, Job, NextPiece, installed_version


class Lost(Exception):
    """The station is gone. The text says how."""


class Link(Protocol):
    def swap(self, answer: bytes) -> bytes:
        """Raises `Lost`."""

    def close(self) -> None:
        """Ends the station and all that it started. From any thread, and any number of times."""


class ChildLink:
    def __init__(self) -> None:
        # As the main module, station.py would define its messages a second time.
        program = "from trainer.spread.station import serve_pipes; serve_pipes()"
        defaults = {"OPENBLAS_NUM_THREADS": "1"}
        self._process = Child(
            [sys.executable, "-P", "-c", program], defaults, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def swap(self, answer: bytes) -> bytes:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(answer, self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            raise Lost(f"its process ended with code {self._process.wait()}") from None

    def close(self) -> None:
        self._process.kill_family()
        with contextlib.suppress(OSError), self._process:
            pass


def have_done(
    job: Job,
    link: Link,
    answer_to: Callable[[Any], Any],
    emit: Emit,
    luggage: Luggage | None = None,
    extra: Parcel | None = None,
) -> Any:
    """Answers the job's questions until it ends, and returns its result. It can fetch only these files."""
    answer: Any = Errand(installed_version(), luggage, user_code.pack(job))
    parcels = [luggage.working_folder, luggage.build, extra] if luggage else []
    offered = {parcel.digest: _announced(parcel, parcel is not extra, emit) for parcel in parcels if parcel}
    while True:
        match question := pickle.loads(link.swap(pickle.dumps(answer, pickle.HIGHEST_PROTOCOL))):
            case Ended(result, error):
                if error:
                    raise error
                return result
            case NextPiece(digest):
                answer = next(offered[digest], None)
            case _:
                answer = answer_to(question)


def _announced(parcel: Parcel, is_worth_telling: bool, emit: Emit) -> Iterator[Piece]:
    if parcel.entries and is_worth_telling:
        names = dict.fromkeys(entry.name.partition("/")[0] for entry in parcel.entries)
        size = sum(entry.size for entry in parcel.entries) / 1e6
        emit(Notice(f"Copying {size:,.1f} MB from {parcel.root} to a node: {', '.join(names)}."))
    yield from parcel.pieces()
