"""One invocation of a run: start the games, watch until there is a reason to stop, save."""

import concurrent.futures
import contextlib
import math
import queue
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import wakepy

from communicator.priority import prompt_answers
from communicator.processes import Child
from trainer.collect.curriculum import Curriculum
from trainer.collect.director import Director
from trainer.collect.pool import Games, Pool
from trainer.collect.self_play import League
from trainer.config import trust
from trainer.config.resolving import check_lessons
from trainer.config.settings import RunSettings
from trainer.events import Event, Notice, Saved, SaveFailed, SnapshotTaken, Updated
from trainer.games.choosing import NO_EXTRAS, Extras, create_games, describe_games
from trainer.insight.console import Console
from trainer.insight.reporter import Reporter
from trainer.insight.timers import time_report
from trainer.run.brains import BrainFactory
from trainer.run.ending import Ending
from trainer.run.learner_link import LearnerLink
from trainer.run.learner_process import launch_learner
from trainer.run.listener import Controls, Listener
from trainer.run.save_keeper import SaveKeeper
from trainer.run.start import StartingPoint
from trainer.spread.fleet import Fleet
from trainer.spread.placement import place_games
from trainer.storage.files import write_json
from trainer.storage.folder import RunFolder
from trainer.storage.shelf import publish
from trainer.text import quoted

_SECONDS_BETWEEN_CHECKS = 0.1


