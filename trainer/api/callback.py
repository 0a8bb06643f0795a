"""`trainer.Callback`, and what calls it."""

import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from communicator.game import Parameter
from trainer import events
from trainer.api.policy import Policy
from trainer.errors import TrainerError
from trainer.run.listener import Controls
from trainer.storage.folder import RunFolder
from trainer.text import quoted
from trainer.tools.players import UnityModel

_FLOAT32_MAX = 3.4e38


class Callback:
    """Override the `on_` methods. They run on the thread that called `learn`, while the games play on.

    If one raises, the run is saved and stops, and `learn` raises the same.
    """

    _dispatcher: "Dispatcher"

    def on_start(self) -> None:
        """Before any game starts, so parameters that are set here hold from the first episode."""

    def on_episode(self, behavior: str, episode: events.Episode) -> None:
        """For each completed episode."""

    def on_update(self, behavior: str, figures: Mapping[str, float]) -> None:
        """After each update, with its losses and the like, by TensorBoard tag."""

    def on_summary(self, behavior: str, figures: Mapping[str, float]) -> None:
        """Every summary_freq steps, with all that is charted."""

    def on_checkpoint(self, behavior: str, path: Path) -> None:
        """Once a numbered checkpoint is on disk. Its model is beside it, ending in .onnx."""

    def on_end(self) -> None:
        """After the last save."""

    @property
    def steps(self) -> Mapping[str, int]:
        """Each behavior's step, as of the event being handled."""
        return self._dispatcher.steps

    def log(self, tag: str, value: float, behavior: str | None = None, step: int | None = None) -> None:
        """Charts a value, by default for the current event's behavior and step."""
        for name in [self._dispatcher.known(behavior)] if behavior else self._dispatcher.concerned():
            at = self.steps[name] if step is None else int(step)
            self._dispatcher.controls.emit(events.Logged(name, at, {str(tag): float(value)}))

    def set_parameter(self, name: str, value: float) -> None:
        """Sets an environment parameter in every game, in place of the config's, until this run stops."""
        if not (name.isascii() and math.fabs(value) < _FLOAT32_MAX):
            raise TrainerError(f"Cannot set '{name}' to {value}. Give an ASCII name and a finite number.")
        self._dispatcher.controls.director.set_parameter(name, Parameter("constant", (float(value),)))

    def stop(self) -> None:
        """Saves and ends the run."""
        self._dispatcher.controls.stop()

    def policy(self, behavior: str) -> Policy:
        """A frozen copy of the latest policy, normalizers included."""
        controls = self._dispatcher.controls
        controls.wait_for(exported := controls.model_of(self._dispatcher.known(behavior)))
        if not (model := exported.result()):
            raise TrainerError(f"'{behavior}' cannot be exported. The warning above says why.")
        return Policy(UnityModel(model, f"The policy of '{behavior}'"))


class Dispatcher:
    def __init__(self, callbacks: Sequence[Callback]) -> None:
        if strangers := [one for one in callbacks if not isinstance(one, Callback)]:
            raise TrainerError(f"{strangers[0]!r} is no callback. Give an instance of a trainer.Callback.")
        self.failure: BaseException | None = None
        self.is_over = False
        self.steps: dict[str, int] = {}
        self._callbacks = callbacks
        self._heard: deque[events.Event] = deque()
        self._is_acting = False
        self._behavior: str | None = None

    def known(self, behavior: str) -> str:
        if behavior not in self.steps:
            raise TrainerError(f"There is no behavior '{behavior}'. So far there is {quoted(self.steps)}.")
        return behavior

    def concerned(self) -> list[str]:
        return [self._behavior] if self._behavior else list(self.steps)

    def begin(self, controls: Controls) -> None:
        self.controls = controls
        for callback in self._callbacks:
            callback._dispatcher = self
            callback.on_start()

    def hear(self, event: events.Event) -> None:
        if self._callbacks:
            self._heard.append(event)

    def act(self) -> None:
        while self._heard and not self._is_acting:
            for method, behavior, argument in self._calls(self._heard.popleft()):
                self._behavior = behavior
                self._call(method, behavior, argument)

    def end(self) -> None:
        self._behavior = None
        self.steps = {name: brain.step for name, brain in self.controls.director.brains.items()}
        self._call("on_end")

    def _calls(self, event: events.Event) -> Iterator[tuple[str, str, Any]]:
        match event:
            case events.BehaviorAppeared(name, _, progress):
                self.steps[name] = progress.step
            case events.EpisodesCompleted(name, progress, episodes):
                self.steps[name] = progress.step
                yield from (("on_episode", name, episode) for episode in episodes)
            case events.Updated(name, figures, step) if figures:
                self.steps[name] = step
                yield "on_update", name, figures
            case events.Summarized(name, step, summary):
                self.steps[name] = step
                yield "on_summary", name, summary
            case events.Saved(numbered_steps):
                folder = RunFolder(self.controls.settings.checkpoint_settings.run_path)
                for name, step in numbered_steps.items():
                    self.steps[name] = step
                    yield "on_checkpoint", name, folder.numbered(name, step, ".pt")

    def _call(self, method: str, *arguments: Any) -> None:
        self._is_acting = True
        try:
            for callback in () if self.failure else self._callbacks:
                getattr(callback, method)(*arguments)
        except BaseException as error:  # even sys.exit() must not cost the last save
            self.failure = error
            self.controls.stop()
        finally:
            self._is_acting = False
