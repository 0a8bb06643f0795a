"""The server that one game dials, and what it knows of that game's state."""

import threading
import time
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from communicator.game import GameError, Responder
from communicator.unity import schema
from communicator.unity.conversation import STOP_REPLY, Conversation, Setup, is_handshake, parse_request
from communicator.unity.ports import listen_on_all, usable_addresses
from communicator.unity.transport import Connection, UnaryServer


class Server:
    """Answers one game at a time. The responder runs on the thread that read the request."""

    def __init__(self, setup: Setup, responder: Responder, host: str | None, ports: Sequence[int]) -> None:
        """Listens on those of `ports` that are free. Port 0 stands for any."""
        self.failure: Exception | None = None
        self.is_stopping = False
        self.sent_stop = False
        self.game_has_hung_up = False
        self.silent_since: float | None = time.monotonic()  # None while the game waits for us
        self._conversation: Conversation | None = None
        self._conversation_of: WeakKeyDictionary[Connection, Conversation] = WeakKeyDictionary()
        self._setup = setup
        self._responder = responder
        self._lock = threading.Lock()

        addresses = usable_addresses(host)
        listeners = [listener for port in ports for listener in listen_on_all(addresses, port)]
        if not listeners:
            raise GameError(
                f"Port {ports[0]} is in use, probably by another training run. "
                "Stop that run, or choose another port with --base-port."
            )
        self.ports = list(dict.fromkeys(listener.getsockname()[1] for listener in listeners))
        self._server = UnaryServer(listeners, schema.METHOD_PATH, self._exchange, self._on_hang_up)

    @property
    def is_connected(self) -> bool:
        return self._conversation is not None

    @property
    def game_has_quit(self) -> bool:
        return self._conversation is not None and self._conversation.has_quit

    def close(self) -> None:
        self.is_stopping = True
        self._server.close()

    def _exchange(self, request: bytes, connection: Connection) -> bytes:
        with self._lock:
            self.silent_since = None
            try:
                if not self.is_stopping:
                    return self._reply(request, connection)
            except Exception as error:  # raised again by whoever supervises the game
                self.failure, self.is_stopping = error, True
            finally:
                self.silent_since = time.monotonic()
            self.sent_stop = True
            return STOP_REPLY

    def _reply(self, request: bytes, connection: Connection) -> bytes:
        conversation = self._conversation_of.get(connection)
        try:
            message = parse_request(request)
        except GameError:
            if conversation and conversation is self._conversation:
                raise
            return STOP_REPLY
        if is_handshake(message):
            # An Editor that crashed says no goodbye, so the next Play simply takes its place.
            self._responder.forget_agents()
            conversation = Conversation(self._setup, self._responder)
            self._conversation = self._conversation_of[connection] = conversation
        elif conversation is None and self._conversation and message.header.status:
            # gRPC clients dial again after a long pause, or when they run out of stream ids.
            conversation = self._conversation_of[connection] = self._conversation
        if conversation is None or conversation is not self._conversation:
            return STOP_REPLY
        self.game_has_hung_up = False
        return conversation.reply_to(message)

    def _on_hang_up(self, connection: Connection) -> None:
        if self._conversation and self._conversation_of.get(connection) is self._conversation:
            self.game_has_hung_up = True
