"""python -m benchmarks.engines: what the configs for ViZDoom and PettingZoo learn, beside random play."""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path

from benchmarks.running import OURS
from benchmarks.tables import print_header, print_row

_CONFIGS = Path(__file__).parents[1] / "configs" / "gym"


def output_of(*arguments: object, folder: str) -> str:
    command = [OURS.with_name("trainer"), *arguments]
    return subprocess.run(
        list(map(str, command)), cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.engines")
    parser.add_argument("--configs", nargs="+", default=["vizdoom", "spread"])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    print_header("Config", "Random play", "Trained, by seed")
    for name in arguments.configs:
        config, scores = _CONFIGS / f"{name}.yaml", []
        with tempfile.TemporaryDirectory() as folder:
            checked = output_of("check", "--config", config, "--seed", 0, folder=folder)
            for seed in range(1, arguments.seeds + 1):
                output_of("learn", config, "--seed", seed, "--run-id", seed, folder=folder)
                scored = output_of("eval", seed, "--episodes", 300, "--seed", 0, "--json", folder=folder)
                scores += [f"{figures['mean_reward']:.1f}" for figures in json.loads(scored).values()]
        print_row(name, *re.findall(r"Reward at random: (\S+)", checked), ", ".join(scores))


if __name__ == "__main__":
    main()
