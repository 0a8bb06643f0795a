"""Runs a sweep's trials, several at a time, here or on Ray."""

import contextlib
import threading
import time
from collections.abc import Callable

from communicator.errors import GameError
from trainer import metrics
from trainer.config.sweep import Sweep
from trainer.cores import usable_cores
from trainer.errors import TrainerError
from trainer.events import Emit, Notice
from trainer.games.choosing import create_games
from trainer.interrupts import SECONDS_OF_IMPATIENCE
from trainer.spread import cluster
from trainer.spread.links import ChildLink, Link, Lost, have_done
from trainer.spread.luggage import Luggage
from trainer.spread.parcel import Piece
from trainer.spread.station import Arrived
from trainer.sweep.ledger import Ledger, Trial
from trainer.sweep.loan import Returned, lent
from trainer.sweep.outcome import result_of, shown, write_outcome
from trainer.sweep.search import Search
from trainer.sweep.trial import STAGES, Attempt, Scoring, Stages, Unscorable

_MAX_LOSSES = 3  # of one trial's process or node
_FAILURES_TO_GIVE_UP = 3  # if none has been scored
_SECONDS_BETWEEN_CHECKS = 0.1


class SweepRunner:
    def __init__(self, sweep: Sweep, parallel: int | None, emit: Emit) -> None:
        base = sweep.settings_with({})
        if "run_id" not in base.checkpoint_settings.model_fields_set:
            base.checkpoint_settings.run_id = "sweep"
        self._sweep, self._base, self._parallel, self._emit = sweep, base, parallel, emit
        self._ledger = Ledger(sweep, base)
        self._lock = threading.Lock()  # for the ledger and the search
        self._is_stopping, self._failure = False, list[Exception]()
        self._has_begun: dict[Link, bool] = {}  # for each open link: whether it has anything to save
        self._interrupted_at: list[float] = []
        blocks = filter(None, [base.default_settings, *base.behaviors.values()])
        metric = sweep.settings.metric or (metrics.ELO.tag if any(one.self_play for one in blocks) else None)
        self._scoring = Scoring(metric, sweep.settings.behavior, sweep.settings.episodes)
        has_lessons = any(one.criteria for one in (base.environment_parameters or {}).values())
        # The reward falls with each harder lesson, so a good trial would look bad.
        self._prunes = sweep.settings.prune and bool(metric or not has_lessons)

    def request_stop(self) -> None:
        self._interrupted_at.append(time.monotonic())
        self._is_stopping = True

    def run(self, resume: bool) -> str:
        """Returns the ranking."""
        env, sweep, ledger = self._base.env_settings, self._sweep, self._ledger
        if env.is_launched_by_hand:
            raise TrainerError("A sweep launches its game many times. Build it, and name it with --env.")
        create_games(self._base, 0, ledger.path, is_training=True)  # for its checks
        with contextlib.ExitStack() as cleanup:
            count = self._find_room(cleanup)
            cleanup.enter_context(ledger.opened(resume))
            self._search = Search(sweep.ranges, sweep.settings.goal, env.drawn_seed(), ledger.trials)
            self._unfinished = [trial for trial in ledger.trials if trial.state in ("running", "failed")]
            self._announce(count)
            threads = [threading.Thread(target=self._work, daemon=True) for _ in range(count)]
            for thread in threads:
                thread.start()
            self._wait_for(threads)
            if self._failure:
                raise self._failure[0]
            ending = "\nStopped. The same command with --resume goes on." * self._is_stopping
            return write_outcome(sweep, ledger) + ending

    def _wait_for(self, threads: list[threading.Thread]) -> None:
        has_told = False
        while any(thread.is_alive() for thread in threads):
            if self._is_stopping and not has_told:
                has_told = True
                way_out = f"After {SECONDS_OF_IMPATIENCE:g} seconds, Ctrl+C again does not wait."
                self._emit(Notice(f"Stopping, once the running trials are saved. {way_out}"))
            times = self._interrupted_at
            gives_up = bool(times) and times[-1] - times[0] > SECONDS_OF_IMPATIENCE
            for link, has_begun in self._has_begun.copy().items():
                if gives_up or (self._is_stopping and not has_begun):
                    link.close()
            time.sleep(_SECONDS_BETWEEN_CHECKS)

    def _find_room(self, cleanup: contextlib.ExitStack) -> int:
        """Returns how many trials run at once. Each has a core for its learner, and one for each game."""
        env, cpus = self._base.env_settings, [usable_cores()]
        if env.screen_file and (env.ray or (self._parallel or 1) > 1):
            raise TrainerError(
                "A screen game has this one screen and keyboard. Leave out --ray and --parallel."
            )
        self._open_link: Callable[[], Link]
        if env.ray:
            nodes = cleanup.enter_context(cluster.connected(env.ray))
            cpus = nodes.node_cpus() or [env.num_envs + 1]
        each = min(env.num_envs + 1, max(cpus))
        count = 1 if env.screen_file else self._parallel or sum(one // each for one in cpus)
        count = min(count, self._sweep.settings.trials)
        self._cores = each if env.ray else max(1, cpus[0] // count)
        self._open_link = (lambda: nodes.open_link(each)) if env.ray else ChildLink
        return count

    def _announce(self, count: int) -> None:
        settings, done = self._sweep.settings, len(self._ledger.trials) - len(self._unfinished)
        score = self._scoring.metric or f"mean reward of {settings.episodes} new episodes"
        text = (
            f"Sweep {self._ledger.path}: {settings.trials} trials, {done} of them done, {count} at a time. "
            f"Each trains with seed {', '.join(map(str, settings.seeds))}, and its score is the {score}."
        )
        self._emit(Notice(text))

    def _work(self) -> None:
        try:
            while trial := self._next_trial():
                self._carry_out(trial)
        except Exception as error:  # raised again by the main thread
            self._failure.append(error)
            self._is_stopping = True

    def _next_trial(self) -> Trial | None:
        with self._lock:
            trials = self._ledger.trials
            if self._is_stopping or not (self._unfinished or len(trials) < self._sweep.settings.trials):
                return None
            if self._unfinished:
                self._search.reopen(trial := self._unfinished.pop(0))
                trial.state, trial.error = "running", None
            else:
                trials.append(trial := self._search.draw(len(trials)))
            self._ledger.save()
        values = ", ".join(f"{key} {shown(value)}" for key, value in trial.values.items())
        self._emit(Notice(f"Trial {trial.number} begins: {values or 'the config as it is written'}."))
        return trial

    def _carry_out(self, trial: Trial) -> None:
        seeds, error = self._sweep.settings.seeds, None
        patience = min(_FAILURES_TO_GIVE_UP, self._sweep.settings.trials)
        try:
            for seed in seeds[len(trial.scores) :]:
                if (score := self._train(trial, seed)) is None:
                    break
                with self._lock:
                    trial.scores.append(score)
                    self._ledger.save()
        except (TrainerError, GameError) as failure:
            error = str(failure)
            if isinstance(failure, Unscorable) and not trial.values:  # so no drawn value is to blame
                patience = 1
        with self._lock:
            if error or len(trial.scores) == len(seeds):
                trial.state, trial.error = "failed" if error else "complete", error
            if trial.state == "running":
                return
            self._search.close(trial)
            self._ledger.save()
            states = [one.state for one in self._ledger.trials if one.state != "running"]
        self._emit(Notice(f"Trial {trial.number}: {result_of(trial)}. {error or ''}".strip(), bool(error)))
        if set(states) == {"failed"} and len(states) >= patience:
            raise TrainerError(
                f"Every trial so far has failed. Put that right, and use --resume. The last: {error}"
            )

    def _train(self, trial: Trial, seed: int) -> float | None:
        for _ in range(_MAX_LOSSES):
            with contextlib.closing(self._open_link()) as link:
                self._has_begun[link] = False
                try:
                    score = self._attempt(trial, seed, link)
                    return None if trial.state == "pruned" else score
                except Lost as loss:
                    if self._is_stopping or trial.state == "pruned":
                        return None
                    self._emit(Notice(f"Trial {trial.number} was cut short: {loss}.", is_warning=True))
                finally:
                    del self._has_begun[link]
        raise TrainerError(f"It was cut short {_MAX_LOSSES} times. If memory ran out, lower --parallel.")

    def _attempt(self, trial: Trial, seed: int, link: Link) -> float | None:
        settings = self._sweep.settings_with(trial.values)
        env, flags = settings.env_settings, settings.checkpoint_settings
        luggage = Luggage.of_run(settings) if env.ray else None
        env.seed, env.ray, env.base_port = seed, None, None
        flags.results_dir, flags.run_id = (
            str(flags.path_of("").absolute()),
            self._ledger.run_id_of(trial, seed),
        )
        with lent(flags.run_path) as loan:

            def answer_to(question: Arrived | Piece | Stages | Returned) -> bool:
                if isinstance(question, Stages):
                    self._has_begun[link] = True
                    self._follow(trial, question)
                elif not isinstance(question, Arrived):
                    loan.take_back(question)
                return self._is_stopping or trial.state == "pruned"

            attempt = Attempt(settings.model_dump(mode="json"), self._scoring, self._cores, loan.parcel)
            return have_done(attempt, link, answer_to, self._emit, luggage, loan.parcel)

    def _follow(self, trial: Trial, stages: Stages) -> None:
        with self._lock:
            for stage in () if trial.scores else sorted(stages.means.keys() - trial.stages.keys()):
                trial.stages[stage] = stages.means[stage]
                if self._search.is_hopeless(trial, stage) and self._prunes and stage < STAGES:
                    trial.state = "pruned"
                self._ledger.save()
