"""One invocation of a run: start the games, watch until there is a reason to stop, save."""

import contextlib
import queue
import secrets
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from communicator.game import Game, GameError
from trainer.collect.brain import Brain
from trainer.collect.collector import Collector
from trainer.collect.curriculum import Curriculum
from trainer.collect.self_play import League
from trainer.config.settings import RunSettings
from trainer.errors import TrainerError
from trainer.events import Event, Notice, Updated
from trainer.insight.reporter import Reporter
from trainer.insight.timers import time_report
from trainer.run import support
from trainer.run.brains import BrainFactory
from trainer.run.folder import RunFolder, write_json
from trainer.run.games import create_games
from trainer.run.learner_link import LearnerLink
from trainer.run.start import StartingPoint
from trainer.text import quoted

_SECONDS_BETWEEN_CHECKS = 0.1


class RunLoop:
    """The games' own threads do the stepping. The thread that calls `run` only reports and supervises."""

    def __init__(self, settings: RunSettings, limit_inference: bool = False) -> None:
        """Inference goes on until it is stopped, or with `limit_inference` for max_steps."""
        self._settings = settings
        self._is_training = not settings.checkpoint_settings.inference
        self._has_step_limit = self._is_training or limit_inference
        self._folder = RunFolder(settings.checkpoint_settings.run_path)
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._stop_requested = False
        self._updated_behaviors: set[str] = set()

    def request_stop(self) -> None:
        self._stop_requested = True

    def run(self) -> None:
        try:
            with contextlib.ExitStack() as cleanup:
                self._run(cleanup)
        except GameError as error:
            raise TrainerError(str(error)) from error
        except OSError as error:
            raise TrainerError(
                f"Cannot write {error.filename or self._folder.path}: {error.strerror}. "
                "Check --run-id, --results-dir and the free disk space."
            ) from error

    def _run(self, cleanup: contextlib.ExitStack) -> None:
        self._started_at = time.monotonic()
        settings, emit = self._settings, self._events.put
        support.check_run(settings)
        start = StartingPoint(settings, self._folder)
        seed = settings.env_settings.seed if settings.env_settings.seed != -1 else secrets.randbelow(10000)
        log_folder = self._folder.logs
        if not self._is_training:
            log_folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        games = create_games(settings, seed, log_folder)
        if self._is_training:
            cleanup.enter_context(self._folder.locked())
            if settings.checkpoint_settings.resume and (originals := self._folder.keep_originals()):
                emit(Notice(f"This run was made by mlagents-learn. Copies of its files are in {originals}."))

        self._reporter = Reporter(settings, self._folder if self._is_training else None)
        cleanup.callback(self._reporter.close)
        self._learner = LearnerLink(self._folder, emit)
        cleanup.callback(self._learner.close)
        if self._is_training:
            self._learner.use_device(settings.torch_settings.device)
        emit(Notice(f"Run {self._folder.path}, seed {seed}."))
        self._curriculum = Curriculum(settings.environment_parameters or {}, start.lessons(), seed, emit)
        self._league = League(emit)
        factory = BrainFactory(
            settings=settings,
            start=start,
            learner=self._learner,
            seed=seed,
            has_step_limit=self._has_step_limit,
            curriculum=self._curriculum,
            league=self._league,
            emit=emit,
        )
        self._collector = Collector(factory, self._curriculum, self._league, emit)
        started: list[Game] = []
        try:
            for index, game in enumerate(games):
                game.start(self._collector.responder_for(index, f"Game {index}: " if len(games) > 1 else ""))
                started.append(game)
                cleanup.callback(game.close)
            self._supervise(games, start.unfinished_behaviors() if self._is_training else set())
            for warning in self._closing_warnings():
                emit(Notice(warning, is_warning=True))
        finally:
            for game in started:
                game.ask_to_quit()
            self._collector.close()
            self._finish()

    def _supervise(self, games: list[Game], awaited_behaviors: set[str]) -> None:
        running = dict(enumerate(games))
        said_waiting = False
        while running:
            self._report()
            if self._stop_requested:
                self._events.put(Notice("Stopping. Any update in progress is finished and saved first."))
                self._report()
                return
            if self._learner.failure:
                raise self._learner.failure
            for index in [index for index, game in running.items() if not game.is_running()]:
                del running[index]
                self._events.put(
                    Notice(f"Game {index} has quit." if len(games) > 1 else "The game has stopped.")
                )
            brains = self._collector.brains
            if brains and all(
                brain.is_finished or self._league.is_idle(name) for name, brain in brains.items()
            ):
                if not (missing := sorted(awaited_behaviors - set(brains))):
                    return
                if not said_waiting:
                    said_waiting = True
                    self._events.put(Notice(f"Playing on until {quoted(missing)} appears. Ctrl+C stops."))
            time.sleep(_SECONDS_BETWEEN_CHECKS)

    def _closing_warnings(self) -> Iterator[str]:
        brains = self._collector.brains
        if not brains and not self._stop_requested:
            yield "No agent asked for a decision. It takes a Decision Requester and Behavior Type 'Default'."
        if brains and (absent := [name for name in self._settings.behaviors if name not in brains]):
            yield f"The config also names {quoted(absent)}, which never appeared in the game."
        if brains and (absent := [name for name in self._curriculum.judged_behaviors if name not in brains]):
            yield f"Some lessons could not advance: they depend on {quoted(absent)}, which never appeared."

    def _finish(self) -> None:
        """Saves before it reports, since a closed console or a full disk can make reporting fail."""
        brains = [brain for brain in self._collector.brains.values() if brain.step > brain.start.step]
        saved = []
        for brain in brains if self._is_training else ():
            # The link keeps the failure, and the other behaviors still get their turn.
            with contextlib.suppress(TrainerError):
                self._learner.save_and_wait(brain.name, brain.standing())
                saved.append(
                    Notice(
                        f"Saved {brain.name} at step {brain.step}. Model: {self._folder.model(brain.name)}"
                    )
                )
        for brain in brains:
            self._events.put(brain.summary_due(brain.progress, is_last=True))
        self._report()
        for brain in brains if saved and not self._learner.failure else ():
            if brain.name not in self._updated_behaviors:
                self._events.put(self._learned_nothing(brain))
        for notice in saved:
            self._events.put(notice)
        self._report()
        if self._learner.failure:
            raise self._learner.failure
        if saved:
            write_json(self._folder.timers, time_report(self._collector, time.monotonic() - self._started_at))

    def _learned_nothing(self, brain: Brain) -> Notice:
        is_sac = self._settings.of_behavior(brain.name).trainer_type == "sac"
        setting = "buffer_init_steps" if is_sac else "buffer_size"
        return Notice(
            f"'{brain.name}' learned nothing from these {brain.step - brain.start.step} steps, which were "
            f"too few for an update. Train for longer, or lower {setting}.",
            is_warning=True,
        )

    def _report(self) -> None:
        for _ in range(self._events.qsize()):
            event = self._events.get()
            if isinstance(event, Updated) and event.metrics:
                self._updated_behaviors.add(event.behavior)
            self._reporter.handle(event)
        self._reporter.refresh(self._collector.brains.values())
