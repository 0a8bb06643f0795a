"""How a run ends: the last update, summaries and save, and what the user is told of them."""

import time
from collections.abc import Callable, Collection

from trainer.collect.brain import Brain
from trainer.collect.director import Director
from trainer.collect.judge import ELO
from trainer.config.settings import RunSettings
from trainer.errors import TrainerError
from trainer.events import Emit, Notice
from trainer.interrupts import SECONDS_OF_IMPATIENCE
from trainer.run.learner_link import LearnerLink
from trainer.run.save_keeper import SaveKeeper
from trainer.storage.best import read_best
from trainer.storage.folder import RunFolder

_SECONDS_BETWEEN_LAST_TRIES = 2.0


class Ending:
    def __init__(
        self,
        settings: RunSettings,
        director: Director,
        learner: LearnerLink,
        saves: SaveKeeper,
        report: Callable[[], None],
        emit: Emit,
    ) -> None:
        """`report` handles the events that have come."""
        self._settings, self._director, self._learner, self._saves = settings, director, learner, saves
        self._report, self._emit = report, emit
        self._began_at = time.monotonic()
        self._may_give_up = self._gives_up = False

    def interrupt(self) -> None:
        self._gives_up = self._may_give_up

    def settle(self) -> list[Brain]:
        """Waits for the games and the learner. Returns the brains that have stepped."""
        self._wait_until(self._director.collector.close)
        brains = [brain for brain in self._director.brains.values() if brain.step > brain.start.step]
        for brain in brains:
            brain.take_score(is_last=True)
        if brains:
            self._wait_until(self._learner.catch_up().done)
        for brain in brains:
            self._emit(brain.summary_due(brain.progress, is_last=True))
        return brains

    def save(self, brains: list[Brain], updated: Collection[str]) -> None:
        """What has been learned exists nowhere else, so a full disk is waited out."""
        while self._learner.is_alive and (unsaved := self._saves.unsaved_behaviors()):
            self._director.save(unsaved)
            self._wait_until(self._learner.catch_up().done)
            if not self._saves.failure:
                break
            retry_at = time.monotonic() + _SECONDS_BETWEEN_LAST_TRIES
            self._wait_until(lambda at=retry_at: time.monotonic() > at)  # type: ignore[misc]
        folder = RunFolder(self._settings.checkpoint_settings.run_path)
        for brain in brains if not self._saves.unsaved_behaviors() else ():
            if brain.name not in updated and not self._learner.failure:
                self._emit(self._learned_nothing(brain))
            self._emit(self._saved_notice(brain))
            if best := read_best(folder, brain.name):
                when = "at" if best.measure == ELO else f"over the {best.episodes} episodes before"
                text = f"Best model, with {best.measure} {best.value:.5g} {when} step {best.step}"
                self._emit(Notice(f"{text}: {folder.best_model(brain.name)}"))

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._report()
            if self._gives_up:
                raise TrainerError("Stopped without a last save. --resume goes on from the one before.")
            if not self._may_give_up and time.monotonic() - self._began_at > SECONDS_OF_IMPATIENCE:
                self._may_give_up = True
                self._emit(
                    Notice("Not saved yet. Ctrl+C now quits, and loses the steps since the last save.", True)
                )
            time.sleep(0.01)
        self._report()

    def _saved_notice(self, brain: Brain) -> Notice:
        text = f"Saved {brain.name} at step {brain.step}."
        if model := self._saves.models.get(brain.name):
            return Notice(f"{text} Model: {model}")
        return Notice(f"{text} Its model was not written: 'trainer export' does that.", True)

    def _learned_nothing(self, brain: Brain) -> Notice:
        settings = self._settings.of_behavior(brain.name)
        hyper = settings.hyperparameters
        setting = "buffer_init_steps" if settings.is_off_policy else "buffer_size"
        if hyper.batch_size > getattr(hyper, setting):
            setting = "batch_size"
        may_be_refilling = settings.is_off_policy and brain.start.step
        advice = "" if may_be_refilling else f", or lower {setting}"
        return Notice(
            f"'{brain.name}' learned nothing from these {brain.step - brain.start.step} steps, which were "
            f"too few for an update. Train for longer{advice}.",
            is_warning=True,
        )
