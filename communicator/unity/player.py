"""A Unity build, and how it is launched."""

import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from communicator.errors import GameError
from communicator.game import Responder
from communicator.launched import LaunchedGame
from communicator.processes import Child
from communicator.restarts import RestartLimits
from communicator.unity.conversation import Setup
from communicator.unity.server import Server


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


class PlayerGame(LaunchedGame):
    advice_on_silence = (
        "Check that its scene has an agent with Behavior Type 'Default' and a Decision Requester."
    )

    def __init__(self, setup: Setup, launch: Launch, restart_limits: RestartLimits) -> None:
        super().__init__(launch.log_path, launch.timeout_seconds, restart_limits)
        self._setup = setup
        self._launch = launch

    def launch(self, responder: Responder) -> tuple[Server, Child]:
        launch = self._launch
        # Unity dials only once, so the server must be up first.
        server = Server(self._setup, responder, launch.host, [launch.port])
        try:
            return server, Child(
                launch.arguments(server.ports[0]),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        except OSError as error:
            server.close()
            hint = "" if sys.platform == "win32" else " and may be run (chmod +x)"
            raise GameError(
                f"Cannot start {launch.command[0]}: {error.strerror}. "
                f"Check that it is built for this system{hint}."
            ) from error
