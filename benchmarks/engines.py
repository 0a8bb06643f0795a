"""python -m benchmarks.engines: what is learned on games that are not ours."""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path

from benchmarks.running import OURS
from benchmarks.tables import print_header, print_row

_CONFIGS = Path(__file__).parents[1] / "configs" / "gym"
_WITH_NO_CONFIG = {"CartPole-v1": (475, 100_000), "Acrobot-v1": (-95, 300_000)}  # the target and the budget


def output_of(*arguments: object, folder: str | Path, must_succeed: bool = True) -> str:
    command = list(map(str, [OURS.with_name("trainer"), *arguments]))
    return subprocess.run(command, cwd=folder, check=must_succeed, capture_output=True, text=True).stdout


def score_config(name: str, seeds: range) -> None:
    config, scores = _CONFIGS / f"{name}.yaml", []
    with tempfile.TemporaryDirectory() as folder:
        checked = output_of("check", "--config", config, "--seed", 0, folder=folder)
        for seed in seeds:
            output_of("learn", config, "--seed", seed, "--run-id", seed, folder=folder)
            scored = output_of("eval", seed, "--episodes", 300, "--seed", 0, "--json", folder=folder)
            scores += [f"{figures['mean_reward']:.1f}" for figures in json.loads(scored).values()]
    print_row(name, *re.findall(r"Reward at random: (\S+)", checked), ", ".join(scores))


def steps_with_no_config(task: str, seed: int) -> str:
    target, budget = _WITH_NO_CONFIG[task]
    flags = "--env", f"gym:{task}", "--seed", seed, "--max-steps", budget, f"--stop-at-score={target}"
    with tempfile.TemporaryDirectory() as folder:
        stop = re.search(r"stops at step (\d+)", output_of("learn", *flags, folder=folder))
    return f"{int(stop[1]) / 1000:.0f}" if stop else "never"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.engines")
    parser.add_argument("--configs", nargs="*", default=["vizdoom", "spread"])
    parser.add_argument("--tasks", nargs="*", choices=_WITH_NO_CONFIG, default=list(_WITH_NO_CONFIG))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    seeds = range(1, arguments.seeds + 1)
    print_header("Config", "Random play", "Trained, by seed")
    for name in arguments.configs:
        score_config(name, seeds)
    print_header("With no config", "Target", "Thousand steps, by seed")
    for task in arguments.tasks:
        print_row(
            task, _WITH_NO_CONFIG[task][0], ", ".join(steps_with_no_config(task, seed) for seed in seeds)
        )


if __name__ == "__main__":
    main()
