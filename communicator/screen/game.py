"""A screen game, played from a process of its own, which lets go of every key when the trainer is gone."""

import contextlib
import os
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import filelock
import platformdirs

from communicator.bridges.driver import Advance
from communicator.bridges.hosting import HostedGame
from communicator.errors import GameError
from communicator.game import Responder
from communicator.restarts import RestartLimits
from communicator.screen.desktops import open_desktop
from communicator.screen.hands import release
from communicator.screen.plan import Plan


class _Recipe(NamedTuple):
    plan: Plan
    picture_folder: Path
    is_played_by_hand: bool

    @contextlib.contextmanager
    def opened(self) -> Iterator[Advance]:
        from communicator.screen.world import ScreenWorld  # late, since the trainer needs no OpenCV

        world = ScreenWorld(*self)
        with world.opened():
            yield world.advance


class ScreenGame(HostedGame):
    advice_on_silence = "Check that its detectors' functions return."

    def __init__(
        self,
        plan: Plan,
        log_folder: Path,
        timeout_seconds: float,
        restart_limits: RestartLimits,
        is_played_by_hand: bool = False,
    ) -> None:
        recipe = _Recipe(plan, log_folder / "pictures", is_played_by_hand)
        super().__init__(recipe, log_folder / "Player-0.log", timeout_seconds, restart_limits)
        self._buttons = plan.all_inputs.buttons
        screen = urllib.parse.quote(os.environ.get("DISPLAY", ""), safe="")[:100]
        self._keyboard = filelock.FileLock(
            platformdirs.user_state_path("trainer", appauthor=False) / f"keyboard{screen}"
        )

    def start(self, responder: Responder) -> None:
        try:
            self._keyboard.acquire(blocking=False)
        except filelock.Timeout:
            raise GameError(
                "Another trainer is playing on this screen, and there is one keyboard. Stop it first."
            ) from None
        super().start(responder)

    def close(self) -> None:
        super().close()
        self._keyboard.release(force=True)

    def after_process(self, exit_code: int | None) -> None:
        """One that has crashed or was killed could not let go by itself."""
        if exit_code != 0:
            with contextlib.suppress(GameError):
                release(open_desktop(), self._buttons)
