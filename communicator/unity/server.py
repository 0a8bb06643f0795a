"""The gRPC server that one game dials."""

import socket
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc

from communicator.game import GameError, Responder
from communicator.unity import schema
from communicator.unity.conversation import STOP_REPLY, Conversation, Setup, is_handshake, parse_request

MAX_MESSAGE_BYTES = 2**30
_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.so_reuseport", 0),  # or a second trainer would share the port, and get half of the games
    ("grpc.enable_channelz", 0),
)


def _can_bind(host: str, port: int) -> int | None:
    """The port that a listener on this address would get, if it can have one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return probe.getsockname()[1]
    except OSError:
        return None


def _addresses(host: str | None) -> list[str]:
    # Unity dials "localhost", which may resolve to either. Some machines have IPv6 switched off.
    candidates = ["127.0.0.1", "::1"] if host in (None, "localhost") else [str(host).strip("[]")]
    usable = [address for address in candidates if _can_bind(address, 0)]
    if not usable:
        raise GameError(f"Cannot listen on {candidates[0]}. Give --host an address of this machine.")
    return usable


class Server:
    """Answers one game at a time. The responder runs inside the handler, with no further thread hand-off."""

    def __init__(self, setup: Setup, responder: Responder, host: str | None, ports: Sequence[int]) -> None:
        """Listens on those of `ports` that are free. Port 0 stands for any."""
        self.failure: Exception | None = None
        self.is_stopping = False
        self.sent_stop = False
        self.silent_since: float | None = time.monotonic()  # None while the game waits for us
        self._conversation: Conversation | None = None
        self._peer = ""
        self._setup = setup
        self._responder = responder

        handler = grpc.unary_unary_rpc_method_handler(self._exchange)
        service = grpc.method_handlers_generic_handler(schema.SERVICE, {schema.METHOD: handler})
        self._server = grpc.server(ThreadPoolExecutor(1), handlers=[service], options=_OPTIONS)
        addresses = _addresses(host)
        self.ports = [bound for port in ports if (bound := self._listen(addresses, port))]
        if not self.ports:
            raise GameError(
                f"Port {ports[0]} is in use, probably by another training run. "
                "Stop that run, or choose another port with --base-port."
            )
        self._server.start()

    @property
    def is_connected(self) -> bool:
        return self._conversation is not None

    @property
    def game_has_quit(self) -> bool:
        return self._conversation is not None and self._conversation.has_quit

    def close(self) -> None:
        self._server.stop(grace=0.5).wait()

    def _listen(self, addresses: list[str], wanted_port: int) -> int | None:
        for _ in range(1 if wanted_port else 20):
            port = _can_bind(addresses[0], wanted_port)
            if port and all(_can_bind(address, port) for address in addresses[1:]):
                try:
                    for address in addresses:
                        self._server.add_insecure_port(
                            f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
                        )
                except RuntimeError:  # another program took the port after the probe
                    continue
                return port
        return None

    def _exchange(self, request: bytes, context: Any) -> bytes:
        self.silent_since = None
        try:
            if not self.is_stopping:
                return self._reply(request, context.peer())
        except Exception as error:  # gRPC would only log it; the run must end with it
            self.failure, self.is_stopping = error, True
        finally:
            self.silent_since = time.monotonic()
        self.sent_stop = True
        return STOP_REPLY

    def _reply(self, request: bytes, peer: str) -> bytes:
        try:
            message = parse_request(request)
        except GameError:
            if peer == self._peer:
                raise
            return STOP_REPLY
        if is_handshake(message):
            # An Editor that crashed says no goodbye, so the next Play simply takes its place.
            self._responder.forget_agents()
            self._conversation, self._peer = Conversation(self._setup, self._responder), peer
        if self._conversation is None or peer != self._peer:
            return STOP_REPLY
        return self._conversation.reply_to(message)
