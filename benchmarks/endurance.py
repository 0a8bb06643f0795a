"""python -m benchmarks.endurance: memory as agents come and go, time with very many, and saving."""

import argparse
import contextlib
import dataclasses
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import psutil
import yaml

from benchmarks.rows import ROWS
from benchmarks.running import OURS
from benchmarks.speed import measure_timing
from benchmarks.tables import print_header, print_row
from communicator.game import DECISION, DONE, Aggregation, Stat
from communicator.unity.agents import Behavior, Records, vector_sensor
from communicator.unity.client import Client

_AGENTS, _GROUP_SIZE, _MEAN_LIFE = 400, 4, 20
_SAMPLES = 10
_SMALL = {"hidden_units": 16, "num_layers": 1}
_SETTINGS = {
    "poca with memory": {
        "trainer_type": "poca",
        "hyperparameters": {"batch_size": 2048, "buffer_size": 16384, "num_epoch": 1},
        "network_settings": _SMALL | {"memory": {"sequence_length": 8, "memory_size": 8}},
    },
    "sac": {
        "trainer_type": "sac",
        "hyperparameters": {"buffer_size": 200_000, "steps_per_update": 200},
        "network_settings": _SMALL,
    },
}


def births_and_deaths() -> Iterator[Records]:
    """Each agent is destroyed at random, and one with a new id takes its place. Groups are renewed too."""
    behavior, random = Behavior("Mayfly", [vector_sensor(4)], 1), np.random.default_rng(0)
    ids, next_id = np.arange(_AGENTS), _AGENTS
    while True:
        dying = np.flatnonzero(random.random(_AGENTS) < 1 / _MEAN_LIFE)
        dead_ids, places = ids[dying], np.append(dying, np.arange(_AGENTS))
        ids[dying], next_id = next_id + np.arange(len(dying)), next_id + len(dying)
        yield Records(
            behavior,
            np.append(dead_ids, ids),
            np.repeat([DONE, DECISION], [len(dying), _AGENTS]),
            [random.random((len(places), 4))],
            random.random(len(places)),
            group_ids=1 + places // _GROUP_SIZE + next_id // 10_000 * _AGENTS,
            group_rewards=np.zeros(len(places)),
        )


@contextlib.contextmanager
def waiting_trainer(settings: object) -> Iterator[tuple[psutil.Process, int]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "config.yaml").write_text(yaml.safe_dump({"default_settings": settings}))
        command = [OURS, "config.yaml", "--max-steps", "1e9", "--autosave-seconds", "5"]
        with (
            (folder / "output.txt").open("w") as output,
            psutil.Popen(command, cwd=folder, stdout=output) as trainer,
        ):
            while not (port := re.search(r"on port (\d+)", (folder / "output.txt").read_text())):
                if trainer.poll() is not None:
                    raise RuntimeError("The trainer did not start.")
                time.sleep(0.1)
            try:
                yield trainer, int(port[1])
            finally:
                trainer.terminate()


def own_megabytes(trainer: psutil.Process) -> float:
    """Without mapped libraries, whose share depends on what else is running."""
    sizes = [process.memory_info() for process in (trainer, *trainer.children(recursive=True))]
    return sum(size.rss - size.shared for size in sizes) / 1e6


def compare_memory(steps: int = 10_000_000) -> None:
    print_header("Run", *(f"{steps * (n + 1) / _SAMPLES / 1e6:g}M" for n in range(_SAMPLES)), "Agents")
    for name, settings in _SETTINGS.items():
        with waiting_trainer(settings) as (trainer, port):
            editor, records, sizes = Client(port), births_and_deaths(), []
            for _ in range(_SAMPLES):
                for _ in range(steps // _SAMPLES // _AGENTS):
                    editor.exchange([latest := next(records)], [Stat("Age", 1, Aggregation.HISTOGRAM)])
                sizes.append(f"{own_megabytes(trainer):.0f}")
        print_row(name, *sizes, f"{latest.agent_ids.max():,}")


def compare_crowds(counts: tuple[int, ...] = (100, 500, 2500)) -> None:
    print_header("Microseconds a step", *(f"{count:,} agents" for count in counts))
    large_batches = {"hyperparameters": {"batch_size": 1024, "buffer_size": 20480}}
    for name in ("256-agents", "self-play"):
        row = dataclasses.replace(ROWS[name], timed_steps=750_000, changes=ROWS[name].changes | large_batches)
        row.changes.update(checkpoint_interval=500_000)
        timings = [measure_timing(OURS, dataclasses.replace(row, agents=count), 1) for count in counts]
        print_row(name, *(f"{1e6 / timing.steps_per_second:.1f}" for timing in timings))


def compare_saving() -> None:
    print_header("Row", "Steps/s, saving every second : only at the start and end", "Ratio")
    for name, changes in (
        ("large-network", {}),
        ("sac-pixels", {"hyperparameters": {"save_replay_buffer": True}}),
    ):
        row = dataclasses.replace(ROWS[name], changes=ROWS[name].changes | changes)
        sides = dataclasses.replace(row, flags=("--autosave-seconds", "1")), row
        pairs = [[measure_timing(OURS, side, seed).steps_per_second for side in sides] for seed in range(3)]
        often, seldom = np.median(pairs, 0)
        print_row(name, f"{often:,.0f} : {seldom:,.0f}", f"{often / seldom:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.endurance", description=__doc__)
    parts: dict[str, Callable[[], None]] = {
        "memory": compare_memory,
        "crowds": compare_crowds,
        "saving": compare_saving,
    }
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    for part in parser.parse_args().parts:
        parts[part]()


if __name__ == "__main__":
    main()
