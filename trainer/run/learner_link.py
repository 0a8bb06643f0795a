"""The games' end of the pipe to the learner process.

Learning has a process of its own because small updates hold the GIL nearly all the time.
"""

import contextlib
import pickle
import queue
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlagents_envs.base_env import BehaviorSpec

from communicator.processes import OWN_PROCESS_GROUP
from trainer.config.behavior import BehaviorSettings
from trainer.errors import TrainerError
from trainer.events import Emit, Progress
from trainer.experience.rollout import Trajectories
from trainer.run.folder import RunFolder


@dataclass(frozen=True)
class Reply:
    value: Any


@dataclass(frozen=True)
class Failure:
    error: Exception
    is_reply: bool  # or else it came from work that nobody waits for


class LearnerLink:
    """Requests are carried out in order. One thread at a time may make them."""

    def __init__(self, folder: RunFolder, emit: Emit) -> None:
        self.failure: Exception | None = None
        self._folder = folder
        self._emit = emit
        self._replies: queue.SimpleQueue[Reply | Failure] = queue.SimpleQueue()
        self._is_closing = False
        # Not multiprocessing, whose spawn would run the user's main script again. -P keeps a trainer.py
        # in the working folder from being imported in our place.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "trainer.run.learner_service"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            **OWN_PROCESS_GROUP,
        )
        self._reader = threading.Thread(target=self._read, name="learner link", daemon=True)
        self._reader.start()

    def add(
        self,
        behavior: str,
        spec: BehaviorSpec,
        settings: BehaviorSettings,
        seed: int,
        source: Path | None,
        resume: bool,
    ) -> tuple[Progress, bytes]:
        """Creates a behavior's networks. Returns where it stands, and its acting graph."""
        return self._ask("add", behavior, spec, settings, seed, source, resume)

    def update(self, behavior: str, trajectories: Trajectories, step: int) -> bytes:
        return self._ask("update", behavior, trajectories, step)

    def save(self, behavior: str, progress: Progress, reward: float | None) -> None:
        self._send("save_or_warn", behavior, self._folder, progress, reward)

    def save_and_wait(self, behavior: str, progress: Progress, reward: float | None) -> None:
        self._ask("save", behavior, self._folder, progress, reward)

    def close(self) -> None:
        """Drops any work that has not been waited for."""
        self._is_closing = True
        self._process.kill()
        with contextlib.suppress(OSError), self._process:
            self._reader.join()

    def _send(self, *request: Any) -> None:
        assert self._process.stdin
        # If the process is gone, the reader says so.
        with contextlib.suppress(OSError):
            pickle.dump(request, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()

    def _ask(self, *request: Any) -> Any:
        self._send(*request)
        reply = self._replies.get()
        if isinstance(reply, Reply):
            return reply.value
        if not reply.is_reply:  # the process is gone, so later requests fail too
            self._replies.put(reply)
        raise reply.error

    def _read(self) -> None:
        assert self._process.stdout
        with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                match message := pickle.load(self._process.stdout):
                    case Reply() | Failure(is_reply=True):
                        self._replies.put(message)
                    case Failure(error):
                        self.failure = error
                    case _:
                        self._emit(message)
        if not self._is_closing:
            self.failure = TrainerError(
                f"The learner process ended unexpectedly (exit code {self._process.wait()}). If memory ran "
                "out, lower buffer_size or hidden_units. --resume goes on from the last checkpoint."
            )
            self._replies.put(Failure(self.failure, is_reply=False))
