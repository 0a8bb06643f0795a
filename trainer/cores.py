"""How many processor cores a run plans for."""

import os

import psutil

from trainer.errors import TrainerError

CORES_VARIABLE = "TRAINER_CORES"


def usable_cores() -> int:
    if stated := os.environ.get(CORES_VARIABLE, "").strip():
        if not (stated.isdecimal() and int(stated)):
            raise TrainerError(f"{CORES_VARIABLE} is '{stated}'. Set it to a number of cores, or unset it.")
        return int(stated)
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
