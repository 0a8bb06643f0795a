"""python -m benchmarks.latency: how soon the commands answer, and how they grow with their input."""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.demos import write_demo
from benchmarks.running import OURS
from benchmarks.tables import print_header, print_row
from communicator.unity.agents import Behavior, Records, vector_sensor
from communicator.unity.client import Client
from communicator.unity.ports import listen_on_all

_TOOLS = OURS.with_name("trainer")
_GAME = "--env", "sample:balance", "--num-areas", "256"


def seconds(folder: Path, *command: object) -> float:
    started = time.perf_counter()
    subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


def seconds_to_first_action(folder: Path, *flags: str) -> float:
    """For a game that dials as soon as the trainer listens."""
    with listen_on_all(["127.0.0.1"], 0)[0] as probe:
        port = probe.getsockname()[1]
    behavior, agents = Behavior("Balance", [vector_sensor(8)], 2), np.arange(12)
    command, started = [str(OURS), "--base-port", str(port), "--env", "editor", *flags], time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert process.stdout
        next(line for line in process.stdout if b"Listening" in line)
        client = Client(port)
        client.exchange([Records(behavior, agents, 0 * agents, [np.zeros((12, 8))], np.zeros(12))])
        elapsed = time.perf_counter() - started
        client.quit()
        process.communicate()
    return elapsed


def _train(folder: Path, run_id: str, steps: int, *settings: str) -> None:
    assignments = (f"--set={setting}" for setting in ("learning_rate=1e-9", *settings))
    seconds(folder, OURS, *_GAME, "--run-id", run_id, "--max-steps", steps, *assignments)


def measure_growth(folder: Path) -> None:
    for scale in (1, 10):
        _train(folder, f"long{scale}", 50_000 * scale, "summary_freq=500", "num_epoch=1")
        _train(folder, f"wide{scale}", 256, f"hidden_units={round(512 * scale**0.5)}", "num_layers=3")
        replay = "trainer_type=sac", "buffer_size=1e6", "steps_per_update=1e4"
        _train(folder, f"replay{scale}", 50_000 * scale, *replay)
        write_demo(folder / f"{scale}.demo", 5_000 * scale)

    def resumed(run_id: str) -> float:
        return seconds_to_first_action(folder, "--run-id", run_id, "--resume", "--max-steps", "1e8")

    def imitating(scale: int) -> float:
        return seconds_to_first_action(folder, "--force", f"--set=behavioral_cloning.demo_path={scale}.demo")

    tasks: dict[tuple[str, str], Callable[[int], float]] = {
        ("`eval`", "2,000 episodes"): lambda n: seconds(
            folder, _TOOLS, "eval", "long1", "--episodes", 2000 * n
        ),
        ("`export`", "a million weights"): lambda n: seconds(folder, _TOOLS, "export", f"wide{n}"),
        ("`report`", "100 summaries"): lambda n: seconds(folder, _TOOLS, "report", f"long{n}"),
        ("`--resume`", "a history of 50,000 steps"): lambda n: resumed(f"long{n}"),
        ("`--resume`", "a million weights"): lambda n: resumed(f"wide{n}"),
        ("`--resume`", "a replay of 50,000 steps"): lambda n: resumed(f"replay{n}"),
        ("Cloning", "a demo of 5,000 steps"): imitating,
    }
    print_header("Command", "Input", "Seconds", "With ten times that")
    for titles, task in tasks.items():
        print_row(*titles, f"{task(1):.1f}", f"{task(10):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.latency", description=__doc__)
    parser.add_argument("--only-start", action="store_true", help="leave out the tenfold inputs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        starts = {
            "`--help`": lambda: seconds(folder, OURS, "--help"),
            "The first action": lambda: seconds_to_first_action(folder, "--force"),
        }
        print_header("From launch to", "Seconds: median of five (range)")
        for title, start in starts.items():
            times = [start() for _ in range(5)]
            print_row(title, f"{statistics.median(times):.2f} ({min(times):.2f} to {max(times):.2f})")
        if not arguments.only_start:
            measure_growth(folder)


if __name__ == "__main__":
    main()
