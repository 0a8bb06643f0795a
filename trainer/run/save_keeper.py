"""Follows the run's saves from the main thread, and asks for those that the clock calls for."""

import math
import time
from pathlib import Path

from trainer.collect.director import Director
from trainer.events import Emit, Notice, Saved, SaveFailed, SnapshotTaken

_SECONDS_UNTIL_RETRY = 30.0


class SaveKeeper:
    def __init__(self, director: Director, seconds_between: float, emit: Emit) -> None:
        self.failure: str | None = None  # of the latest save
        self.models: dict[str, Path] = {}  # by behavior, from the latest save
        self._director = director
        self._seconds_between = seconds_between
        self._emit = emit
        self._numbered_steps: dict[str, int] = {}
        self._taken_at = time.monotonic()
        self._due_at = self._taken_at + seconds_between
        self._saved_response_count = 0

    def tick(self) -> None:
        director = self._director
        response_count = director.time_spent.response_count
        has_news = self.failure or response_count != self._saved_response_count
        if has_news and time.monotonic() >= self._due_at:
            self._due_at, self._saved_response_count = math.inf, response_count
            director.save_is_due = True
        director.save_if_idle()

    def handle(self, event: SnapshotTaken | Saved | SaveFailed) -> None:
        match event:
            case SnapshotTaken():
                self._taken_at, self._due_at = time.monotonic(), math.inf
            case Saved(numbered_steps, models):
                if self.failure:
                    self._emit(Notice("Saving works again."))
                self.failure, self.models = None, dict(models)
                self._numbered_steps |= numbered_steps
                self._due_at = self._taken_at + self._seconds_between
            case SaveFailed(cause):
                if not self.failure:
                    advice = "Free some disk space, or close the program that holds the file."
                    text = f"{cause} Earlier checkpoints are intact, and the trainer keeps trying. {advice}"
                    self._emit(Notice(text, is_warning=True))
                self.failure = cause
                self._due_at = time.monotonic() + min(self._seconds_between, _SECONDS_UNTIL_RETRY)

    def unsaved_behaviors(self) -> list[str]:
        """Those that have no numbered checkpoint of the step that they have come to."""
        return [
            name
            for name, brain in self._director.brains.items()
            if brain.step > self._numbered_steps.get(name, brain.start.step)
        ]
