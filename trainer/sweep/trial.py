"""Trains one trial's settings with one seed, and scores the result. It runs at a station."""

import contextlib
import os
import statistics
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from trainer import metrics
from trainer.api.callback import Callback
from trainer.api.learning import learn
from trainer.collect.curriculum import CurriculumState
from trainer.config.fields import INT32_MAX
from trainer.config.resolving import resolve
from trainer.config.settings import RunSettings
from trainer.config.tree import Tree
from trainer.cores import CORES_VARIABLE
from trainer.errors import TrainerError
from trainer.events import Episode, MeanReward
from trainer.insight.console import print_notice
from trainer.insight.tensorboard_log import read_scalars
from trainer.spread.parcel import Parcel
from trainer.spread.station import Station
from trainer.storage.folder import RunFolder
from trainer.sweep.loan import borrowed
from trainer.text import quoted
from trainer.tools.evaluate import Evaluation, Lineup
from trainer.tools.players import UnityModel

STAGES = 5
_SECONDS_BETWEEN_QUESTIONS = 0.25
_SEED_OFFSET = 1_000_003  # so that a model is scored on episodes that it has not trained on
_FEWEST_SECONDS_TO_SCORE = 120.0


class Scoring(NamedTuple):
    metric: str | None  # a TensorBoard tag, or else the mean reward of new episodes
    behavior: str | None  # or else the mean over all
    episodes: int


class Unscorable(TrainerError):
    """The run has no such behavior or metric."""


class Stages(NamedTuple):
    """Answered with whether to stop."""

    means: Mapping[int, float]  # of those that are over, from 1


class Attempt(NamedTuple):
    config: Tree  # whole, with the run's id and an absolute results folder
    scoring: Scoring
    cores: int
    run_so_far: Parcel

    def run(self, station: Station, executable: Path | None) -> float | None:
        """None if it was told to stop."""
        os.environ[CORES_VARIABLE] = str(self.cores)
        settings = resolve(self.config, ())
        flags = settings.checkpoint_settings
        if executable:
            settings.env_settings.env_path = str(executable)
        with contextlib.ExitStack() as cleanup:
            if elsewhere := cleanup.enter_context(borrowed(self.run_so_far, flags.run_id, station)):
                flags.results_dir = str(elsewhere)
            log = cleanup.enter_context((flags.run_path / "console.log").open("a", 1, "utf-8", "replace"))
            cleanup.enter_context(contextlib.redirect_stdout(log))
            cleanup.enter_context(contextlib.redirect_stderr(log))
            watcher = cleanup.enter_context(_Watcher(settings, self.scoring).asking(station))
            start: dict[str, Any] = {
                "resume" if RunFolder(flags.run_path).saved_behaviors() else "force": True
            }
            try:
                learn(config=settings, callbacks=watcher, **start)
                return None if watcher.is_halted else self._score(settings, watcher)
            except TrainerError:
                if not watcher.is_halted:
                    raise
                return None

    def _score(self, settings: RunSettings, watcher: "_Watcher") -> float:
        folder, (metric, behavior, episodes) = RunFolder(settings.checkpoint_settings.run_path), self.scoring
        names = folder.saved_behaviors()
        if not names or behavior not in (None, *names):
            raise Unscorable(
                f"The game did not play '{behavior or 'any behavior'}', only {quoted(names) or 'nothing'}. "
                "Check 'behavior' under 'sweep:', and the game."
            )
        judged = [behavior] if behavior else names
        charts = {name: read_scalars(folder.of_behavior(name)) for name in names}
        charted = _charted_at_the_end(charts, judged, metric) if metric else None
        if not _charted_at_the_end(charts, judged, metrics.UPDATES.tag):  # its score would be pure luck
            raise TrainerError("It ended before its first update. Raise max_steps, or lower buffer_size.")
        if charted is not None:
            return charted
        seed = settings.env_settings.seed = (settings.env_settings.seed + _SEED_OFFSET) & INT32_MAX
        models = {name: UnityModel(folder.model(name).read_bytes(), name, seed) for name in names}
        # In the last lessons, or a trial would gain by staying in an easy one.
        lessons = CurriculumState(dict.fromkeys(settings.environment_parameters or {}, sys.maxsize))
        evaluation = Evaluation(Lineup(models, lessons), settings, False, print_notice)
        patience = max(_FEWEST_SECONDS_TO_SCORE, 2 * _charted_at_the_end(charts, names, metrics.SECONDS.tag))
        deadline = time.monotonic() + patience

        def is_stopped() -> bool:
            if time.monotonic() > deadline:
                raise TrainerError(
                    f"{episodes} episodes have not ended in {patience:.0f} seconds. Set the agent's "
                    "Max Step, or under 'sweep:' lower 'episodes' or name a 'metric'."
                )
            return watcher.is_halted

        scores = evaluation.run(episodes, is_stopped)
        if not (played := [scores[name] for name in judged if name in scores]):
            raise TrainerError(f"'{behavior}' did not appear when it was to be scored. Name a 'metric'.")
        return statistics.fmean(one["mean_reward"] + one.get("mean_group_reward", 0) for one in played)


class _Watcher(Callback):
    def __init__(self, settings: RunSettings, scoring: Scoring) -> None:
        self.is_halted = self._has_begun = False
        self._settings, self._scoring = settings, scoring
        self._stage, self._totals = 0, defaultdict[int, MeanReward](MeanReward)
        self._means: dict[int, float] = {}

    @contextlib.contextmanager
    def asking(self, station: Station) -> Iterator["_Watcher"]:
        is_over = threading.Event()

        def ask() -> None:
            while not is_over.wait(_SECONDS_BETWEEN_QUESTIONS):
                self.is_halted |= station.ask(Stages(self._means))
                if self.is_halted and self._has_begun:
                    self.stop()

        threading.Thread(target=ask, daemon=True).start()
        try:
            yield self
        finally:
            is_over.set()
            station.ask(Stages(self._means))

    def on_start(self) -> None:
        self._has_begun = True

    def on_episode(self, behavior: str, episode: Episode) -> None:
        if not self._scoring.metric:
            self._note(behavior, [episode])

    def on_summary(self, behavior: str, figures: Mapping[str, float]) -> None:
        value = figures.get(self._scoring.metric or "")
        self._note(behavior, [] if value is None else [Episode(value, 0.0, 0, False)])  # averaged likewise

    def _note(self, behavior: str, episodes: list[Episode]) -> None:
        """Of several behaviors, the named one is followed, or else the first by name."""
        if behavior != (self._scoring.behavior or min(self.steps)):
            return
        done, into_next = divmod(
            self.steps[behavior] * STAGES, self._settings.of_behavior(behavior).max_steps
        )
        if episodes:  # they tell of the steps before them
            self._totals[min(done + bool(into_next), STAGES)].add(episodes)
        if done > self._stage:
            self._stage = done
            self._means = {stage: total.value for stage, total in self._totals.items() if stage <= done}


def _charted_at_the_end(
    by_behavior: Mapping[str, Mapping[str, Mapping[int, float]]], behaviors: list[str], tag: str
) -> float:
    charts = [by_behavior[name] for name in behaviors]
    means = [_mean_of_the_last_stage(points) for chart in charts if (points := chart.get(tag))]
    if not means:
        known = quoted(sorted({tag for chart in charts for tag in chart}))
        raise Unscorable(f"The run charted no '{tag}'. Set 'metric' to one of {known}.")
    return statistics.fmean(means)


def _mean_of_the_last_stage(points: Mapping[int, float]) -> float:
    start = max(points) * (1 - 1 / STAGES)
    return statistics.fmean(value for step, value in points.items() if step > start)
