"""A game process that the trainer launches, watches and restarts."""

import contextlib
import subprocess
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Protocol

from communicator.errors import GameError
from communicator.game import Responder
from communicator.processes import Child
from communicator.restarts import RestartLimits, Restarts

_SECONDS_TO_QUIT = 5.0
_LONGEST_GAP_IN_WATCH = 1.0
_LOG_TAIL_BYTES = 2000


class Link(Protocol):
    """Talks to one launch of the game, on a thread of its own."""

    failure: Exception | None  # which ends the run
    refusal: str | None  # why this launch was sent away
    is_stopping: bool
    exchange_count: int
    seconds_played: float
    silent_since: float | None  # None while the game waits for us

    @property
    def is_connected(self) -> bool: ...

    @property
    def game_has_quit(self) -> bool: ...

    def close(self) -> None: ...


class LaunchedGame(ABC):
    advice_on_silence: str

    def __init__(self, log_path: Path, timeout_seconds: float, restart_limits: RestartLimits) -> None:
        self._log_path, self._timeout_seconds = log_path, timeout_seconds
        self._restarts = Restarts(restart_limits)
        self._restarts_after_quitting = restart_limits.after_quitting
        self._restart_at: float | None = None
        self._checked_at = self._watched_since = 0.0

    @abstractmethod
    def launch(self, responder: Responder) -> tuple[Link, Child]: ...

    def after_process(self, exit_code: int | None) -> None:  # noqa: B027
        """For whatever a process that has ended may have left undone."""

    def start(self, responder: Responder) -> None:
        self._responder = responder
        self._log_path.parent.mkdir(parents=True, exist_ok=True)
        self._link, self._process = self.launch(responder)

    def is_running(self) -> bool:
        link, now = self._link, time.monotonic()
        if link.failure:
            raise link.failure
        if self._restart_at is not None:
            if now >= self._restart_at:
                self._restart_at = None
                self._keep_log()
                self.start(self._responder)
            return True
        if now - self._checked_at > _LONGEST_GAP_IN_WATCH:  # the trainer was suspended, or the machine slept
            self._watched_since = now
        self._checked_at = now
        silence = now - max(link.silent_since or now, self._watched_since)
        exit_code, timeout = self._process.poll(), self._timeout_seconds
        if refusal := link.refusal:
            self._recover("was disconnected", refusal)
        elif link.game_has_quit or (exit_code == 0 and link.exchange_count):
            if not self._restarts_after_quitting or self._restarts.exceeded_flag(now):
                return False
            if exit_code is not None or silence > _SECONDS_TO_QUIT:
                self._recover("quit", "To end the run when it does, use --max-lifetime-restarts 0.")
        elif exit_code is not None:
            self._recover(f"exited with code {exit_code}", "Its log may say why.")
        elif silence > timeout:
            advice = f"{self.advice_on_silence} If it is only slow, raise --timeout-wait."
            self._recover(f"sent nothing for {timeout:g} seconds", advice)
        return True

    def ask_to_quit(self) -> None:
        self._link.is_stopping = True
        # A game that has not connected cannot be told to quit.
        self._deadline = time.monotonic() + (_SECONDS_TO_QUIT if self._link.is_connected else 0)

    def close(self) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(max(0.0, self._deadline - time.monotonic()))
        self._end_process()

    def _end_process(self) -> None:
        self._process.kill_family()
        self.after_process(self._process.poll())
        self._link.close()

    def _recover(self, symptom: str, advice: str) -> None:
        self._end_process()
        link, now = self._link, time.monotonic()
        if obstacle := self._restarts.obstacle(now, link.exchange_count, link.seconds_played):
            raise GameError(f"The game {symptom} {obstacle}. {advice}{self._log_tail()}")
        self._responder.notify(f"The game {symptom}. Restarting it. {advice}{self._log_tail()}", True)
        self._restart_at = now + self._restarts.pause_seconds

    def _keep_log(self) -> None:
        """The next launch would overwrite the cause."""
        path = self._log_path
        with contextlib.suppress(OSError):
            path.replace(path.with_stem(f"{path.stem}-prev"))

    def _log_tail(self) -> str:
        path = self._log_path
        lines = []
        with contextlib.suppress(OSError), path.open("rb") as log:
            log.seek(max(0, path.stat().st_size - _LOG_TAIL_BYTES))
            lines = log.read().decode(errors="replace").strip().splitlines()[-12:]
        return "\n  ".join([f"\nThe end of {path}:", *lines]) if lines else ""
