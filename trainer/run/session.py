"""One invocation of a run: start the games, watch until there is a reason to stop, save."""

import contextlib
import queue
import secrets
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np
from mlagents_envs.base_env import BehaviorSpec

from communicator.game import Game, GameError
from trainer.collect.brain import Brain
from trainer.collect.collector import Collector
from trainer.collect.policy import Policy
from trainer.config.settings import RunSettings
from trainer.errors import TrainerError
from trainer.events import BehaviorAppeared, Event, Notice, SummaryDue
from trainer.insight.reporter import Reporter
from trainer.insight.timers import time_report
from trainer.run import support
from trainer.run.folder import RunFolder, write_atomically, write_json
from trainer.run.games import create_games
from trainer.run.learner_link import LearnerLink
from trainer.run.start import StartingPoint

_SECONDS_BETWEEN_CHECKS = 0.1


class Session:
    """The games' own threads do the stepping. The thread that calls `run` only reports and supervises."""

    def __init__(self, settings: RunSettings, limit_inference: bool = False) -> None:
        """Inference goes on until it is stopped, or with `limit_inference` for max_steps."""
        support.check_run(settings)
        self._settings = settings
        self._is_training = not settings.checkpoint_settings.inference
        self._has_step_limit = self._is_training or limit_inference
        self._folder = RunFolder(settings.checkpoint_settings.run_path)
        self._start = StartingPoint(settings, self._folder)
        self._seed = (
            settings.env_settings.seed if settings.env_settings.seed != -1 else secrets.randbelow(10000)
        )
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._collector = Collector(self._create_brain, self._events.put)
        self._stop_requested = False
        self._has_written = False

    def request_stop(self) -> None:
        self._stop_requested = True

    def run(self) -> None:
        try:
            with contextlib.ExitStack() as cleanup:
                self._run(cleanup)
        except GameError as error:
            raise TrainerError(str(error)) from error
        except OSError as error:
            where = error.filename or self._folder.path
            raise TrainerError(
                f"Cannot write {where}: {error.strerror}. Check --run-id, --results-dir and the free disk space."
            ) from error

    def _run(self, cleanup: contextlib.ExitStack) -> None:
        self._started_at = time.monotonic()
        log_folder = self._folder.logs
        if not self._is_training:
            log_folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        games = create_games(self._settings, self._seed, log_folder)
        # Found out now, and not at the first save.
        log_folder.mkdir(parents=True, exist_ok=True)

        self._reporter = Reporter(self._settings, self._folder if self._is_training else None)
        cleanup.callback(self._reporter.close)
        self._learner = LearnerLink(self._folder, self._events.put)
        cleanup.callback(self._learner.close)
        self._events.put(Notice(f"Run {self._folder.path}, seed {self._seed}."))
        running: list[Game] = []
        try:
            for index, game in enumerate(games):
                game.start(self._collector.responder_for(index, f"Game {index}: " if len(games) > 1 else ""))
                running.append(game)
                cleanup.callback(game.close)
            self._supervise(running)
        finally:
            for game in running:
                game.ask_to_quit()
            self._collector.close()
            self._finish()

    def _supervise(self, games: list[Game]) -> None:
        awaited = self._start.unfinished_behaviors() if self._is_training else set()
        said_waiting = False
        while True:
            self._report()
            if self._stop_requested:
                self._events.put(Notice("Stopping."))
                return
            if self._learner.failure:
                raise self._learner.failure
            games = [game for game in games if game.is_running()]
            if not games:
                self._events.put(Notice("The game has stopped."))
                return
            brains = self._collector.brains
            if brains and all(brain.is_finished for brain in brains.values()):
                missing = ", ".join(f"'{name}'" for name in sorted(awaited - set(brains)))
                if not missing:
                    return
                if not said_waiting:
                    said_waiting = True
                    self._events.put(Notice(f"Playing on until {missing} appears. Ctrl+C stops."))
            time.sleep(_SECONDS_BETWEEN_CHECKS)

    def _create_brain(self, name: str, spec: BehaviorSpec) -> Brain:
        settings = self._settings.of_behavior(name)
        support.check_behavior(name, spec, settings)
        if self._settings.behaviors and name not in self._settings.behaviors:
            configured = ", ".join(f"'{other}'" for other in self._settings.behaviors)
            self._events.put(
                Notice(
                    f"'{name}' gets the default settings: the config only names {configured}.",
                    is_warning=True,
                )
            )
        source = self._start.source_of(name)
        name_hash = zlib.crc32(name.encode())
        start, graph = self._learner.add(name, spec, settings, self._seed + name_hash, *source)
        last_step = (
            settings.max_steps + (0 if self._is_training else start.step) if self._has_step_limit else None
        )
        if self._is_training and start.step < settings.max_steps:
            self._claim_folder()

        self._events.put(BehaviorAppeared(name, _describe(spec), start, last_step))
        if source.path:
            how = (
                f"resumes at step {start.step} from"
                if source.resume and self._is_training
                else "uses the networks of"
            )
            self._events.put(Notice(f"{name} {how} {source.path}."))
        elif self._settings.checkpoint_settings.resume:
            saved = ", ".join(f"'{other}'" for other in self._folder.saved_behaviors())
            self._events.put(
                Notice(f"'{name}' starts untrained: this run only has {saved}.", is_warning=True)
            )
        if last_step is not None and start.step >= last_step:
            self._events.put(
                Notice(f"{name} has reached max_steps ({last_step}). To go on, raise it with --max-steps.")
            )

        random = np.random.default_rng([self._seed, name_hash, start.step])
        return Brain(
            name=name,
            spec=spec,
            settings=settings,
            policy=Policy(spec, graph, random, settings.network_settings.deterministic),
            learner=self._learner if self._is_training else None,
            start=start,
            last_step=last_step,
            emit=self._events.put,
        )

    def _claim_folder(self) -> None:
        """Put off until a behavior can really train, so that a run that fails to start alters nothing."""
        if self._has_written:
            return
        self._has_written = True
        if self._start.replaces_results:
            self._folder.delete_results()
        saved = self._settings.model_copy(deep=True)
        # These say what to do once, and would surprise whoever reuses the file.
        saved.checkpoint_settings.force = saved.checkpoint_settings.resume = False
        write_atomically(self._folder.configuration, saved.to_yaml().encode())

    def _finish(self) -> None:
        """Saves before it reports, since a closed console or a full disk can make reporting fail."""
        brains = [brain for brain in self._collector.brains.values() if brain.step > brain.start.step]
        saved, failures = [], []
        for brain in brains:
            try:
                if self._is_training:
                    self._learner.save_and_wait(brain.name, brain.progress, brain.recent_reward)
                    saved.append(brain)
            except TrainerError as error:
                failures.append(error)
            self._events.put(SummaryDue(brain.name, brain.progress, is_last=True))
        for brain in saved:
            self._events.put(
                Notice(f"Saved {brain.name} at step {brain.step}. Model: {self._folder.model(brain.name)}")
            )
        self._report()
        if saved:
            write_json(self._folder.timers, time_report(self._collector, time.monotonic() - self._started_at))
        if failure := next(iter(failures), self._learner.failure):
            raise failure

    def _report(self) -> None:
        for _ in range(self._events.qsize()):
            self._reporter.handle(self._events.get())
        self._reporter.refresh(self._collector.brains.values())


def _describe(spec: BehaviorSpec) -> str:
    actions = spec.action_spec
    parts = [f"{sum(sensor.shape[0] for sensor in spec.observation_specs)} observations"]
    if actions.continuous_size:
        parts.append(f"{actions.continuous_size} continuous actions")
    if actions.discrete_branches:
        parts.append(f"discrete branches of {', '.join(map(str, actions.discrete_branches))}")
    return ", ".join(parts)
