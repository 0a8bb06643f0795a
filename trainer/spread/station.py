"""Runs one job for the trainer, as a child process or as a Ray actor.

The job asks and the trainer answers. One call, `swap`, brings an answer and fetches the next question.
"""

import importlib.metadata
import pickle
import queue
import socket
import threading
import traceback
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from communicator import user_code
from communicator.errors import GameError
from communicator.processes import take_pipes
from trainer.errors import TrainerError
from trainer.spread.luggage import Luggage
from trainer.spread.parcel import Parcel, Piece


class Job(Protocol):
    def run(self, station: "Station", executable: Path | None) -> Any:
        """`executable` is where the build is on this machine, if it came as luggage."""


class Errand(NamedTuple):
    version: str
    luggage: Luggage | None
    job: bytes  # unpacked only once its modules have come


class Arrived(NamedTuple):
    host: str


class NextPiece(NamedTuple):
    digest: str  # of a parcel


class Ended(NamedTuple):
    result: Any = None
    error: Exception | None = None


def installed_version() -> str:
    return importlib.metadata.version("trainer")


class Station:
    def __init__(self) -> None:
        self._questions: queue.SimpleQueue[tuple[Any, Future[Any]]] = queue.SimpleQueue()
        self._awaited: Future[Any] | None = None

    def swap(self, answer: bytes) -> bytes:
        """The first answer is the errand."""
        if self._awaited:
            self._awaited.set_result(pickle.loads(answer))
        else:
            threading.Thread(target=self._run, args=[answer], name="job", daemon=True).start()
        question, self._awaited = self._questions.get()
        return pickle.dumps(question, pickle.HIGHEST_PROTOCOL)

    def post(self, question: Any) -> Future[Any]:
        """From any thread. Questions are answered in order."""
        answer: Future[Any] = Future()
        self._questions.put((question, answer))
        return answer

    def ask(self, question: Any) -> Any:
        return self.post(question).result()

    def fetch(self, parcel: Parcel) -> Iterator[Piece]:
        digest = parcel.digest
        return iter(lambda: self.ask(NextPiece(digest)), None)

    def _run(self, packed: bytes) -> None:
        try:
            self.post(Ended(self._carry_out(pickle.loads(packed))))
        except (TrainerError, GameError) as error:
            self.post(Ended(error=error))
        except OSError as error:
            text = f"{socket.gethostname()} cannot use {error.filename or 'a file'}: {error.strerror}."
            self.post(Ended(error=TrainerError(f"{text} Check its paths and its free disk space.")))
        except Exception:
            self.post(Ended(error=RuntimeError(f"On {socket.gethostname()}:\n{traceback.format_exc()}")))

    def _carry_out(self, errand: Errand) -> Any:
        if errand.version != installed_version():
            raise TrainerError(
                f"{socket.gethostname()} has version {installed_version()} of the trainer, and this is "
                f"{errand.version}. Install the same on every node."
            )
        self.ask(Arrived(socket.gethostname()))
        if not errand.luggage:
            return user_code.unpack(errand.job).run(self, None)
        job, executable = errand.luggage.unpack(errand.job, self.fetch)
        return job.run(self, executable)


def serve_pipes() -> None:
    source, output = take_pipes()
    station = Station()
    try:
        while True:
            pickle.dump(station.swap(pickle.load(source)), output)
            output.flush()
    except (EOFError, OSError):  # the trainer is gone
        return
