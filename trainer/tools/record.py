"""`trainer record`: a person plays a screen game, and what they see and do becomes a .demo file."""

import contextlib
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

from communicator.game import Actions, Stat, Steps, Verdict
from communicator.restarts import RestartLimits
from communicator.screen.controls import Controls
from communicator.screen.game import ScreenGame
from communicator.screen.plan import Plan
from communicator.unity.demo_writer import DemoWriter
from trainer.collect.hindsight import Hindsight, Made
from trainer.errors import TrainerError
from trainer.events import Emit, Notice

_SECONDS_BETWEEN_CHECKS = 0.05
_SECONDS_OF_SILENCE = 60


def record(plan: Plan, path: Path, minutes: float | None, is_stopped: Callable[[], bool], emit: Emit) -> str:
    if plan.agents_inputs.needs_gamepad:
        raise TrainerError("A gamepad cannot be recorded. Give the actions keys and the mouse instead.")
    if path.suffix.lower() != ".demo" or path.exists():
        problem = "exists already" if path.exists() else "does not end in .demo"
        raise TrainerError(
            f"{path} {problem}. Give --output another name; demo_path can be a folder of several."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as cleanup:
        logs = Path(cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        recorder = cleanup.enter_context(contextlib.closing(_Recorder(plan, path, emit)))
        game = ScreenGame(plan, logs, _SECONDS_OF_SILENCE, RestartLimits(), is_played_by_hand=True)
        game.start(recorder)
        cleanup.callback(game.close)
        cleanup.callback(game.ask_to_quit)
        emit(Notice("Play the game. Ctrl+C here ends the recording."))
        while game.is_running() and not is_stopped():
            if minutes and recorder.step_count >= 60 * minutes * plan.rate:
                break
            time.sleep(_SECONDS_BETWEEN_CHECKS)
    if not recorder.step_count:
        raise TrainerError("Nothing was recorded. Bring the game to the front, and play before you stop.")
    return (
        f"Wrote {recorder.step_count:,} steps and {recorder.episode_count:,} completed episodes to {path}. "
        "Give it as demo_path, under behavioral_cloning or gail."
    )


class _Recorder:
    """Stands in the trainer's place."""

    def __init__(self, plan: Plan, path: Path, emit: Emit) -> None:
        self.step_count = self.episode_count = 0
        self._controls, self._path, self._emit = Controls(plan), path, emit
        self._open: tuple[BinaryIO, DemoWriter] | None = None
        self.forget_agents()

    def forget_agents(self) -> None:
        self._hindsight = Hindsight(Made(self._controls.idle, None))
        self._reward: float | None = None  # of the episode so far

    def respond(self, exchange: Sequence[Steps]) -> list[Actions]:
        return [self._hindsight.act(steps) for steps in exchange]

    def settle(self, verdicts: Sequence[Verdict]) -> None:
        for steps, _ in self._hindsight.settle(verdicts):
            is_last = steps.decision_count == 0
            if self._reward is None and is_last:
                continue
            led_here = (
                None if self._reward is None else self._controls.from_observation(steps.observations[-1][0])
            )
            self._writer(steps).add(steps, led_here)
            self.step_count += led_here is not None
            self._reward = (self._reward or 0.0) + steps.rewards.item()
            if is_last:
                self.episode_count += 1
                self.notify(f"Episode {self.episode_count}: reward {self._reward:.4g}.")
                self._reward = None

    def close(self) -> None:
        if self._open:
            with self._open[0]:
                self._open[1].finish()
            if not self.step_count:
                self._path.unlink()

    def notify(self, message: str, is_warning: bool = False) -> None:
        self._emit(Notice(message, is_warning))

    def check(self, first_steps: Steps) -> None:
        pass

    def take_orders(self) -> None:
        pass

    def record_stats(self, stats: Sequence[Stat]) -> None:
        pass

    def _writer(self, steps: Steps) -> DemoWriter:
        if not self._open:
            file = self._path.open("xb")
            self._open = file, DemoWriter(file, steps)
        return self._open[1]
