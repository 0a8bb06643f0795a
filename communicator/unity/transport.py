"""Serves one unary gRPC method over the h2 library, with one thread for each connection.

grpcio's server passes each call through several threads. Reading, answering and writing on one makes a
12-agent scene about a fifth faster, and the game waits for every call.
"""

import contextlib
import socket
import struct
import threading
from collections.abc import Callable, Sequence

import h2.config
import h2.connection
import h2.events
import h2.exceptions
from h2.settings import SettingCodes

from communicator import limits
from communicator.unity.arrivals import arrivals
from communicator.unity.headers import RepeatDecoder

_PREFIX = struct.Struct(">?I")  # whether the message is compressed, and its length
_WINDOW = 2**31 - 1  # the largest there is, so that a game never waits for permission to send
_READ_BYTES = 2**16
_RESPONSE_HEADERS = [(b":status", b"200"), (b"content-type", b"application/grpc")]
_OK, _RESOURCE_EXHAUSTED, _UNIMPLEMENTED, _INTERNAL = b"0", b"8", b"12", b"13"
_SECONDS_TO_HANG_UP = 0.5

# Takes the request and the connection that it came on, and returns the reply.
Handler = Callable[[bytes, "Connection"], bytes]
Observer = Callable[["Connection"], None]


class Connection:
    def __init__(self, stream: socket.socket, path: bytes, handler: Handler, on_oversize: Observer) -> None:
        self._socket = stream
        self._path = path
        self._handler = handler
        self._on_oversize = on_oversize
        self._requests: dict[int, bytearray] = {}  # by stream id, until they are whole
        self._replies: dict[int, memoryview] = {}  # what flow control has held back
        # The headers that we send are constants, and of those received only the path matters.
        config = h2.config.H2Configuration(
            client_side=False,
            validate_inbound_headers=False,
            validate_outbound_headers=False,
            normalize_inbound_headers=False,
            normalize_outbound_headers=False,
        )
        self._http = h2.connection.H2Connection(config)
        self._http.decoder = RepeatDecoder()

    def serve(self) -> None:
        """Until either side hangs up. Whatever is not HTTP/2 costs this connection only."""
        http = self._http
        with self._socket, contextlib.suppress(OSError, h2.exceptions.H2Error):
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            http.initiate_connection()
            http.update_settings(
                {SettingCodes.INITIAL_WINDOW_SIZE: _WINDOW, SettingCodes.MAX_FRAME_SIZE: _READ_BYTES}
            )
            self._flush()
            with contextlib.closing(arrivals(self._socket, _READ_BYTES)) as reads:
                for incoming in reads:
                    for event in http.receive_data(incoming):
                        self._handle(event)
                    for stream_id in list(self._replies):
                        self._send_reply(stream_id)
                    self._flush()

    def hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def _flush(self) -> None:
        if (window := self._http.inbound_flow_control_window) < _WINDOW // 2:
            self._http.increment_flow_control_window(_WINDOW - window)
        if outgoing := self._http.data_to_send():
            self._socket.sendall(outgoing)

    def _handle(self, event: h2.events.Event) -> None:
        match event:
            case h2.events.RequestReceived(stream_id=stream_id):
                self._http.send_headers(stream_id, _RESPONSE_HEADERS)
                self._requests[stream_id] = bytearray()
                if (b":path", self._path) not in event.headers:
                    self._end(stream_id, _UNIMPLEMENTED)
            case h2.events.DataReceived(stream_id=stream_id) if stream_id in self._requests:
                request = self._requests[stream_id]
                request += event.data
                announced = _PREFIX.unpack_from(request)[1] if len(request) >= _PREFIX.size else 0
                held = sum(map(len, self._requests.values())) - _PREFIX.size
                if max(announced, held) > limits.MESSAGE_BYTES:
                    self._on_oversize(self)
                    self._end(stream_id, _RESOURCE_EXHAUSTED)
            case h2.events.StreamEnded(stream_id=stream_id) if stream_id in self._requests:
                request = self._requests.pop(stream_id)
                message = bytes(memoryview(request)[_PREFIX.size :])
                if request.startswith(_PREFIX.pack(False, len(message))):
                    reply = self._handler(message, self)
                    self._replies[stream_id] = memoryview(_PREFIX.pack(False, len(reply)) + reply)
                else:
                    self._end(stream_id, _INTERNAL)
            case h2.events.StreamReset(stream_id=stream_id):
                self._requests.pop(stream_id, None)
                self._replies.pop(stream_id, None)

    def _send_reply(self, stream_id: int) -> None:
        rest = self._replies[stream_id]
        while rest:
            size = min(self._http.local_flow_control_window(stream_id), self._http.max_outbound_frame_size)
            if size <= 0:
                self._replies[stream_id] = rest
                return
            self._http.send_data(stream_id, bytes(rest[:size]))
            rest = rest[size:]
        self._end(stream_id, _OK)

    def _end(self, stream_id: int, status: bytes) -> None:
        self._requests.pop(stream_id, None)
        self._replies.pop(stream_id, None)
        self._http.send_headers(stream_id, [(b"grpc-status", status)], end_stream=True)


class UnaryServer:
    def __init__(
        self,
        listeners: Sequence[socket.socket],
        path: str,
        handler: Handler,
        on_hang_up: Observer,
        on_oversize: Observer,
    ) -> None:
        self._listeners = listeners
        self._path = path.encode()
        self._handler = handler
        self._on_oversize = on_oversize
        self._on_hang_up = on_hang_up
        self._threads: dict[Connection, threading.Thread] = {}
        for listener in listeners:
            threading.Thread(target=self._accept, args=[listener], name="listener", daemon=True).start()

    def close(self) -> None:
        for listener in self._listeners:
            with contextlib.suppress(OSError):  # Linux needs this to wake accept(); others refuse it
                listener.shutdown(socket.SHUT_RDWR)
            listener.close()
        for connection, thread in self._threads.copy().items():
            # A game that was told to stop hangs up by itself, once it has read that.
            thread.join(_SECONDS_TO_HANG_UP)
            connection.hang_up()

    def _accept(self, listener: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while True:
                try:
                    stream, _ = listener.accept()
                except ConnectionError:  # the caller gave up before it was accepted
                    continue
                connection = Connection(stream, self._path, self._handler, self._on_oversize)
                threading.Thread(target=self._serve, args=[connection], name="game", daemon=True).start()

    def _serve(self, connection: Connection) -> None:
        self._threads[connection] = threading.current_thread()
        connection.serve()
        del self._threads[connection]
        self._on_hang_up(connection)
