"""A game that the user starts: by pressing Play in the Unity Editor, or by launching a build by hand."""

import time
from collections.abc import Sequence

from communicator.game import Responder
from communicator.unity.conversation import Setup
from communicator.unity.server import Server

EDITOR_PORT = 5004
_SECONDS_TO_HEAR_STOP = 1.0


class EditorGame:
    """Never timed out: silence may be a pause or a breakpoint."""

    def __init__(self, setup: Setup, host: str | None, ports: Sequence[int], outlasts_stop: bool) -> None:
        self._setup = setup
        self._host = host
        self._ports = ports
        self._outlasts_stop = outlasts_stop
        self._reported_absence: str | None = None

    def start(self, responder: Responder) -> None:
        self._responder = responder
        self._server = server = Server(self._setup, responder, self._host, self._ports)
        if self._outlasts_stop:  # the run goes on, and these episodes never will
            server.on_quit = responder.forget_agents
        ports = " and ".join(f"port {port}" for port in server.ports)
        responder.notify(
            f"Listening on {ports}. Press Play in the Unity Editor, or launch a build with "
            f"--mlagents-port {server.ports[0]}."
        )

    def is_running(self) -> bool:
        server = self._server
        if server.failure:
            raise server.failure
        if server.game_has_quit and not self._outlasts_stop:
            return False
        absence = server.refusal
        if not absence and server.game_has_quit:
            absence = "The game has stopped."
        elif not absence and server.game_has_hung_up:
            absence = "Lost the connection to the game."
        if absence and absence != self._reported_absence:
            self._responder.notify(
                f"{absence} Press Play to go on, or Ctrl+C to save and stop.", not server.game_has_quit
            )
        self._reported_absence = absence
        return True

    def ask_to_quit(self) -> None:
        self._server.is_stopping = True
        self._deadline = time.monotonic() + _SECONDS_TO_HEAR_STOP

    def close(self) -> None:
        while self._server.is_playing and time.monotonic() < self._deadline:
            time.sleep(0.01)
        self._server.close()
