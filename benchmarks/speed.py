"""Steps a second and memory, over a short run from start to exit."""

import contextlib
import dataclasses
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.rows import Row
from benchmarks.running import Episode, running


class Timing(NamedTuple):
    steps_per_second: float
    whole_seconds: float  # with start-up, saving and exit
    megabytes: float


def steps_per_second(games: list[list[Episode]]) -> float:
    """By the games' clocks, leaving out start-up."""
    return sum((log[-1].steps - log[0].steps) / (log[-1].seconds - log[0].seconds) for log in games)


def measure_timing(trainer: Path, row: Row, seed: int) -> Timing:
    started = time.perf_counter()
    samples = [0.0]
    shortened = dataclasses.replace(row, changes=row.changes | {"max_steps": row.timed_steps})
    with running(trainer, shortened, seed) as run:
        sampled_at = started

        def sample_memory() -> bool:
            nonlocal sampled_at
            # Reading it stalls the process for some milliseconds.
            if time.perf_counter() - sampled_at > 1:
                with contextlib.suppress(psutil.Error):
                    samples.append(run.megabytes())
                sampled_at = time.perf_counter()
            return False

        run.wait_until(sample_memory, poll_seconds=0.1)
        return Timing(steps_per_second(run.episodes()), time.perf_counter() - started, max(samples))
