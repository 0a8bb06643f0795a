"""The terminal: a line for each summary and notice, above a progress bar when someone is watching."""

import contextlib
import datetime
import math
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import rich.console
import rich.progress
import rich.text
from mlagents_envs.base_env import BehaviorSpec

from trainer import metrics
from trainer.config.sensors import ENTITIES, IMAGE, VECTOR
from trainer.events import Notice
from trainer.insight.summaries import REWARD, Summary
from trainer.text import printable

_SECONDS_BETWEEN_REDRAWS = 0.25
_SECONDS_UNTIL_IDLE = 10
_MAX_WAITING_LINES = 10_000
_TIMING_FORMS = {
    metrics.LATE_STEPS: "{:.2%}",
    metrics.LATENCY: "{:.1f} ms",
    metrics.POLICY_LAG: "{:.0f} steps",
    metrics.UNUSED_STEPS: "{:.0f}",
    metrics.UPDATES_BEHIND: "{:.2f}",
}


def summary_line(behavior: str, summary: Summary, last_step: int | None, is_training: bool) -> str:
    """Begins like the line of mlagents-learn, which people's scripts parse."""
    step, seconds = summary.progress
    scalars = summary.scalars
    parts = [behavior, f"{metrics.STEPS.label}: {step}", f"{metrics.SECONDS.label}: {seconds:.3f} s"]
    if rewards := summary.histograms.get(REWARD):
        parts.append(f"{metrics.REWARD.label}: {scalars[REWARD]:.3f}")
        parts.append(f"{metrics.REWARD_SPREAD.label}: {np.std(rewards):.3f}")
    else:
        parts.append("No episode was completed since last summary")
    parts.append("Training" if is_training else "Not Training")
    for metric, form in ((metrics.GROUP_REWARD, ".3f"), (metrics.ELO, ".3f"), (metrics.SUCCESS_RATE, ".0%")):
        if metric.tag in scalars:
            parts.append(f"{metric.label}: {scalars[metric.tag]:{form}}")
    if "Self-play/Win Rate" in summary.scalars:
        rates = (summary.scalars[f"Self-play/{outcome} Rate"] for outcome in ("Win", "Draw", "Loss"))
        parts.append("Won {:.0%}, drew {:.0%}, lost {:.0%}".format(*rates))
    if rewards:
        parts.append(f"{metrics.EPISODES.label}: {len(rewards)}")
    for metric, form in _TIMING_FORMS.items():
        if metric.tag in scalars and (scalars[metric.tag] or metric is not metrics.UNUSED_STEPS):
            parts.append(f"{metric.label}: {form.format(scalars[metric.tag])}")
    parts.append(pace(summary.steps_per_second, None if last_step is None else last_step - step))
    return ". ".join(parts) + "."


def pace(speed: float, steps_left: int | None) -> str:
    text = f"{speed:{',.0f' if speed >= 100 else '.3g'}} {metrics.SPEED.label}"
    if steps_left is not None and steps_left > 0 and 0 < steps_left / 1e9 < speed:
        text += f", {datetime.timedelta(seconds=round(steps_left / speed))} left"
    return text


def describe_shape(shape: Sequence[int]) -> str:
    if len(shape) == IMAGE:
        return f"an image of {shape[2]}x{shape[1]}x{shape[0]}"
    if len(shape) == ENTITIES:
        return f"up to {shape[0]} entities of {shape[1]} values"
    return f"{math.prod(shape)} values"


def describe_behavior(spec: BehaviorSpec) -> str:
    actions = spec.action_spec
    shapes = [sensor.shape for sensor in spec.observation_specs]
    vector_size = sum(shape[0] for shape in shapes if len(shape) == VECTOR)
    parts = [f"{vector_size} observations"] if vector_size else []
    parts += [describe_shape(shape) for shape in shapes if len(shape) in (ENTITIES, IMAGE)]
    if actions.continuous_size:
        parts.append(f"{actions.continuous_size} continuous actions")
    if actions.discrete_branches:
        parts.append(f"discrete branches of {', '.join(map(str, actions.discrete_branches))}")
    return ", ".join(parts)


def notice_line(text: str, is_warning: bool) -> str:
    # Indented, so that a name with a line break cannot pass for a line of ours.
    return f"[{'WARNING' if is_warning else 'INFO'}] {printable(text)}".replace("\n[", "\n  [")


