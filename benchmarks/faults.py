"""python -m benchmarks.faults: kills runs at random moments, and checks every resume."""

import argparse
import contextlib
import csv
import os
import random
import re
import secrets
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import yaml
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from benchmarks.running import OURS
from benchmarks.tables import print_header, print_row
from trainer.storage.folder import RunFolder
from trainer.storage.shelf import Shelf

_SUMMARY_STEPS = 500
_STEPS_IN_A_TURN = 30_000
_EPISODES_COMPARED = 150
_SECONDS_FOR_ORPHANS = 5
_MARK = "FAULT_CAMPAIGN"
_COMMON = {
    "max_steps": 10**8,
    "summary_freq": _SUMMARY_STEPS,
    "checkpoint_interval": 4000,
    "keep_checkpoints": 2,
}
_MEMORY = {"hidden_units": 32, "memory": {"sequence_length": 16, "memory_size": 32}}
_TEAM = _COMMON | {
    "trainer_type": "poca",
    "hyperparameters": {"batch_size": 256, "buffer_size": 1024, "learning_rate": 1e-3},
    "network_settings": {"hidden_units": 64, "normalize": True},
    "self_play": {"save_steps": 3000, "team_change": _STEPS_IN_A_TURN, "window": 4},
}
_LESSONS = [
    {
        "name": f"wind {number}",
        "value": number,
        "completion_criteria": {"behavior": "Blue", "measure": "progress", "threshold": 3e-5 * 2**number},
    }
    for number in range(8)
]
# Each one's config, and the flags for its game.
SETUPS: dict[str, tuple[dict[str, Any], str]] = {
    "ppo": (
        {
            "default_settings": _COMMON
            | {
                "hyperparameters": {"batch_size": 256, "buffer_size": 1024, "learning_rate": 1e-3},
                "network_settings": _MEMORY,
                "reward_signals": {"extrinsic": {}, "rnd": {"strength": 0.001}},
            }
        },
        "--env sample:corridor",
    ),
    "sac": (
        {
            "default_settings": _COMMON
            | {
                "trainer_type": "sac",
                "hyperparameters": {"batch_size": 64, "steps_per_update": 20, "init_entcoef": 0.05},
                "network_settings": {"hidden_units": 32},
                "reward_signals": {"extrinsic": {"gamma": 0.95}},
            }
        },
        "--env sample:forage",
    ),
    "self-play": (
        {
            "behaviors": {"Blue": _TEAM, "Red": _TEAM},
            "environment_parameters": {"wind": {"curriculum": _LESSONS}},
        },
        "--env sample:soccer --num-envs 2 --env-args --behavior Blue,Red --agents 32",
    ),
}


@dataclass
class Outcome:
    moments: Counter[str] = field(default_factory=Counter)  # of the kills
    faults: list[str] = field(default_factory=list)
    resumed_steps: list[dict[str, int]] = field(default_factory=list)  # by behavior
    kills_resumed: int = 0
    orphans: int = 0


