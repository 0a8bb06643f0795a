"""python -m benchmarks.replay: the trainer's memory with a full replay buffer of pictures."""

import subprocess
import tempfile
from collections import deque
from collections.abc import Iterator

import numpy as np
import psutil

from benchmarks.running import OURS, megabytes
from benchmarks.tables import print_header, print_row
from communicator.game import Array
from communicator.unity.agents import Behavior, Records, Sensor, encode_png
from communicator.unity.client import Client

_STEPS, _AGENTS = 100_000, 16
_FRAME = (3, 84, 84)
_EDITOR_PORT = 5004


def stacks_of_frames(stack: int) -> Iterator[Array]:
    """No two planes are equal, so nothing but stacking can be saved on."""
    random, frame = np.random.default_rng(0), np.zeros(_FRAME, np.uint8)
    histories = [deque([encode_png(frame)] * stack, stack) for _ in range(_AGENTS)]
    while True:
        for history in histories:
            frame[:, 0] = random.integers(0, 256, frame[:, 0].shape)
            history.append(encode_png(frame))
        yield np.array([b"".join(history) for history in histories], object)


def measure(stack: int) -> tuple[str, float, float]:
    """What the trainer announced, and its megabytes at the first step and once it overwrites and learns."""
    settings = {
        "trainer_type": "sac",
        "buffer_size": _STEPS,
        "buffer_init_steps": _STEPS,
        "steps_per_update": 20,
    }
    command = [OURS, *(f"--set={name}={value}" for name, value in settings.items())]
    camera = Sensor(f"StackingSensor_size{stack}_Camera", (stack * _FRAME[0], *_FRAME[1:]), is_png=True)
    behavior, zeros = Behavior("Noise", [camera], branch_sizes=[4]), np.zeros(_AGENTS, np.int8)
    with (
        tempfile.TemporaryDirectory() as folder,
        psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as trainer,
    ):
        next(line for line in trainer.stdout if "Press Play" in line)
        editor, stacks = Client(_EDITOR_PORT), stacks_of_frames(stack)
        for exchange in range(round(1.05 * _STEPS / _AGENTS)):
            editor.exchange([Records(behavior, np.arange(_AGENTS), zeros, [next(stacks)], zeros)])
            if not exchange:
                at_first = megabytes(trainer)
        at_last = megabytes(trainer)
        editor.quit()
        return trainer.stdout.read().partition(" in about ")[2].partition(" of memory")[0], at_first, at_last


if __name__ == "__main__":
    print_header("Frames in the stack", "Announced", "Growth, GB", "Whole trainer, GB")
    for stack in (1, 4):
        announced, at_first, at_last = measure(stack)
        print_row(stack, announced, f"{(at_last - at_first) / 1000:.2f}", f"{at_last / 1000:.2f}")
