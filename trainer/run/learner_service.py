"""The learner process. It ends when its input does, so it cannot outlive the trainer."""

import contextlib
import os
import pickle
import signal
import sys
import traceback
import warnings
from typing import Any, BinaryIO

import torch

from trainer.collect.brain import Standing
from trainer.errors import TrainerError
from trainer.events import Notice, Updated
from trainer.experience.rollout import Trajectories
from trainer.run.devices import choose_device, describe_device
from trainer.run.folder import RunFolder
from trainer.run.learner import Learner
from trainer.run.learner_link import Failure, NewLearner, Reply


class LearnerService:
    """The other end of `LearnerLink`, whose requests name these methods."""

    def __init__(self, output: BinaryIO) -> None:
        self._output = output
        self._learners: dict[str, Learner] = {}
        self._saved_steps: dict[str, int] = {}
        self._owes_reply = False
        self._device = torch.device("cpu")

    def carry_out(self, method: str, *arguments: Any) -> None:
        self._owes_reply = True
        try:
            getattr(self, method)(*arguments)
        except TrainerError as error:
            self._send(Failure(error, self._owes_reply))
        except Exception as error:
            self._send(Failure(_portable(error), self._owes_reply))

    def use_device(self, name: str | None) -> None:
        self._device = choose_device(name)
        self._send(Notice(describe_device(self._device, was_chosen=name is not None)))
        self._reply(None)

    def add(self, request: NewLearner) -> None:
        behavior = request.behavior
        learner = Learner(
            behavior, request.spec, request.settings, request.seed, self._device, request.uses_barracuda
        )
        self._learners[behavior] = learner
        if request.is_training:
            learner.read_demonstrations(request.float_image_order, self._send)
        path, resume = request.source
        standing = learner.load(path, resume, self._send, request.is_training) if path else Standing()
        self._reply((standing, learner.acting_graph()))

    def update(self, behavior: str, trajectories: Trajectories, step: int) -> None:
        self._send(Updated(behavior, self._learners[behavior].update(trajectories, step, self._reply)))

    def save(self, behavior: str, folder: RunFolder, standing: Standing) -> None:
        self._write(behavior, folder, standing)
        self._reply(None)

    def save_or_warn(self, behavior: str, folder: RunFolder, standing: Standing) -> None:
        try:
            self._write(behavior, folder, standing)
        except TrainerError as error:
            self._send(
                Notice(f"{error} Training goes on, and the next checkpoint tries again.", is_warning=True)
            )
        self._reply(None)

    def _write(self, behavior: str, folder: RunFolder, standing: Standing) -> None:
        if self._saved_steps.get(behavior) == standing.progress.step:
            return
        try:
            self._learners[behavior].save(folder, standing)
        except OSError as error:
            raise TrainerError(
                f"Cannot save '{behavior}' in {folder.path}: {error.strerror}. "
                "Earlier checkpoints are intact. Free some disk space, "
                "or close the program that holds the file."
            ) from error
        self._saved_steps[behavior] = standing.progress.step
        self._send(Notice(f"Exported {folder.numbered(behavior, standing.progress.step, '.onnx')}"))

    def _reply(self, value: Any) -> None:
        self._owes_reply = False
        self._send(Reply(value))

    def _send(self, message: object) -> None:
        pickle.dump(message, self._output, pickle.HIGHEST_PROTOCOL)
        self._output.flush()


def _portable(error: Exception) -> Exception:
    """An error that can cross the pipe, whatever its class."""
    if isinstance(error, (MemoryError, torch.OutOfMemoryError)) or "allocate memory" in str(error):
        return TrainerError("There is not enough memory. Lower hidden_units, batch_size or buffer_size.")
    return RuntimeError(f"The learner failed:\n{''.join(traceback.format_exception(error))}")


def main() -> None:
    # Service managers signal every process. This one must last until the trainer has saved.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    # Anything that a library prints must stay out of the pipe.
    output = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    torch.set_num_threads(1)
    # Adam's averages decay towards zero for unused inputs, and arithmetic on denormals is many times slower.
    torch.set_flush_denormal(True)
    # cuDNN would like an LSTM's weights in a block of their own, but copying so few costs next to nothing.
    warnings.filterwarnings("ignore", "RNN module weights")
    service = LearnerService(output)
    with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError), output:
        while True:
            service.carry_out(*pickle.load(sys.stdin.buffer))


if __name__ == "__main__":
    main()