class Campaign:
    """One run, killed again and again. After its first launch it is given nothing but --resume."""

    def __init__(self, setup: str, folder: Path, seed: int, seconds_alive: float) -> None:
        self.outcome = Outcome()
        self._run = RunFolder(folder / "results" / "ppo")
        self._folder, self._random, self._seconds_alive = folder, random.Random(seed), seconds_alive
        self._mark = secrets.token_hex(8)
        self._steps: dict[str, int] = {}
        self._lessons: dict[str, int] = {}
        self._unproven_kills = 0
        self._has_turns = setup == "self-play"
        config, game = SETUPS[setup]
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        self._arguments = ["config.yaml", "--autosave-seconds", "0.3", *game.split()]

    def run(self, moments: list[str]) -> Outcome:
        for moment in moments:
            self._launch()
            self._kill(moment)
        self._launch()
        self._await_resume()
        self._trainer.terminate()
        self._trainer.wait()
        self._check_what_is_left()
        return self.outcome

    def rewards_around(self, behavior: str, steps: list[int]) -> list[float]:
        """The mean reward of the episodes just after each step, less that of those just before."""
        rows = self._episodes(behavior)
        rewards = np.array([float(row["reward"]) + float(row["group_reward"]) for row in rows])
        count = _EPISODES_COMPARED
        ends = np.array([int(row["step"]) for row in rows])
        # Between two of a team's turns its rival has learned, which lowers its reward with or without a kill.
        turns = ends // _STEPS_IN_A_TURN * self._has_turns
        return [
            rewards[place : place + count].mean() - rewards[place - count : place].mean()
            for place in np.unique(np.searchsorted(ends, steps, side="right"))
            if count <= place <= len(rows) - count and turns[place - count] == turns[place + count - 1]
        ]

    def _launch(self) -> None:
        with (self._folder / "output.txt").open("w") as output:
            self._trainer = psutil.Popen(
                [OURS, *self._arguments],
                cwd=self._folder,
                env=os.environ | {_MARK: self._mark},
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        self._arguments = ["--resume"]

    def _kill(self, moment: str) -> None:
        if moment == "starting":
            time.sleep(self._random.uniform(0, 2.5))
        else:
            self._await_resume()
            time.sleep(self._random.uniform(0, self._seconds_alive))
        family = [self._trainer, *self._trainer.children(recursive=True)]
        learners = [one for one in family if "trainer.run.learner_process" in _arguments_of(one)]
        if moment == "saving":
            self._await(self._is_saving, poll_seconds=0.0005)
            time.sleep(self._random.uniform(0, 0.01))
        # The trainer alone, the learner alone as when memory runs out, or all at once as in a power cut.
        for victim in self._random.choice([[self._trainer], learners or family, [*learners, *family]]):
            with contextlib.suppress(psutil.NoSuchProcess):
                victim.kill()
        self._trainer.wait()
        self.outcome.moments[moment] += 1
        self.outcome.moments["cut a save short"] += self._is_saving()
        self._unproven_kills += 1
        self._check_what_is_left()

    def _await_resume(self) -> None:
        def announced() -> dict[str, int]:
            return {
                name: int(step) for name, step in re.findall(r"(\w+) resumes at step (\d+)", self._output())
            }

        # One behavior's summary can come before the other has appeared.
        self._await(lambda: "Step: " in self._output() and announced().keys() >= self._steps.keys())
        self._await(lambda: bool(self._run.saved_behaviors()))
        resumed = announced()
        if self._require(resumed == self._steps, f"resumed at {resumed}, not {self._steps}"):
            self.outcome.kills_resumed += self._unproven_kills
        # Summaries this frequent can rightly be without an episode.
        warnings = re.findall(r"WARNING(?!.*No episode).*|.*refill.*", self._output())
        self._require(not warnings, f"warned: {warnings}")
        self.outcome.resumed_steps.append(resumed)
        self._unproven_kills = 0

    def _check_what_is_left(self) -> None:
        deadline = time.monotonic() + _SECONDS_FOR_ORPHANS
        while (orphans := self._survivors()) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.outcome.orphans += len(orphans)
        for orphan in orphans:
            orphan.kill()
        self._require("Traceback" not in self._output(), self._output())

        shelf = Shelf(self._run)
        self._require(not shelf.damaged(shelf.checkpoints), "a checkpoint is damaged")
        labels = [stored.label for stored in shelf.choose().values() if stored.label]
        self._require(all(label.members == labels[0].members for label in labels), "the behaviors disagree")
        steps, lessons = {one.behavior: one.member.step for one in labels}, dict(labels[0].curriculum.lessons)
        for before, now in ((self._steps, steps), (self._lessons, lessons)):
            self._require(all(now[name] >= before[name] for name in before), f"{before} went back to {now}")
        self._steps, self._lessons = steps, lessons
        for behavior, step in steps.items():
            self._check_history(behavior, step)

    def _check_history(self, behavior: str, step: int) -> None:
        """Up to the checkpoint, each summary is there once, even to a reader that purges nothing."""
        charted = [
            event.step
            for path in sorted(self._run.of_behavior(behavior).glob("events.*"))
            for event in LegacyEventFileLoader(str(path)).Load()
            if any(value.tag == "Is Training" for value in event.summary.value)
        ]
        regular = [at for at in charted if at <= step and not at % _SUMMARY_STEPS]
        expected = list(range(_SUMMARY_STEPS, step + 1, _SUMMARY_STEPS))
        self._require(regular == expected and charted == sorted(charted), f"{behavior}'s charts fork or skip")
        rows = [row for row in self._episodes(behavior) if row["ended_by"]]
        ends = [int(row["step"]) for row in rows]
        played = sum(int(row["length"]) for row, end in zip(rows, ends, strict=True) if end <= step)
        self._require(ends == sorted(ends) and played <= step, f"{behavior}'s episodes fork")

    def _episodes(self, behavior: str) -> list[dict[str, str]]:
        with (self._run.of_behavior(behavior) / "episodes.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    def _is_saving(self) -> bool:
        partial = (*self._run.path.glob("*/*.pt.partial"), *self._run.path.glob("*/replay/*.partial"))
        return bool(partial) or self._run.pending.exists()

    def _survivors(self) -> list[psutil.Process]:
        found = psutil.process_iter(["environ"])
        return [one for one in found if (one.info["environ"] or {}).get(_MARK) == self._mark]

    def _await(self, condition: Callable[[], bool], poll_seconds: float = 0.02) -> None:
        deadline = time.monotonic() + 120
        while not condition():
            if self._trainer.poll() is not None or time.monotonic() > deadline:
                self._trainer.kill()
                raise RuntimeError(f"The run did not go on:\n{self._output()}")
            time.sleep(poll_seconds)

    def _output(self) -> str:
        return (self._folder / "output.txt").read_text()

    def _require(self, holds: bool, fault: str) -> bool:
        if not holds:
            self.outcome.faults.append(
                f"after kill {self.outcome.kills_resumed + self._unproven_kills}: {fault}"
            )
        return holds


def _arguments_of(process: psutil.Process) -> list[str]:
    with contextlib.suppress(psutil.Error):
        return process.cmdline()
    return []


def _changes(values: list[float]) -> str:
    error = np.std(values) / len(values) ** 0.5
    return f"{np.mean(values):+.3f} ± {error:.3f} (worst {min(values):+.2f})" if values else "too few"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("--kills", type=int, default=200, help="over all setups")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--setups", nargs="+", choices=SETUPS, default=list(SETUPS), help="run only their share"
    )
    arguments = parser.parse_args()
    print_header(
        "Run", "Kills", "During start-up", "Cut a save short", "Resumed", "Orphans", "Steps",
        "Change in reward at a resume", "The same between resumes",
    )  # fmt: skip
    fault_count = 0
    for setup in arguments.setups:
        index = list(SETUPS).index(setup)
        count, seed = len(range(index, arguments.kills, len(SETUPS))), arguments.seed + index
        moments = random.Random(seed).choices(["starting", "playing", "saving"], [1, 2, 2], k=count - 1)
        with tempfile.TemporaryDirectory() as folder:
            campaign = Campaign(setup, Path(folder), seed, seconds_alive=4)
            outcome = campaign.run(["playing", *moments])
            for fault in outcome.faults:
                print(f"{setup}, {fault}", file=sys.stderr)
            fault_count += len(outcome.faults) + outcome.orphans
            at_resumes, between = [], []
            for behavior in outcome.resumed_steps[-1]:
                steps = [resumed[behavior] for resumed in outcome.resumed_steps[1:]]
                at_resumes += campaign.rewards_around(behavior, steps)
                between += campaign.rewards_around(
                    behavior, [(a + b) // 2 for a, b in pairwise(steps) if a < b]
                )
        print_row(
            setup, count, outcome.moments["starting"], outcome.moments["cut a save short"],
            outcome.kills_resumed, outcome.orphans, f"{sum(outcome.resumed_steps[-1].values()):,}",
            _changes(at_resumes), _changes(between),
        )  # fmt: skip
    sys.exit(f"{fault_count} faults." if fault_count else 0)


if __name__ == "__main__":
    main()
