"""python -m benchmarks.screen: ViZDoom in a window of its own, played through the screen and the keyboard."""

import argparse
import contextlib
import csv
import os
import re
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.engines import output_of
from benchmarks.tables import print_header, print_row
from benchmarks.virtual_screen import virtual_screen
from communicator.processes import Child

_EXAMPLE = Path(__file__).parents[1] / "examples" / "doom"
_GAME = "--env", "screen:screen.yaml"
_MINUTES_IN_A_ROW = 3
_PUNCTUAL_RATE, _PUNCTUAL_STEPS = 30, 6000


@contextlib.contextmanager
def doom(rate: int | None = None) -> Iterator[Path]:
    """A folder with the screen file, and with the game's own counts in kills.txt."""
    with tempfile.TemporaryDirectory() as scratch, virtual_screen() as display:
        folder, os.environ["DISPLAY"] = Path(scratch), display
        shutil.copytree(_EXAMPLE, folder, dirs_exist_ok=True)
        if rate:
            plan = folder / "screen.yaml"
            plan.write_text(re.sub(r"rate: \d+", f"rate: {rate}", plan.read_text()))
        with (folder / "kills.txt").open("w") as kills:
            game = Child([sys.executable, str(folder / "play.py")], stdout=kills)
        try:
            yield folder
        finally:
            game.kill_family()


def true_kills(folder: Path) -> list[int]:
    return list(map(int, re.findall(r"kills: (\d+)", (folder / "kills.txt").read_text())))


def learn(minutes: float, seed: int) -> None:
    print_header("Minutes", "Episodes", "Kills in each")
    with doom() as folder:
        output_of("check", *_GAME, "--seconds", 60 * _MINUTES_IN_A_ROW, folder=folder, must_succeed=False)
        print_row("random play", len(counted := true_kills(folder)), f"{statistics.fmean(counted):.1f}")
    with doom() as folder:
        output_of("learn", *_GAME, "--max-minutes", minutes, "--seed", seed, folder=folder)
        with (folder / "results" / "ppo" / "Doom" / "episodes.csv").open(newline="") as file:
            episodes = [(float(row["seconds"]) / 60, float(row["reward"])) for row in csv.DictReader(file)]
        counted = true_kills(folder)
    for start in range(0, round(minutes), _MINUTES_IN_A_ROW):
        rewards = [reward for at, reward in episodes if start <= at < start + _MINUTES_IN_A_ROW]
        print_row(f"{start} to {start + _MINUTES_IN_A_ROW}", len(rewards), f"{statistics.fmean(rewards):.1f}")
    read = sum(reward for _, reward in episodes)
    print(f"\nRead off the screen: {read:.0f} kills in {len(episodes)} episodes.", end=" ")
    print(f"The game counted {sum(counted)} in {len(counted)} rounds.\n")


def time_steps(algorithm: str) -> None:
    flags = "--max-steps", _PUNCTUAL_STEPS, "--autosave-seconds", 10, "--set", "checkpoint_interval=500"
    with doom(_PUNCTUAL_RATE) as folder:
        out = output_of("learn", *_GAME, *flags, "--set", f"trainer_type={algorithm}", folder=folder)
    figures = re.search(r"Real time: (\S+) of (\S+) answers.*took (\S+) ms on average, and (\S+) ms", out)
    assert figures, out
    lags = map(int, re.findall(r"Policy Lag: (\d+)", out))
    print_row(
        algorithm, f"{figures[1]} of {figures[2]}", figures[3], figures[4], f"{statistics.fmean(lags):.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.screen")
    parser.add_argument("--minutes", type=int, default=15, help="of learning; 0 leaves that out")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--algorithms", nargs="*", default=["sac", "ppo"], help="whose steps are timed")
    arguments = parser.parse_args()
    if arguments.minutes:
        learn(arguments.minutes, arguments.seed)
    print_header("Algorithm", "Late steps", "Mean latency, ms", "Longest, ms", "Policy lag, steps")
    for algorithm in arguments.algorithms:
        time_steps(algorithm)


if __name__ == "__main__":
    main()
