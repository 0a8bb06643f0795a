"""A game in the Unity Editor, which the user starts by pressing Play."""

import time

from communicator.game import Responder
from communicator.unity.conversation import Setup
from communicator.unity.server import Server

EDITOR_PORT = 5004
_SECONDS_TO_HEAR_STOP = 1.0


class EditorGame:
    """Never timed out: silence may be a pause or a breakpoint."""

    def __init__(self, setup: Setup, host: str | None = None, extra_port: int | None = None) -> None:
        self._setup = setup
        self._host = host
        self._was_lost = False
        # mlagents-learn ignores the base port here, so habits and saved configs still expect 5004.
        self._ports = [EDITOR_PORT] if extra_port in (None, EDITOR_PORT) else [extra_port or 0, EDITOR_PORT]

    def start(self, responder: Responder) -> None:
        self._responder = responder
        self._server = Server(self._setup, responder, self._host, self._ports)
        ports = " and ".join(f"port {port}" for port in self._server.ports)
        responder.notify(f"Listening on {ports}. Press Play in the Unity Editor to start.")

    def is_running(self) -> bool:
        server = self._server
        if server.failure:
            raise server.failure
        is_lost = server.game_has_hung_up and not server.game_has_quit
        if is_lost and not self._was_lost:
            self._responder.notify(
                "Lost the connection to the Editor. Press Play to go on, or Ctrl+C to save and stop."
            )
        self._was_lost = is_lost
        return not server.game_has_quit

    def ask_to_quit(self) -> None:
        self._server.is_stopping = True
        self._deadline = time.monotonic() + _SECONDS_TO_HEAR_STOP

    def close(self) -> None:
        server = self._server
        while server.is_connected and not (
            server.sent_stop or server.game_has_quit or server.game_has_hung_up
        ):
            if time.monotonic() > self._deadline:
                break
            time.sleep(0.01)
        server.close()
