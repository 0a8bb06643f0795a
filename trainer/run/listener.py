"""How a program follows and steers a run."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple, Protocol

from trainer.collect.curriculum import Curriculum
from trainer.collect.director import Director
from trainer.config.settings import RunSettings
from trainer.events import Emit, Event
from trainer.games.choosing import Extras


class Controls(NamedTuple):
    settings: RunSettings
    extras: Extras
    director: Director
    curriculum: Curriculum
    model_of: Callable[[str], Future[bytes | None]]
    wait_for: Callable[[Future[Any]], None]  # on the run's thread, which goes on reporting meanwhile
    emit: Emit
    stop: Callable[[], None]
    is_interrupted: Callable[[], bool]


class Listener(Protocol):
    """Called on the thread that supervises the run. Only `begin` may raise."""

    def begin(self, controls: Controls) -> None:
        """Before any game starts."""

    def hear(self, event: Event) -> None: ...

    def act(self) -> None:
        """After some events have been heard. It may be called again from within `wait_for`."""

    def end(self) -> None:
        """After the last save."""
