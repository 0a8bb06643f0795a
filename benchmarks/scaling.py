"""python -m benchmarks.scaling: what more games give, and what each step costs where."""

import argparse
import dataclasses
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from typing import Any

import numpy as np
import psutil

import trainer
from benchmarks.rows import ROWS, Row
from benchmarks.running import OURS, Run, running
from benchmarks.speed import steps_per_second
from benchmarks.tables import print_header, print_row
from trainer.cores import CORES_VARIABLE

_SLOW = ("--step-ms", "10")
_CORES_FOR_FOUR_COLLECTORS = 9
_SECONDS_TIMED = 8
_STEPS_SCORED = (48_000, 72_000, 96_000, 120_000)


def _slow(row: Row, games: int, cores: int | None = None) -> Row:
    return dataclasses.replace(row, games=games, game_flags=_SLOW, cores=cores)


def _wait_for_all_games(run: Run, row: Row) -> None:
    run.wait_until(lambda: sum(map(bool, run.episodes())) == row.games, 0.2)


def _python_rate(games: int, cores: int | None) -> float:
    """By its summaries, from when all have started."""
    with tempfile.TemporaryDirectory() as results:
        flags = "--num-envs", games, "--max-steps", 1200 * games, "--results-dir", results
        sizes = f"--set=summary_freq={400 * games}", "--set=buffer_size=2048", "--set=batch_size=64"
        command = list(map(str, [OURS, "--env", "python:benchmarks.sleeper:Sleeper", *flags, *sizes]))
        output = subprocess.check_output(
            command, env=os.environ | {CORES_VARIABLE: str(cores or "")}, text=True, stderr=subprocess.DEVNULL
        )
    first, *_, last = np.array(re.findall(r"Step: (\d+)\. Time Elapsed: (\S+)", output), float)
    return float((last[0] - first[0]) / (last[1] - first[1]))


def _print_rates(title: str, rates: list[float]) -> None:
    print_row(title, f"{rates[0]:,.0f}", *(f"{rate / rates[0]:.1f}x" for rate in rates[1:]))


def compare_rates() -> None:
    layouts = [(1, None), (4, None), (16, None), (16, _CORES_FOR_FOUR_COLLECTORS)]
    print_header("Game", "1 game, steps/s", "4 games", "16 games", "16 over 4 collectors")
    _print_rates("Python, 1 agent", [_python_rate(*layout) for layout in layouts])
    for name in ("1-agent", "12-agents"):
        rates = []
        for games, cores in layouts:
            # With no learning rate, episodes stay short, and so each game's log has a line at every moment.
            changes = ROWS[name].changes.get("hyperparameters", {}) | {"learning_rate": 1e-9}
            row = _slow(dataclasses.replace(ROWS[name], changes={"hyperparameters": changes}), games, cores)
            with running(OURS, row, seed=1) as run:
                _wait_for_all_games(run, row)
                firsts = list(map(len, run.episodes()))
                time.sleep(_SECONDS_TIMED)
                rates.append(
                    steps_per_second([log[n:] for log, n in zip(run.episodes(), firsts, strict=True)])
                )
        _print_rates(f"gRPC, {name.replace('-', ' ')}", rates)


def compare_learning(seed_count: int) -> None:
    changes = {"checkpoint_interval": 24_000, "keep_checkpoints": 100}
    one = dataclasses.replace(ROWS["12-agents"], changes=changes)
    rows = {
        "1 game": one,  # whose speed changes nothing that it learns
        "16 games": _slow(one, 16),
        "16 over 4 collectors": _slow(one, 16, _CORES_FOR_FOUR_COLLECTORS),
    }
    print_header("Mean reward of the model at step", *(f"{step:,}" for step in _STEPS_SCORED))
    for title, row in rows.items():
        by_seed = [_scores(row, seed) for seed in range(1, seed_count + 1)]
        cells = (
            f"{statistics.mean(s):.0f} ({min(s):.0f} to {max(s):.0f})" for s in zip(*by_seed, strict=True)
        )
        print_row(title, *cells)


def _scores(row: Row, seed: int) -> list[float]:
    with running(OURS, row, seed) as run:
        run.wait_until(lambda: any(step >= _STEPS_SCORED[-1] for step, _ in run.models()), 0.2)
        policies = [
            trainer.load(next(path for step, path in run.models() if step >= wanted))
            for wanted in _STEPS_SCORED
        ]
    scores = (
        trainer.evaluate(one, "sample:balance", episodes=96, num_areas=96, seed=0, quiet=True)
        for one in policies
    )
    return [score["Balance"]["mean_reward"] for score in scores]


def _usage(run: Run) -> Counter[str]:
    """Collectors talk to games through sockets, so what they read and write is what a network would carry."""
    usage = Counter[str](steps=sum(log[-1].steps for log in run.episodes()))
    for process in [run.process, *run.process.children(recursive=True)]:
        command, seconds = " ".join(process.cmdline()), sum(process.cpu_times()[:2])
        if "serve_pipes" in command:
            moved = psutil.Process(process.pid).io_counters()
            usage.update(collector=seconds, up=moved.write_chars, down=moved.read_chars)
        elif "learner_process" in command or process is run.process:
            usage["main" if process is run.process else "learner"] += seconds
    return usage


def measure_costs() -> None:
    titles = "Bytes from collectors", "Bytes to each", "Collector, µs", "Main process, µs", "Learner, µs"
    print_header("For each step", *titles)
    for name in ("12-agents", "large-network", "sac", "pixels"):
        changes: dict[str, Any] = ROWS[name].changes | {"max_steps": 10**8}
        changes["hyperparameters"] = changes.get("hyperparameters", {}) | {"learning_rate": 1e-9}
        row = dataclasses.replace(ROWS[name], changes=changes, games=8, cores=_CORES_FOR_FOUR_COLLECTORS)
        with running(OURS, row, seed=1) as run:
            _wait_for_all_games(run, row)
            time.sleep(2)
            before = _usage(run)
            time.sleep(2 * _SECONDS_TIMED)
            used = _usage(run) - before
        sizes = used["up"], used["down"] / 4
        times = (1e6 * used[part] for part in ("collector", "main", "learner"))
        print_row(name, *(f"{amount / used['steps']:,.0f}" for amount in (*sizes, *times)))


def main() -> None:
    parts = {"rates": compare_rates, "learning": lambda: compare_learning(3), "costs": measure_costs}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().parts:
        parts[name]()


if __name__ == "__main__":
    main()
