"""The server that one game dials, and what it knows of that game's state."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from communicator import limits
from communicator.errors import MessageRefused, PortInUse
from communicator.game import Responder
from communicator.unity import schema
from communicator.unity.conversation import STOP_REPLY, Conversation, Setup, is_handshake, parse_request
from communicator.unity.ports import listen_on_all, usable_addresses
from communicator.unity.transport import Connection, UnaryServer


class Server:
    """Answers one game at a time. The responder runs on the thread that read the request."""

    def __init__(self, setup: Setup, responder: Responder, host: str | None, ports: Sequence[int]) -> None:
        """Listens on the first of `ports`, where 0 stands for any, and on the others if they are free."""
        self.failure: Exception | None = None
        self.is_stopping = False
        self.game_has_hung_up = False
        self.on_quit: Callable[[], None] = lambda: None  # on the game's thread
        self.refusal: str | None = None  # why the latest game was sent away
        self.exchange_count = 0  # after the handshake
        self.seconds_played = 0.0
        self.silent_since: float | None = time.monotonic()  # None while the game waits for us
        self._sent_stop = False
        self._conversation: Conversation | None = None
        self._conversation_of: WeakKeyDictionary[Connection, Conversation] = WeakKeyDictionary()
        self._setup = setup
        self._responder = responder
        self._lock = threading.Lock()

        addresses = usable_addresses(host)
        listeners = listen_on_all(addresses, ports[0])
        if not listeners:
            raise PortInUse(
                f"Port {ports[0]} is in use, probably by another training run. "
                "Stop that run, or choose another port with --base-port."
            )
        listeners += [listener for port in ports[1:] for listener in listen_on_all(addresses, port)]
        self.ports = list(dict.fromkeys(listener.getsockname()[1] for listener in listeners))
        self._server = UnaryServer(
            listeners, schema.METHOD_PATH, self._exchange, self._on_hang_up, self._on_oversize
        )

    @property
    def is_connected(self) -> bool:
        return self._conversation is not None

    @property
    def game_has_quit(self) -> bool:
        return self._conversation is not None and self._conversation.has_quit

    @property
    def is_playing(self) -> bool:
        has_left = self._sent_stop or self.refusal or self.game_has_quit or self.game_has_hung_up
        return self.is_connected and not has_left

    def close(self) -> None:
        self.is_stopping = True
        self._server.close()

    def _exchange(self, request: bytes, connection: Connection) -> bytes:
        with self._lock:
            if self.is_stopping:
                self._sent_stop = True
                return STOP_REPLY
            silent_since, self.silent_since = self.silent_since, None
            try:
                return self._reply(request, connection)
            except MessageRefused as error:
                if self._is_the_game(connection):
                    self.refusal = str(error)
            except Exception as error:  # raised again by whoever supervises the game
                self.failure, self.is_stopping, self._sent_stop = error, True, True
            finally:
                self.silent_since = time.monotonic() if self._is_the_game(connection) else silent_since
            return STOP_REPLY

    def _reply(self, request: bytes, connection: Connection) -> bytes:
        message = parse_request(request)
        if is_handshake(message):
            return self._greet(message, connection)
        if self._conversation and message.header.status:
            # gRPC clients dial again after a long pause, or when they run out of stream ids.
            self._conversation_of.setdefault(connection, self._conversation)
        if not (self._conversation and self._is_the_game(connection)) or self.refusal:
            return STOP_REPLY
        self.game_has_hung_up = False
        reply = self._conversation.reply_to(message)
        if self._conversation.has_quit:
            self.on_quit()
        if message.output.HasField("step"):
            if not self.exchange_count:
                self._began_playing_at = time.monotonic()
            self.exchange_count += 1
            self.seconds_played = time.monotonic() - self._began_playing_at
        return reply

    def _greet(self, message: Any, connection: Connection) -> bytes:
        """An Editor that crashed says no goodbye, so the next Play simply takes its place."""
        conversation = self._conversation_of[connection] = Conversation(self._setup, self._responder)
        if not self.is_playing:  # so that a refusal is reported
            self._conversation = conversation
        reply = conversation.reply_to(message)
        self._responder.forget_agents()
        self._conversation, self.refusal, self.game_has_hung_up = conversation, None, False
        return reply

    def _is_the_game(self, connection: Connection) -> bool:
        return self.is_connected and self._conversation_of.get(connection) is self._conversation

    def _on_hang_up(self, connection: Connection) -> None:
        if self._is_the_game(connection):
            self.game_has_hung_up = True

    def _on_oversize(self, connection: Connection) -> None:
        if self._is_the_game(connection):
            self.refusal = (
                f"The game sent a message of over {limits.MESSAGE_BYTES:,} bytes, which is the limit. "
                "Use fewer agents, or compress their cameras as PNG."
            )
