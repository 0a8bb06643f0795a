"""A game build that the trainer launches, watches and restarts."""

import contextlib
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from communicator.errors import GameError
from communicator.game import Responder
from communicator.processes import Child
from communicator.unity.conversation import Setup
from communicator.unity.restarts import RestartLimits, Restarts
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


class PlayerGame:
    def __init__(self, setup: Setup, launch: Launch, restart_limits: RestartLimits) -> None:
        self._setup = setup
        self._launch = launch
        self._restarts = Restarts(restart_limits)
        self._restarts_after_quitting = restart_limits.after_quitting
        self._restart_at: float | None = None
        self._checked_at = self._watched_since = 0.0

    def start(self, responder: Responder) -> None:
        self._responder = responder
        launch = self._launch
        # Unity dials only once, so the server must be up first.
        self._server = Server(self._setup, responder, launch.host, [launch.port])
        launch.log_path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._process = Child(
                launch.arguments(self._server.ports[0]),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        except OSError as error:
            self._server.close()
            hint = "" if sys.platform == "win32" else " and may be run (chmod +x)"
            raise GameError(
                f"Cannot start {launch.command[0]}: {error.strerror}. "
                f"Check that it is built for this system{hint}."
            ) from error

    def is_running(self) -> bool:
        server, now = self._server, time.monotonic()
        if server.failure:
            raise server.failure
        if self._restart_at is not None:
            if now >= self._restart_at:
                self._restart_at = None
                self._keep_log()
                self.start(self._responder)
            return True
        if now - self._checked_at > _LONGEST_GAP_IN_WATCH:  # the trainer was suspended, or the machine slept
            self._watched_since = now
        self._checked_at = now
        silence = now - max(server.silent_since or now, self._watched_since)
        exit_code, timeout = self._process.poll(), self._launch.timeout_seconds
        if refusal := server.refusal:
            self._recover("was disconnected", refusal)
        elif server.game_has_quit or (exit_code == 0 and server.exchange_count):
            if not self._restarts_after_quitting or self._restarts.exceeded_flag(now):
                return False
            if exit_code is not None or silence > _SECONDS_TO_QUIT:
                self._recover("quit", "To end the run when it does, use --max-lifetime-restarts 0.")
        elif exit_code is not None:
            self._recover(f"exited with code {exit_code}", "Its log may say why.")
        elif silence > timeout:
            self._recover(
                f"sent nothing for {timeout:g} seconds",
                "Check that its scene has an agent with Behavior Type 'Default' and a Decision Requester. "
                "If it is only slow, raise --timeout-wait.",
            )
        return True

    def ask_to_quit(self) -> None:
        self._server.is_stopping = True
        # A game that has not connected cannot be told to quit.
        self._deadline = time.monotonic() + (_SECONDS_TO_QUIT if self._server.is_connected else 0)

    def close(self) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(max(0.0, self._deadline - time.monotonic()))
        self._process.kill_family()
        self._server.close()

    def _recover(self, symptom: str, advice: str) -> None:
        self._process.kill_family()
        server, now = self._server, time.monotonic()
        server.close()
        if obstacle := self._restarts.obstacle(now, server.exchange_count, server.seconds_played):
            raise GameError(f"The game {symptom} {obstacle}. {advice}{self._log_tail()}")
        self._responder.notify(f"The game {symptom}. Restarting it. {advice}{self._log_tail()}", True)
        self._restart_at = now + self._restarts.pause_seconds

    def _keep_log(self) -> None:
        """The next launch would overwrite the cause."""
        path = self._launch.log_path
        with contextlib.suppress(OSError):
            path.replace(path.with_stem(f"{path.stem}-prev"))

    def _log_tail(self) -> str:
        path = self._launch.log_path
        lines = []
        with contextlib.suppress(OSError), path.open("rb") as log:
            log.seek(max(0, path.stat().st_size - _LOG_TAIL_BYTES))
            lines = log.read().decode(errors="replace").strip().splitlines()[-12:]
        return "\n  ".join([f"\nThe end of {path}:", *lines]) if lines else ""
