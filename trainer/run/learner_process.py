"""Launches the learner's process. Loading torch is most of a run's start, so this imports next to nothing."""

import gc
import subprocess
import sys

from communicator.processes import Child

_TUNING = {
    "OMP_WAIT_POLICY": "PASSIVE",  # by default torch's idle threads spin, on the cores that the games need
    "GOMP_SPINCOUNT": "3000",  # but waking them for each operation of a minibatch is slow too
    # By default glibc returns each minibatch's memory to the system, and faults it in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**26),
    # Kernels are kept for each shape of minibatch, which with memory varies. The default 1,024 take 150 MB.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "128",
    "LRU_CACHE_CAPACITY": "128",
}


def launch_learner() -> Child:
    # Not multiprocessing, whose spawn would run the user's main script again. -P keeps a trainer.py in the
    # working folder from being imported in our place.
    return Child(
        [sys.executable, "-P", "-m", __name__], _TUNING, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )


def main() -> None:
    gc.disable()  # imports make a million objects and next to no garbage
    from trainer.run.learner_service import serve

    gc.freeze()
    gc.enable()
    serve()


if __name__ == "__main__":
    main()
