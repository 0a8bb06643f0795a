"""Runs a trainer on a twin. Figures come from the game's log, so both are measured alike."""

import contextlib
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import psutil
import yaml

from benchmarks.rows import Row
from trainer.cores import CORES_VARIABLE

OURS = Path(sysconfig.get_path("scripts")) / "trainer-learn"
# mlagents-learn listens on every interface, so it gets a network with nothing but loopback.
ISOLATED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


class Episode(NamedTuple):
    steps: int  # by all agents of its game, when it ended
    seconds: float
    reward: float


def megabytes(trainer: psutil.Process) -> float:
    """Proportional set size, which counts shared pages once, of all processes but the games."""
    processes = [trainer, *trainer.children(recursive=True)]
    return sum(p.memory_full_info().pss for p in processes if "unity_sample" not in p.cmdline()) / 1e6


class Run:
    def __init__(self, folder: Path, process: psutil.Popen) -> None:
        self._folder = folder
        self.process = process

    def episodes(self) -> list[list[Episode]]:
        """Each game's episodes so far."""
        logs = sorted(self._folder.glob("results/*/run_logs/Player-*.log"))
        pattern = re.compile(r"episode steps=(\d+) seconds=(\S+) reward=(\S+)\n")
        return [
            [
                Episode(int(steps), float(at), float(reward))
                for steps, at, reward in pattern.findall(log.read_text())
            ]
            for log in logs
        ]

    def summaries(self) -> list[tuple[int, float]]:
        """The step and mean reward of each summary that the trainer printed."""
        found = re.findall(r"Step: (\d+)\. .*Mean Reward: (-?\d+\.\d+)", self._output())
        return [(int(step), float(reward)) for step, reward in found]

    def models(self) -> list[tuple[int, Path]]:
        """Each kept model, with the trainer's own count of its steps."""
        paths = self._folder.glob("results/*/*/*-*.onnx")
        return sorted((int(path.stem.rpartition("-")[2]), path) for path in paths)

    def megabytes(self) -> float:
        return megabytes(self.process)

    def wait_until(self, condition: Callable[[], bool], poll_seconds: float) -> None:
        """Returns early if the trainer finishes."""
        while self.process.poll() is None and not condition():
            time.sleep(poll_seconds)
        if self.process.poll():
            raise RuntimeError(f"The trainer failed:\n{self._output()}")

    def _output(self) -> str:
        return (self._folder / "output.txt").read_text()


def write_build(folder: Path, scene: str) -> Path:
    game = folder / "game.x86_64"
    game.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m unity_sample {scene} "$@"\n')
    game.chmod(0o755)
    return game


@contextlib.contextmanager
def running(trainer: Path, row: Row, seed: int) -> Iterator[Run]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        game = write_build(folder, row.scene)
        command = [*(() if trainer == OURS else ISOLATED), trainer, "--env", game]
        if trainer == OURS and not row.example:
            command += [f"--set={key}={value}" for key, value in row.settings().items()]
        elif row.settings():
            config = {"behaviors": {row.scene.title(): row.settings()}}
            (folder / "config.yaml").write_text(yaml.safe_dump(config))
            command.append("config.yaml")
        command += ["--seed", seed, "--num-envs", row.games, *row.flags, "--env-args", "--agents", row.agents]
        command += row.game_flags
        environment = os.environ | {CORES_VARIABLE: str(row.cores or "")}
        with (folder / "output.txt").open("w") as output:
            process = psutil.Popen(
                list(map(str, command)), cwd=folder, env=environment, stdout=output, stderr=subprocess.STDOUT
            )
        try:
            yield Run(folder, process)
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                for member in [process, *process.children(recursive=True)]:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        member.kill()
            process.wait()