class RunLoop:
    """The games' own threads do the stepping. The thread that calls `run` only reports and supervises."""

    def __init__(
        self,
        settings: RunSettings,
        console: Console,
        limit_inference: bool = False,
        extras: Extras = NO_EXTRAS,
        listener: Listener | None = None,
    ) -> None:
        """Inference goes on until it is stopped, or with `limit_inference` for max_steps."""
        self._settings, self._extras, self._listener = settings, extras, listener
        self._is_training = not settings.checkpoint_settings.inference
        self._has_step_limit = self._is_training or limit_inference
        self._folder = RunFolder(settings.checkpoint_settings.run_path)
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._reporter = Reporter(
            settings, self._folder if self._is_training else None, console, self._events.put
        )
        self._stop_requested = False
        self._asked_to_stop = threading.Event()  # by a callback, which is no interrupt
        self._ending: Ending | None = None
        self._updated_behaviors: set[str] = set()

    def request_stop(self) -> None:
        self._stop_requested = True
        if self._ending:
            self._ending.interrupt()

    def run(self, learner: Child | None = None) -> None:
        """`learner` is one that was launched ahead, to save time."""
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(self._report)
            self._run(cleanup, learner)

    def _run(self, cleanup: contextlib.ExitStack, learner: Child | None) -> None:
        self._started_at = time.monotonic()
        settings, folder, emit = self._settings, self._folder, self._events.put
        check_lessons(settings)
        # Before its checkpoints are looked at. A new run's folder is made only once all else is in order.
        if locks_early := self._is_training and folder.logs.is_dir():
            cleanup.enter_context(folder.locked())
        start = StartingPoint(settings, folder, emit)
        if self._is_training and (notices := start.finished_notices()):
            for notice in notices:
                emit(notice)
            publish(folder)  # in case its last save could not
            return
        seed = settings.env_settings.drawn_seed()
        log_folder = folder.logs
        if not self._is_training:
            log_folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        games = create_games(settings, seed, log_folder, self._is_training, self._extras)
        placement = place_games(settings.env_settings, self._extras, cleanup) if self._is_training else None
        if self._is_training and not locks_early:
            cleanup.enter_context(folder.locked())

        self._learner = LearnerLink(
            learner or launch_learner(), folder, emit, settings.env_settings.is_real_time
        )
        cleanup.callback(self._learner.close)
        emit(Notice(f"Run {folder.path}, seed {seed}, with {describe_games(settings.env_settings)}."))
        if self._is_training:
            self._learner.use_device(settings.torch_settings.device)
            trust.trust(settings)
            # A screen that turns off or locks shows no game.
            stay_awake = wakepy.keep.presenting if settings.env_settings.screen_file else wakepy.keep.running
            cleanup.enter_context(stay_awake(on_fail="pass"))
        self._set_up_director(start, seed, is_spread=placement is not None)
        pool: Games = Pool(games, self._director.collector, len(games))
        if placement:
            pool = Fleet(placement, settings, seed, self._extras, self._director)
        if self._listener:
            self._listener.begin(self._controls())
        if settings.env_settings.is_real_time:
            cleanup.enter_context(prompt_answers())
        try:
            with pool.started(cleanup):
                self._supervise(pool, start.unfinished_behaviors() if self._is_training else set())
                self._name_what_never_came()
        finally:
            self._finish()

    def _set_up_director(self, start: StartingPoint, seed: int, is_spread: bool) -> None:
        settings, emit = self._settings, self._events.put
        self._curriculum = Curriculum(settings.environment_parameters or {}, start.curriculum(), seed, emit)
        self._league = League(emit)
        factory = BrainFactory(
            settings=settings,
            folder=self._folder,
            start=start,
            learner=self._learner,
            seed=seed,
            has_step_limit=self._has_step_limit,
            is_spread=is_spread,
            curriculum=self._curriculum,
            league=self._league,
            emit=emit,
        )
        save = self._learner.save if self._is_training else None
        is_real_time = settings.env_settings.is_real_time
        self._director = Director(factory, self._curriculum, self._league, save, emit, is_real_time)
        self._saves = SaveKeeper(self._director, settings.checkpoint_settings.autosave_seconds, emit)

    def _controls(self) -> Controls:
        def wait_for(future: concurrent.futures.Future[Any]) -> None:
            # The learner may be waiting for leave to write a save.
            while not concurrent.futures.wait([future], _SECONDS_BETWEEN_CHECKS).done:
                self._report()

        return Controls(
            self._settings,
            self._extras,
            self._director,
            self._curriculum,
            self._learner.model,
            wait_for,
            self._events.put,
            self._asked_to_stop.set,
            lambda: self._stop_requested,
        )

    def _supervise(self, games: Games, awaited_behaviors: set[str]) -> None:
        said_waiting = False
        while True:
            self._show_progress()
            if self._stop_requested or self._asked_to_stop.is_set():
                self._events.put(Notice("Stopping. Any update in progress is finished and saved first."))
                return
            if self._is_out_of_time():
                return
            if self._learner.failure:
                raise self._learner.failure
            self._saves.tick()
            waited = time.monotonic() - self._started_at, self._director.seconds_connected
            self._reporter.examine_waiting(*waited, self._director.announced)
            if not games.are_running():
                return
            brains = self._director.brains
            if brains and all(
                brain.is_finished or self._league.is_idle(name) for name, brain in brains.items()
            ):
                if not (missing := sorted((awaited_behaviors | self._director.announced) - set(brains))):
                    return
                if not said_waiting:
                    said_waiting = True
                    self._events.put(Notice(f"Playing on until {quoted(missing)} appears. Ctrl+C stops."))
            time.sleep(_SECONDS_BETWEEN_CHECKS)

    def _is_out_of_time(self) -> bool:
        minutes, brains = self._settings.checkpoint_settings.max_minutes, self._director.brains.values()
        if not (minutes and any(one.progress.seconds - one.start.seconds >= 60 * minutes for one in brains)):
            return False
        self._events.put(Notice(f"Stopping after {minutes:g} minutes, as max_minutes says."))
        return True

    def _name_what_never_came(self) -> None:
        brains = self._director.brains
        self._report()
        if brains or not self._stop_requested:
            self._reporter.examine_waiting(math.inf, math.inf, brains)
        if brains and (absent := [name for name in self._curriculum.judged_behaviors if name not in brains]):
            text = f"Some lessons could not advance: they depend on {quoted(absent)}, which never appeared."
            self._events.put(Notice(text, is_warning=True))

    def _finish(self) -> None:
        self._ending = Ending(
            self._settings, self._director, self._learner, self._saves, self._show_progress, self._events.put
        )
        brains = self._ending.settle()
        self._report()
        self._reporter.tell_punctuality()
        if self._is_training and brains:
            self._ending.save(brains, self._updated_behaviors)
            with contextlib.suppress(OSError):
                write_json(
                    self._folder.timers, time_report(self._director, time.monotonic() - self._started_at)
                )
        self._report()
        if self._listener and brains and not self._learner.failure:
            self._report()  # the last summaries, which the line above gave rise to
            self._listener.end()
            self._report()
        self._reporter.flush(to_disk=True)
        if self._learner.failure:
            raise self._learner.failure

    def _show_progress(self) -> None:
        self._report()
        self._reporter.refresh(self._director)

    def _report(self) -> None:
        for _ in range(self._events.qsize()):
            match event := self._events.get():
                case SnapshotTaken() | Saved() | SaveFailed():
                    self._saves.handle(event)
                case Updated(behavior, metrics) if metrics:
                    self._updated_behaviors.add(behavior)
            self._reporter.handle(event)
            if isinstance(event, SnapshotTaken):
                # So that the history on disk always reaches as far as the checkpoint.
                self._reporter.flush(to_disk=True)
                self._learner.allow_writing()
            if self._listener:
                self._listener.hear(event)
        if self._listener:
            self._listener.act()
