"""python -m benchmarks.sweep: a sweep that is killed twice, and then its best config on new seeds."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

import trainer
from benchmarks.nodes import wait_for
from benchmarks.running import OURS
from benchmarks.tables import print_header, print_row

_CONFIG = Path(__file__).parents[1] / "configs" / "sweep.yaml"
_KILLED_IN_TRIALS = (3, 11)
_NEW_SEEDS = (101, 102, 103)


def run_sweep(folder: Path, flags: list[str]) -> None:
    command = [OURS.with_name("trainer"), "sweep", _CONFIG, "--env", "sample:balance", "--seed", "1", *flags]
    log, started = folder / "output.txt", time.monotonic()
    for number, trial in enumerate([*_KILLED_IN_TRIALS, None]):
        with log.open("w") as output:
            process = psutil.Popen(
                command + ["--resume"] * bool(number), cwd=folder, stdout=output, stderr=output
            )
        if trial:
            wait_for(process, log, f"Trial {trial} begins")
            time.sleep(7)
            process.kill()
        process.wait()
    states = [
        trial["state"] for trial in json.loads((folder / "results/sweep/sweep.json").read_text())["trials"]
    ]
    print((folder / "results/sweep/ranking.txt").read_text())
    print(f"{states.count('pruned')} of {len(states)} pruned, in {time.monotonic() - started:.0f} s.")


def score(config: Path, seed: int, folder: Path) -> float:
    run_id = f"{config.stem}-{seed}"
    command = [OURS, config, "--env", "sample:balance", "--seed", seed, "--run-id", run_id]
    subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True)
    model = folder / "results" / run_id / "Balance.onnx"
    scores = trainer.evaluate(model, "sample:balance", episodes=96, num_areas=96, seed=0, quiet=True)
    return scores["Balance"]["mean_reward"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    flags = parser.parse_known_args()[1]  # for the sweep
    with tempfile.TemporaryDirectory() as name:
        run_sweep(folder := Path(name), flags)
        print_header("Config", "Mean reward with three new seeds")
        for title, config in (("As written", _CONFIG), ("best.yaml", folder / "results/sweep/best.yaml")):
            scores = [score(config, seed, folder) for seed in _NEW_SEEDS]
            print_row(title, f"{statistics.mean(scores):.1f} ({min(scores):.1f} to {max(scores):.1f})")


if __name__ == "__main__":
    main()
