"""`trainer.learn`."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trainer.api import arguments
from trainer.api.callback import Callback, Dispatcher
from trainer.config.loading import load_settings
from trainer.games.choosing import Extras
from trainer.insight.console import Console
from trainer.run.loop import RunLoop
from trainer.storage.folder import RunFolder
from trainer.unity.side_channel.side_channel import SideChannel


@dataclass(frozen=True)
class Run:
    """A run's folder. `load` and `evaluate` take it, as does anything that takes a path."""

    path: Path

    @property
    def models(self) -> dict[str, Path]:
        """Each behavior's .onnx file."""
        folder = RunFolder(self.path)
        return {behavior: folder.model(behavior) for behavior in folder.saved_behaviors()}

    def __fspath__(self) -> str:
        return str(self.path)


def learn(
    game: object = None,
    config: arguments.Config = None,
    *,
    run_id: str | None = None,
    callbacks: Callback | Sequence[Callback] = (),
    side_channels: Sequence[SideChannel] = (),
    quiet: bool = False,
    **settings: Any,
) -> Run:
    """Trains as trainer-learn does, and returns once the run is saved.

    `game` is anything that --env takes; a function that makes an environment; or an environment, or a list
    of them. With none it is the config's, or the Unity Editor. With no `config`, settings are automatic.
    Other keywords are what --set takes, such as max_steps=100_000, seed=1, num_areas=8 or resume=True.
    """
    overrides = arguments.overrides_of(game, settings | ({} if run_id is None else {"run_id": run_id}))
    run_settings = load_settings(arguments.config_of(config), overrides)
    dispatcher = Dispatcher(list(callbacks) if isinstance(callbacks, Iterable) else [callbacks])
    extras = Extras(arguments.passed_object(game), side_channels)
    with contextlib.closing(Console(only_warnings=quiet)) as console, arguments.one_kind_of_error():
        loop = RunLoop(run_settings, console, "max_steps" in settings, extras, dispatcher)
        with arguments.interrupting_afterwards(loop.request_stop):
            try:
                loop.run()
            finally:
                dispatcher.is_over = True
    if dispatcher.failure:
        raise dispatcher.failure
    return Run(run_settings.checkpoint_settings.run_path.absolute())
