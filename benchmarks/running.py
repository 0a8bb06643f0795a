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

from benchmarks.demos import write_demo
from benchmarks.rows import Row
from trainer.config.resolving import resolve
from trainer.cores import CORES_VARIABLE

OURS = Path(sysconfig.get_path("scripts")) / "trainer-learn"
SB3 = "python"  # the one beside mlagents-learn stands for Stable-Baselines3
_HERE = Path(__file__).parent
# mlagents-learn listens on every interface, so it gets a network with nothing but loopback.
ISOLATED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


class Episode(NamedTuple):
    steps: int  # by all agents of its game, when it ended
    seconds: float
    reward: float


def read_episodes(log: Path) -> list[Episode]:
    found = re.findall(r"episode steps=(\d+) seconds=(\S+) reward=(\S+)\n", log.read_text())
    return [Episode(int(steps), float(at), float(reward)) for steps, at, reward in found]


def megabytes(trainer: psutil.Process) -> float:
    """Proportional set size, which counts shared pages once, of all processes but the games."""
    processes = [trainer, *trainer.children(recursive=True)]
    return sum(p.memory_full_info().pss for p in processes if "--mlagents-port" not in p.cmdline()) / 1e6


class Run:
    def __init__(self, folder: Path, process: psutil.Popen) -> None:
        self._folder = folder
        self.process = process

    def episodes(self) -> list[list[Episode]]:
        """Each game's episodes so far."""
        return list(map(read_episodes, sorted(self._folder.glob("results/*/run_logs/Player-*.log"))))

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
    python, root = shlex.quote(sys.executable), shlex.quote(str(_HERE.parent))
    game.write_text(f'#!/bin/sh\nPYTHONPATH={root} exec {python} -P -m benchmarks.shapes {scene} "$@"\n')
    game.chmod(0o755)
    return game


def prepare(folder: Path, row: Row) -> Path:
    """Writes all that a row needs but its config, and returns the build."""
    if gail := row.settings().get("reward_signals", {}).get("gail"):
        write_demo(folder / gail["demo_path"])
    return write_build(folder, row.scene)


@contextlib.contextmanager
def running(trainer: Path, row: Row, seed: int) -> Iterator[Run]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        script = ["-I", _HERE / "sb3_unity.py"] if trainer.name == SB3 else []
        command = [*(() if trainer == OURS else ISOLATED), trainer, *script, "--env", prepare(folder, row)]
        if trainer == OURS and not row.example:
            command += [f"--set={key}={value}" for key, value in row.settings().items()]
        elif row.settings():
            config = resolve(row.config(), ()).model_dump(mode="json") if script else row.config()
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
