"""python -m benchmarks.sb3: scores and wall time on Gymnasium tasks, beside Stable-Baselines3."""

import argparse
import csv
import math
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import stable_baselines3

import trainer
from benchmarks import sb3_tasks
from benchmarks.learning import first_to_reach
from benchmarks.running import OURS
from benchmarks.sb3_tasks import EVALUATION_SEEDS, TASKS, Task
from benchmarks.tables import print_header, print_row

_CONFIGS = Path(__file__).parents[1] / "configs" / "gym"
_EPISODES_AVERAGED = 20


class Result(NamedTuple):
    score: float
    seconds: float  # from launch to exit
    seconds_to_milestone: float
    steps: int


def score(task: Task, act: Callable[[Any], Any]) -> float:
    env, total = gymnasium.make(task.env_id), 0.0
    for seed in EVALUATION_SEEDS:
        observation, is_over = env.reset(seed=seed)[0], False
        while not is_over:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            total, is_over = total + float(reward), terminated or truncated
    return total / len(EVALUATION_SEEDS)


def seconds_to_reach(seconds: Sequence[float], rewards: Sequence[float], goal: float) -> float:
    index = first_to_reach(rewards, goal, _EPISODES_AVERAGED)
    return math.inf if index is None else seconds[index]


def _timed(command: Sequence[object], folder: Path) -> tuple[float, float]:
    started = time.time()
    subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True)
    return started, time.time() - started


def run_ours(name: str, seed: int, folder: Path) -> Result:
    _, seconds = _timed([OURS, _CONFIGS / f"{name}.yaml", "--seed", seed], folder)
    task, run = TASKS[name], folder / "results" / "ppo"
    with (run / task.env_id / "episodes.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    # Its log begins with the first step. Counting back from the exit errs against us.
    times = [seconds - float(rows[-1]["seconds"]) + float(row["seconds"]) for row in rows]
    reached = seconds_to_reach(times, [float(row["reward"]) for row in rows], task.milestone)
    policy = trainer.load(run / f"{task.env_id}.onnx")
    steps = max(int(path.stem.rpartition("-")[2]) for path in (run / task.env_id).glob("*.onnx"))
    return Result(score(task, lambda seen: policy.act(seen, deterministic=True)), seconds, reached, steps)


def run_theirs(name: str, seed: int, folder: Path) -> Result:
    started, seconds = _timed([sys.executable, "-P", sb3_tasks.__file__, name, seed], folder)
    task, (clock, rewards) = TASKS[name], np.loadtxt(folder / "episodes.csv", delimiter=",").T
    model = getattr(stable_baselines3, task.algorithm).load(folder / "model.zip")
    scale = (
        pickle.loads((folder / "normalizer.pkl").read_bytes()).normalize_obs
        if task.normalizes
        else np.asarray
    )
    mean = score(task, lambda seen: model.predict(scale(seen), deterministic=True)[0])
    return Result(
        mean, seconds, seconds_to_reach(clock - started, rewards, task.milestone), model.num_timesteps
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sb3")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    print_header(
        "Task",
        "Scores, ours",
        "SB3",
        "Thousand steps",
        "Seconds",
        "Share of its time",
        "Seconds to the milestone",
    )
    for name in arguments.tasks:
        sides: tuple[list[Result], list[Result]] = [], []
        for seed in range(1, arguments.seeds + 1):
            for results, run in zip(sides, (run_ours, run_theirs), strict=True):
                with tempfile.TemporaryDirectory() as folder:
                    results.append(run(name, seed, Path(folder)))
        ours, theirs = (Result(*map(statistics.median, zip(*side, strict=True))) for side in sides)
        scores = ([result.score for result in side] for side in sides)
        reached = (f"{one.seconds_to_milestone:.0f}".replace("inf", "never") for one in (ours, theirs))
        print_row(
            TASKS[name].env_id,
            *(f"{statistics.fmean(side):.0f} ({', '.join(f'{one:.0f}' for one in side)})" for side in scores),
            f"{ours.steps / 1000:.0f} : {theirs.steps / 1000:.0f}",
            f"{ours.seconds:.0f} : {theirs.seconds:.0f}",
            f"{ours.seconds / theirs.seconds:.0%}",
            f"{' : '.join(reached)} (to {TASKS[name].milestone})",
        )


if __name__ == "__main__":
    main()
