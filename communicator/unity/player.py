"""A game build that the trainer launches, watches and restarts."""

import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from communicator.game import GameError, Responder
from communicator.processes import OWN_PROCESS_GROUP
from communicator.unity.conversation import Setup
from communicator.unity.server import Server

_SECONDS_TO_QUIT = 5.0
_LONGEST_GAP_IN_WATCH = 1.0
_LOG_TAIL_BYTES = 2000


@dataclass(frozen=True)
class Launch:
    command: Sequence[str]
    log_path: Path
    extra_arguments: Sequence[str] = ()
    graphics: bool = True
    host: str | None = None
    port: int = 0  # any free one
    timeout_seconds: float = 60

    def arguments(self, port: int) -> list[str]:
        names_own_log = any(argument.lower() == "-logfile" for argument in self.extra_arguments)
        return [
            *self.command,
            *(() if self.graphics else ("-nographics", "-batchmode")),
            *("--mlagents-port", str(port)),
            *(() if names_own_log else ("-logFile", str(self.log_path.absolute()))),
            *self.extra_arguments,
        ]


@dataclass(frozen=True)
class RestartLimits:
    """How often one game may be restarted. -1 is no limit."""

    lifetime: int = 10
    per_period: int = 1
    period_seconds: float = 60

    def exceeded_flag(self, restart_times: Sequence[float], now: float) -> str | None:
        if 0 <= self.lifetime <= len(restart_times):
            return "--max-lifetime-restarts"
        if 0 <= self.per_period <= sum(now - then < self.period_seconds for then in restart_times):
            return "--restarts-rate-limit-n"
        return None


class PlayerGame:
    def __init__(self, setup: Setup, launch: Launch, restart_limits: RestartLimits) -> None:
        self._setup = setup
        self._launch = launch
        self._restart_limits = restart_limits
        self._restart_times: list[float] = []
        self._checked_at = self._watched_since = 0.0

    def start(self, responder: Responder) -> None:
        self._responder = responder
        launch = self._launch
        # Unity dials only once, so the server must be up first.
        self._server = Server(self._setup, responder, launch.host, [launch.port])
        launch.log_path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._process = subprocess.Popen(
                launch.arguments(self._server.ports[0]),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                **OWN_PROCESS_GROUP,
            )
        except OSError as error:
            self._server.close()
            hint = "" if sys.platform == "win32" else " and may be run (chmod +x)"
            raise GameError(
                f"Cannot start {launch.command[0]}: {error.strerror}. "
                f"Check that it is built for this system{hint}."
            ) from error

    def is_running(self) -> bool:
        server = self._server
        if server.failure:
            raise server.failure
        exit_code = self._process.poll()
        if server.game_has_quit or (exit_code == 0 and server.is_connected):
            return False
        now = time.monotonic()
        if now - self._checked_at > _LONGEST_GAP_IN_WATCH:  # the trainer was suspended, or the machine slept
            self._watched_since = now
        self._checked_at = now
        silent_since, timeout = server.silent_since, self._launch.timeout_seconds
        if exit_code is not None:
            self._recover(f"exited with code {exit_code}", "Its log may say why.")
        elif silent_since is not None and now - max(silent_since, self._watched_since) > timeout:
            self._recover(
                f"sent nothing for {timeout:g} seconds",
                "Check that its first scene has an agent with Behavior Type 'Default' and a Decision "
                "Requester. If it is only slow, raise --timeout-wait.",
            )
        return True

    def ask_to_quit(self) -> None:
        self._server.is_stopping = True
        # A game that has not connected cannot be told to quit.
        self._deadline = time.monotonic() + (_SECONDS_TO_QUIT if self._server.is_connected else 0)

    def close(self) -> None:
        try:
            self._process.wait(max(0.0, self._deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            self._kill()
        self._server.close()

    def _kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _recover(self, symptom: str, advice: str) -> None:
        self._kill()
        if not self._server.is_connected:
            raise GameError(f"The game {symptom} before it connected. {advice}{self._log_tail()}")
        now = time.monotonic()
        if flag := self._restart_limits.exceeded_flag(self._restart_times, now):
            raise GameError(
                f"The game {symptom}, and {flag} allows no more restarts. {advice}{self._log_tail()}"
            )
        self._responder.notify(f"The game {symptom}. Restarting it.{self._log_tail()}")
        self._restart_times.append(now)
        self._server.close()
        self.start(self._responder)

    def _log_tail(self) -> str:
        path = self._launch.log_path
        if not path.is_file() or not path.stat().st_size:
            return ""
        with path.open("rb") as log:
            log.seek(max(0, path.stat().st_size - _LOG_TAIL_BYTES))
            lines = log.read().decode(errors="replace").strip().splitlines()[-12:]
        return "\n  ".join([f"\nThe end of {path}:", *lines])
