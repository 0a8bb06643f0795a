"""Hands each event to the console and to the run's log files."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from communicator import limits
from communicator.game import Stat
from trainer import events
from trainer.collect.brain import Brain
from trainer.config.settings import RunSettings
from trainer.insight.console import Console, summary_line
from trainer.insight.episode_log import EpisodeLog
from trainer.insight.summaries import Tally
from trainer.insight.tensorboard_log import TensorBoardLog
from trainer.storage.folder import RunFolder

_SECONDS_UNTIL_RETRY = 2.0


@dataclass
class _Behavior:
    tally: Tally
    last_step: int | None
    episode_log: EpisodeLog | None = None
    tensorboard: TensorBoardLog | None = None

    @property
    def is_summarized_to_the_end(self) -> bool:
        return self.last_step is not None and self.tally.previous.step >= self.last_step


class Reporter:
    def __init__(self, settings: RunSettings, folder: RunFolder | None, console: Console) -> None:
        """With no `folder`, as in inference, nothing is written."""
        self._settings = settings
        self._folder = folder
        self._console = console
        self._behaviors: dict[str, _Behavior] = {}
        self._retry_times: dict[EpisodeLog | TensorBoardLog, float] = {}  # of those that are stuck
        self._stat_names: set[str] = set()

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
                for behavior in self._behaviors.values():
                    if not behavior.is_summarized_to_the_end:
                        behavior.tally.add_stats(stats)
            case events.Updated(name, metrics):
                self._behaviors[name].tally.add_metrics(metrics)
            case events.SummaryDue():
                self._summarize(event)
            case events.BehaviorAppeared():
                self._add_behavior(event)
            case events.Notice(text, is_warning):
                self._console.say(text, is_warning)

    def refresh(self, brains: Iterable[Brain]) -> None:
        self._console.refresh(brains)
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
        behavior = _Behavior(Tally(event.progress, extrinsic.strength if extrinsic else 0.0), event.last_step)
        self._behaviors[name] = behavior
        if self._folder and step < settings.max_steps:
            folder = self._folder.of_behavior(name)
            behavior.episode_log = EpisodeLog(folder, step)
            behavior.tensorboard = TensorBoardLog(folder, step, settings.to_yaml())
        self._console.say(f"Found behavior {name}: {event.description}.")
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
        self._console.say(summary_line(event.behavior, summary, behavior.last_step, self._folder is not None))
        for remark in event.remarks:
            self._console.say(remark)
        if behavior.tensorboard:
            summary.scalars["Is Training"] = 1.0
            behavior.tensorboard.add(summary)
