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
    seconds_to_start: float  # until the first episode has ended
    megabytes: float


def steps_per_second(games: list[list[Episode]]) -> float:
    """By the games' clocks, leaving out start-up."""
    return sum((log[-1].steps - log[0].steps) / (log[-1].seconds - log[0].seconds) for log in games)


def measure_timing(trainer: Path, row: Row, seed: int) -> Timing:
    started = time.perf_counter()
    samples = [0.0]
    shortened = dataclasses.replace(row, changes=row.changes | {"max_steps": row.timed_steps})
    with running(trainer, shortened, seed) as run:
        sampled_at, playing_at = started, 0.0

        def sample() -> bool:
            nonlocal sampled_at, playing_at
            playing_at = playing_at or time.perf_counter() * any(run.episodes())
            # Reading memory stalls the process for some milliseconds.
            if time.perf_counter() - sampled_at > 1:
                with contextlib.suppress(psutil.Error):
                    samples.append(run.megabytes())
                sampled_at = time.perf_counter()
            return False

        run.wait_until(sample, poll_seconds=0.1)
        return Timing(steps_per_second(run.episodes()), playing_at - started, max(samples))
