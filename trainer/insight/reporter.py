"""Hands each event to the console and to the run's log files."""

import contextlib
import statistics
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from communicator import limits
from communicator.game import Stat
from trainer import events, metrics
from trainer.collect.director import Director
from trainer.config.settings import RunSettings
from trainer.insight.console import Console, describe_behavior, summary_line
from trainer.insight.diagnoses import Diagnosis, Doctor
from trainer.insight.episode_log import EpisodeLog
from trainer.insight.punctuality import Punctuality
from trainer.insight.summaries import Summary, Tally
from trainer.insight.tensorboard_log import TensorBoardLog
from trainer.insight.time_split import Stopwatch
from trainer.storage.files import read_json, write_json
from trainer.storage.folder import RunFolder

_SECONDS_UNTIL_RETRY = 2.0
_EPISODES_SHOWN = 20


@dataclass
class _Behavior:
    first: events.BehaviorAppeared
    tally: Tally
    episode_log: EpisodeLog | None = None
    tensorboard: TensorBoardLog | None = None

    @property
    def is_summarized_to_the_end(self) -> bool:
        return self.first.last_step is not None and self.tally.previous.step >= self.first.last_step


class Reporter:
    def __init__(
        self, settings: RunSettings, folder: RunFolder | None, console: Console, emit: events.Emit
    ) -> None:
        """With no `folder`, as in inference, nothing is written."""
        self._settings = settings
        self._folder = folder
        self._console, self._emit = console, emit
        self._behaviors: dict[str, _Behavior] = {}
        self._retry_times: dict[EpisodeLog | TensorBoardLog, float] = {}  # of those that are stuck
        self._stat_names: set[str] = set()
        self._doctor, self._stopwatch = Doctor(settings), Stopwatch()
        self._has_told_time_split = False
        self._punctuality = Punctuality()

    def handle(self, event: events.Event) -> None:
        match event:
            case events.EpisodesCompleted(name, progress, episodes):
                behavior = self._behaviors[name]
                behavior.tally.add_episodes(episodes)
                if behavior.episode_log:
                    behavior.episode_log.add(progress, episodes)
            case events.StatsReceived(stats):
                # They belong to the game, so every behavior's charts get them.
                stats = self._within_limit(stats)
                self._punctuality.add(stats)
                for behavior in self._behaviors.values():
                    if not behavior.is_summarized_to_the_end:
                        behavior.tally.add_stats(stats)
            case events.Updated(name, figures):
                self._behaviors[name].tally.add_metrics(figures)
            case events.SummaryDue():
                self._summarize(event)
            case events.BehaviorAppeared():
                self._add_behavior(event)
            case events.SettingsRevised(name) if log := self._behaviors[name].tensorboard:
                log.add_settings(self._settings.of_behavior(name).to_yaml())
            case events.Logged(name, step, figures) if log := self._behaviors[name].tensorboard:
                log.add(Summary(events.Progress(step), 0.0, figures, {}))
            case events.Notice(text, is_warning):
                self._console.say(text, is_warning)
        self._tell(self._doctor.examine(event))

    def examine_waiting(
        self, since_start: float, since_connecting: float | None, behaviors: Collection[str]
    ) -> None:
        self._tell(self._doctor.examine_waiting(since_start, since_connecting, behaviors))

    def tell_punctuality(self) -> None:
        if line := self._punctuality.describe():
            self._console.say(line)

    def refresh(self, director: Director) -> None:
        self._stopwatch.read(director)
        if self._console.wants_refresh:
            brains = [brain for brain in director.brains.values() if brain.name in self._behaviors]
            standings = {brain.name: (brain.step, self._reward_words(brain.name)) for brain in brains}
            self._console.refresh(standings, self._time_split())
        self.flush()

    def flush(self, to_disk: bool = False) -> None:
        for behavior in self._behaviors.values():
            for log in (behavior.episode_log, behavior.tensorboard):
                if log and (to_disk or time.monotonic() >= self._retry_times.get(log, 0)):
                    self._flush(log, to_disk)

    def _flush(self, log: EpisodeLog | TensorBoardLog, to_disk: bool) -> None:
        try:
            log.flush(to_disk)
        except OSError as error:
            if log not in self._retry_times:
                self._console.say(
                    f"Cannot write {error.filename or 'a log'}: {error.strerror}. Close the program that "
                    "holds it, or free some disk space. It catches up then.",
                    is_warning=True,
                )
            self._retry_times[log] = time.monotonic() + _SECONDS_UNTIL_RETRY
        else:
            self._retry_times.pop(log, None)

    def _reward_words(self, behavior: str) -> str:
        trend = self._doctor.trend(behavior)
        if not trend.count:
            return "no episode yet"
        return (
            f"reward {statistics.fmean(trend.latest[-_EPISODES_SHOWN:]):.4g} {trend.lately() or ''}".strip()
        )

    def _time_split(self) -> str:
        split = (
            self._stopwatch.split if self._folder and not self._settings.env_settings.is_real_time else None
        )
        return (
            split.describe(self._settings, (one.first for one in self._behaviors.values())) if split else ""
        )

    def _tell(self, diagnoses: Iterable[Diagnosis]) -> None:
        for diagnosis in diagnoses:
            self._console.say(diagnosis.text, is_warning=True)
            # Until a behavior has appeared, the folder may still be another run's.
            if self._folder and self._behaviors:
                with contextlib.suppress(OSError):
                    key = ": ".join(filter(None, (diagnosis.behavior, diagnosis.kind, diagnosis.subject)))
                    write_json(
                        self._folder.diagnoses, read_json(self._folder.diagnoses) | {key: diagnosis.text}
                    )

    def _within_limit(self, stats: Sequence[Stat]) -> Sequence[Stat]:
        names = self._stat_names
        for name, _, _ in stats:
            if name not in names and len(names) < limits.STAT_NAMES:
                names.add(name)
                if len(names) == limits.STAT_NAMES:
                    text = f"The game has sent {len(names):,} different statistics, and more are ignored."
                    self._console.say(f"{text} Keep ids and times out of their names.", is_warning=True)
        return [stat for stat in stats if stat.name in names]

    def _add_behavior(self, event: events.BehaviorAppeared) -> None:
        name, step = event.behavior, event.progress.step
        settings = self._settings.of_behavior(name)
        extrinsic = settings.reward_signals.extrinsic
        behavior = _Behavior(event, Tally(event.progress, extrinsic.strength if extrinsic else 0.0))
        self._behaviors[name] = behavior
        if self._folder and step < settings.max_steps:
            folder = self._folder.of_behavior(name)
            behavior.episode_log = EpisodeLog(folder, step)
            behavior.tensorboard = TensorBoardLog(folder, step, settings.to_yaml())
        self._console.say(f"Found behavior {name}: {describe_behavior(event.spec)}.")
        self._console.add_bar(name, step, event.last_step)

    def _summarize(self, event: events.SummaryDue) -> None:
        behavior = self._behaviors[event.behavior]
        tally = behavior.tally
        # The few steps past a summary at max_steps are not worth a line, but a short run deserves one.
        if event.is_last and behavior.is_summarized_to_the_end:
            return
        if event.progress.step == tally.previous.step and not tally.has_episodes:
            return
        summary = tally.summarize(event.progress)
        summary.scalars.update(event.scalars)
        self._console.say(
            summary_line(event.behavior, summary, behavior.first.last_step, self._folder is not None)
        )
        for remark in event.remarks:
            self._console.say(remark)
        if not self._has_told_time_split and (words := self._time_split()):
            self._has_told_time_split = True
            self._console.say(words)
        if behavior.tensorboard:
            figures: dict[metrics.Metric, float] = {
                metrics.STEPS: event.progress.step,
                metrics.EXCHANGES: event.counts.exchanges,
                metrics.EPISODES: event.counts.episodes,
                metrics.UPDATES: event.counts.updates,
                metrics.SECONDS: event.progress.seconds,
                metrics.SPEED: summary.steps_per_second,
                **(self._stopwatch.split.by_metric() if self._stopwatch.split else {}),
            }
            summary.scalars.update({metric.tag: value for metric, value in figures.items()})
            summary.scalars["Is Training"] = 1.0
            behavior.tensorboard.add(summary)
        self._emit(events.Summarized(event.behavior, event.progress.step, summary.scalars))
