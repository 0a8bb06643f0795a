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
        # mlagents-learn ignores the base port here, so habits and saved configs still expect 5004.
        self._ports = [EDITOR_PORT] if extra_port in (None, EDITOR_PORT) else [extra_port or 0, EDITOR_PORT]

    def start(self, responder: Responder) -> None:
        self._server = Server(self._setup, responder, self._host, self._ports)
        ports = " and ".join(f"port {port}" for port in self._server.ports)
        responder.notify(f"Listening on {ports}. Press Play in the Unity Editor to start.")

    def is_running(self) -> bool:
        if self._server.failure:
            raise self._server.failure
        return not self._server.game_has_quit

    def ask_to_quit(self) -> None:
        self._server.is_stopping = True
        self._deadline = time.monotonic() + _SECONDS_TO_HEAR_STOP

    def close(self) -> None:
        server = self._server
        while server.is_connected and not (server.sent_stop or server.game_has_quit):
            if time.monotonic() > self._deadline:
                break
            time.sleep(0.01)
        server.close()
