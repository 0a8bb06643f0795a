"""The learner process. It ends when its input does, so it cannot outlive the trainer."""

import contextlib
import os
import pickle
import queue
import threading
import traceback
import warnings
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, BinaryIO

import torch

from communicator import user_code
from communicator.errors import GameError
from communicator.processes import take_pipes
from trainer.collect.brain import Standing
from trainer.collect.director import Save
from trainer.collect.judge import Score
from trainer.errors import TrainerError
from trainer.events import Notice, Saved, SaveFailed, SnapshotTaken, Updated
from trainer.experience.rollout import Trajectories
from trainer.run.devices import choose_device, describe_device
from trainer.run.learner import Learner
from trainer.run.learner_link import ALLOW_WRITING, Failure, NewLearner, Reply
from trainer.storage.best import write_best
from trainer.storage.folder import RunFolder
from trainer.storage.saving import SaveWriter, Snapshot

_MAX_UNWRITTEN_SAVES = 4  # past this the disk is slower than checkpoint_interval, and learning must wait


class LearnerService:
    """The other end of `LearnerLink`, whose requests name these methods."""

    def __init__(self, output: BinaryIO) -> None:
        self.permission_to_write = threading.Semaphore(0)
        self._output, self._output_lock = output, threading.Lock()
        self._learners: dict[str, Learner] = {}
        self._owes_reply = False
        self._device = torch.device("cpu")
        self._writing_thread = ThreadPoolExecutor(1)
        self._writes: deque[Future[None]] = deque()
        self._writer: SaveWriter | None = None
        self._latest_best: dict[str, tuple[RunFolder, bytes, Score]] = {}  # by behavior
        self._written_best: dict[str, Score] = {}
        self._owed_numbers: set[str] = set()  # behaviors whose numbered checkpoint failed

    def carry_out(self, method: str, *arguments: Any) -> None:
        self._owes_reply = True
        try:
            getattr(self, method)(*arguments)
        except Exception as error:
            self._send(Failure(_portable(error), self._owes_reply))

    def use_device(self, name: str | None) -> None:
        self._device = choose_device(name)
        self._send(Notice(describe_device(self._device, was_chosen=name is not None)))
        self._reply(None)

    def add(self, packed: bytes) -> None:
        request: NewLearner = user_code.unpack(packed)
        behavior = request.behavior
        learner = Learner(
            behavior,
            request.spec,
            request.settings,
            request.seed,
            self._send,
            self._device,
            request.uses_barracuda,
            request.interface,
            request.is_real_time,
        )
        self._learners[behavior] = learner
        if request.is_training:
            learner.read_demonstrations(request.float_image_order)
        path, resume = request.source
        standing = learner.load(path, resume, request.is_training) if path else Standing()
        self._reply((standing, learner.acting_graph()))

    def update(self, behavior: str, trajectories: Trajectories, step: int) -> None:
        self._send(Updated(behavior, self._learners[behavior].update(trajectories, step, self._reply), step))

    def save(self, folder: RunFolder, save: Save) -> None:
        """Only the copy holds up learning. The files are written beside it."""
        self._wait_for_writes(leaving=_MAX_UNWRITTEN_SAVES - 1)
        self._writer = self._writer or SaveWriter(folder, self._send)
        snapshots = {name: self._learners[name].snapshot(one) for name, one in save.standings.items()}
        self._send(SnapshotTaken())
        self._writes.append(self._writing_thread.submit(self._write, self._writer, snapshots, save))
        self._reply(None)

    def keep_best(self, folder: RunFolder, behavior: str, score: Score) -> None:
        if model := self._learners[behavior].model():
            self._latest_best[behavior] = folder, model, score
            self._writing_thread.submit(self._write_best)
        self._reply(None)

    def model(self, behavior: str) -> None:
        self._reply(self._learners[behavior].model())

    def catch_up(self) -> None:
        self._wait_for_writes(leaving=0)
        self._writing_thread.submit(self._write_best).result()
        self._reply(None)

    def _wait_for_writes(self, leaving: int) -> None:
        while len(self._writes) > leaving:
            self._writes.popleft().result()

    def _write(self, writer: SaveWriter, snapshots: dict[str, Snapshot], save: Save) -> None:
        self.permission_to_write.acquire()
        self._owed_numbers.update(save.numbered)
        try:
            models = writer.write(snapshots, self._owed_numbers, save.curriculum)
        except OSError as error:
            self._send(SaveFailed(f"Cannot save {error.filename or 'the run'}: {error.strerror}."))
        except Exception as error:
            self._send(Failure(_portable(error), is_reply=False))
        else:
            self._send(Saved({name: snapshots[name].state["step"] for name in self._owed_numbers}, models))
            self._owed_numbers = set()

    def _write_best(self) -> None:
        """One that a better has overtaken is skipped, and one that fails is tried again with the next."""
        for behavior, (folder, model, score) in list(self._latest_best.items()):
            if self._written_best.get(behavior) is not score:
                with contextlib.suppress(OSError):
                    write_best(folder, behavior, model, score)
                    self._written_best[behavior] = score

    def _reply(self, value: Any) -> None:
        self._owes_reply = False
        self._send(Reply(value))

    def _send(self, message: object) -> None:
        # If the trainer is gone, the reader is about to end this process.
        with self._output_lock, contextlib.suppress(OSError):
            pickle.dump(message, self._output, pickle.HIGHEST_PROTOCOL)
            self._output.flush()


def _portable(error: Exception) -> Exception:
    """An error that can cross the pipe, whatever its class."""
    if isinstance(error, (TrainerError, GameError)):
        return error
    if isinstance(error, (MemoryError, torch.OutOfMemoryError)) or "allocate memory" in str(error):
        return TrainerError("There is not enough memory. Lower hidden_units, batch_size or buffer_size.")
    return RuntimeError(f"The learner failed:\n{''.join(traceback.format_exception(error))}")


def _read_requests(source: BinaryIO, service: LearnerService, requests: queue.SimpleQueue[Any]) -> None:
    """On a thread of its own, so that neither a game nor the end of this process waits for an update."""
    try:
        while True:
            if (request := pickle.load(source)) == ALLOW_WRITING:
                service.permission_to_write.release()
            else:
                requests.put(request)
            del request
    finally:
        os._exit(1)


def serve() -> None:
    source, output = take_pipes()
    torch.set_num_threads(1)
    # Adam's averages decay towards zero for unused inputs, and arithmetic on denormals is many times slower.
    torch.set_flush_denormal(True)
    torch.backends.cudnn.deterministic = True  # so that a seed decides the run on a GPU too
    # cuDNN would like an LSTM's weights in a block of their own, but copying so few costs next to nothing.
    warnings.filterwarnings("ignore", "RNN module weights")
    service, requests = LearnerService(output), queue.SimpleQueue[Any]()
    threading.Thread(target=_read_requests, args=[source, service, requests], daemon=True).start()
    while True:
        service.carry_out(*requests.get())