def print_notice(event: object) -> None:
    """On stderr, which leaves stdout to the result."""
    if isinstance(event, Notice):
        print(notice_line(event.text, event.is_warning), file=sys.stderr, flush=True)


class _Bars(rich.progress.Progress):
    footer = ""

    def get_renderables(self) -> Iterable[rich.console.RenderableType]:
        yield from super().get_renderables()
        if self.footer:
            yield rich.text.Text(self.footer, style="dim")


class Console:
    """Writes on a thread of its own, since Ctrl+S, a selection on Windows or a full pipe can block it."""

    def __init__(self, only_warnings: bool = False) -> None:
        self._only_warnings = only_warnings
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[Future[None]] = deque()
        self._dropped_count = 0
        self._tasks: dict[str, rich.progress.TaskID] = {}
        self._stepped_at: dict[rich.progress.TaskID, float] = {}
        self._redrawn_at = 0.0
        self._bars = _Bars(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(bar_width=None),
            rich.progress.TextColumn("{task.fields[status]}", markup=False),
            console=rich.console.Console(),
            auto_refresh=False,
            transient=True,
            expand=True,
            disable=only_warnings or not sys.stdout.isatty(),
        )

    def say(self, text: str, is_warning: bool = False) -> None:
        if self._only_warnings and not is_warning:
            return
        if self._count_waiting() >= _MAX_WAITING_LINES:
            self._dropped_count += 1
            return
        if dropped := self._dropped_count:
            self._dropped_count = 0
            self._submit(
                lambda: self._print(f"{dropped:,} lines were dropped while the console was blocked.")
            )
        self._submit(lambda: self._print(text, is_warning))

    def add_bar(self, behavior: str, step: int, last_step: int | None) -> None:
        def add() -> None:
            self._tasks[behavior] = rich.progress.TaskID(
                len(self._tasks)
            )  # in case adding it cannot be drawn
            self._bars.add_task(printable(behavior), completed=step, total=last_step, status="")
            self._bars.start()

        self._submit(add)

    @property
    def wants_refresh(self) -> bool:
        is_due = time.monotonic() - self._redrawn_at >= _SECONDS_BETWEEN_REDRAWS
        return is_due and not self._bars.disable and not self._count_waiting()

    def refresh(self, standings: Mapping[str, tuple[int, str]], footer: str) -> None:
        """Each behavior's step, and the words about its reward."""

        def redraw() -> None:
            for behavior, standing in standings.items():
                self._update_bar(self._tasks[behavior], *standing)
            self._bars.footer = footer
            self._bars.refresh()

        self._redrawn_at = time.monotonic()
        self._submit(redraw)

    def close(self) -> None:
        """Waits until all has been written."""
        self._submit(lambda: self._bars.stop() if self._bars.live.is_started else None)
        self._thread.shutdown()

    def _submit(self, write: Callable[[], None]) -> None:
        def attempt() -> None:
            # Training must outlast a reader that has gone, as after `| head`.
            with contextlib.suppress(OSError):
                write()

        self._waiting.append(self._thread.submit(attempt))

    def _count_waiting(self) -> int:
        while self._waiting and self._waiting[0].done():
            self._waiting.popleft().result()
        return len(self._waiting)

    def _print(self, text: str, is_warning: bool = False) -> None:
        line = notice_line(text, is_warning)
        if self._bars.live.is_started:
            self._bars.console.out(line, highlight=False, style="yellow" if is_warning else None)
        else:
            print(line, file=sys.stderr if is_warning else sys.stdout, flush=True)

    def _update_bar(self, task_id: rich.progress.TaskID, step: int, reward: str) -> None:
        task = self._bars.tasks[task_id]
        if step != task.completed:
            self._stepped_at[task_id] = time.monotonic()
        self._bars.update(task_id, completed=step)
        idle_seconds = time.monotonic() - self._stepped_at.setdefault(task_id, time.monotonic())
        parts = [f"step {step:,}", reward]
        if idle_seconds > _SECONDS_UNTIL_IDLE and not task.finished:
            parts.append(f"no step for {idle_seconds:.0f} s")
        elif task.speed and not task.finished:
            parts.append(pace(task.speed, None if task.total is None else int(task.total) - step))
        self._bars.update(task_id, status=", ".join(parts))
