"""The games' end of the pipe to the learner process.

Learning has a process of its own because small updates hold the GIL nearly all the time.
"""

import contextlib
import pickle
import threading
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from mlagents_envs.base_env import BehaviorSpec

from communicator import user_code
from communicator.priority import lower_priority
from communicator.processes import Child
from trainer.collect.brain import Standing
from trainer.collect.director import Save
from trainer.collect.judge import Score
from trainer.config.behavior import BehaviorSettings
from trainer.errors import TrainerError
from trainer.events import Emit
from trainer.experience.rollout import Trajectories
from trainer.run.start import Source
from trainer.storage.folder import RunFolder

ALLOW_WRITING = "allow writing"  # the one message that is no request


@dataclass(frozen=True)
class NewLearner:
    behavior: str
    spec: BehaviorSpec
    settings: BehaviorSettings
    seed: int
    source: Source
    uses_barracuda: bool
    float_image_order: str
    is_training: bool
    interface: str
    is_real_time: bool


@dataclass(frozen=True)
class Reply:
    value: Any


@dataclass(frozen=True)
class Failure:
    error: Exception
    is_reply: bool  # or else the request was answered before it failed


class LearnerLink:
    """Requests are carried out in order, and each gets one reply."""

    def __init__(self, process: Child, folder: RunFolder, emit: Emit, is_real_time: bool = False) -> None:
        """In real time the learner yields the processor, and no caller waits for the pipe."""
        self.failure: Exception | None = None
        self._folder = folder
        self._emit = emit
        self._awaited: deque[Future[Any]] = deque()
        self._exit_error: TrainerError | None = None
        self._lock, self._pipe_lock = threading.Lock(), threading.RLock()
        self._process = process
        self._sender = ThreadPoolExecutor(1) if is_real_time else None
        if is_real_time:
            lower_priority(self._process.pid)
        self._reader = threading.Thread(target=self._read, name="learner link", daemon=True)
        self._reader.start()
        self._device_chosen: Future[None] | None = None

    @property
    def is_alive(self) -> bool:
        return self._exit_error is None

    def use_device(self, name: str | None) -> None:
        """Does not wait, since torch takes seconds to load. An unusable device becomes `failure`."""
        self._device_chosen = self._ask("use_device", name)

    def add(self, request: NewLearner) -> tuple[Standing, bytes]:
        """Creates a behavior's networks. Returns where it stands, and its acting graph."""
        if self._device_chosen:
            self._device_chosen.result()
        return self._ask("add", user_code.pack(request)).result()

    def update(self, behavior: str, trajectories: Trajectories, step: int) -> Future[bytes]:
        return self._ask("update", behavior, trajectories, step)

    def keep_best(self, behavior: str, score: Score) -> None:
        self._ask("keep_best", self._folder, behavior, score)

    def model(self, behavior: str) -> Future[bytes | None]:
        """For Unity, as of the latest update that has been asked for."""
        return self._ask("model", behavior)

    def save(self, save: Save) -> None:
        """Waits for nothing. Events tell how it goes."""
        self._ask("save", self._folder, save)

    def allow_writing(self) -> None:
        """Answers each SnapshotTaken."""
        self._send(ALLOW_WRITING)

    def catch_up(self) -> Future[None]:
        """Done when every update and save so far is."""
        return self._ask("catch_up")

    def close(self) -> None:
        """Drops any work that has not been waited for."""
        self._process.kill_family()
        with contextlib.suppress(OSError), self._process:
            self._reader.join()

    def _ask(self, *request: Any) -> Future[Any]:
        reply: Future[Any] = Future()
        with self._pipe_lock:
            with self._lock:
                if self._exit_error:
                    reply.set_exception(self._exit_error)
                else:
                    self._awaited.append(reply)
            self._send(request)
        return reply

    def _send(self, message: object) -> None:
        with self._pipe_lock:
            if self._sender:
                self._sender.submit(self._write, message)
            else:
                self._write(message)

    def _write(self, message: object) -> None:
        assert self._process.stdin
        # If the process is gone, the reader says so.
        with contextlib.suppress(OSError, ValueError):
            pickle.dump(message, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()

    def _read(self) -> None:
        assert self._process.stdout
        with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                match message := pickle.load(self._process.stdout):
                    case Reply(value):
                        self._awaited.popleft().set_result(value)
                    case Failure(error, is_reply):
                        self.failure = self.failure or error
                        if is_reply:
                            self._awaited.popleft().set_exception(error)
                    case _:
                        self._emit(message)
        error = TrainerError(
            f"The learner process ended unexpectedly (exit code {self._process.wait()}). If memory ran "
            "out, lower buffer_size or hidden_units. --resume goes on from the last checkpoint."
        )
        with self._lock:
            self.failure = self._exit_error = error
            for reply in self._awaited:
                reply.set_exception(error)
