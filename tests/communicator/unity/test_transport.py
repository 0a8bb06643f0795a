"""Our gRPC server against Google's client."""

import contextlib
import random
import socket

import grpc
import pytest

from communicator import limits
from communicator.unity import transport


@pytest.fixture
def port():
    listener = socket.create_server(("127.0.0.1", 0))
    server = transport.UnaryServer(
        [listener], "/test/Reverse", lambda request, _: request[::-1], lambda _: None, lambda _: None
    )
    with contextlib.closing(server):
        yield listener.getsockname()[1]


def channel_to(port, *options):
    options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1), *options]
    return grpc.insecure_channel(f"127.0.0.1:{port}", options)


@pytest.mark.parametrize(
    "options",
    [[], [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024)]],
    ids=["default", "small window"],
)
def test_messages_of_any_size_pass_both_ways(port, options):
    with channel_to(port, *options) as channel:
        for size in (0, 1, 16379, 16384, 65535, 65536, 9_000_000, 3):
            message = random.Random(size).randbytes(size)
            assert channel.unary_unary("/test/Reverse")(message, timeout=30) == message[::-1]


def test_more_data_than_the_largest_window_passes(port, monkeypatch):
    monkeypatch.setattr(transport, "_WINDOW", 300_000)
    with channel_to(port) as channel:
        assert all(
            len(channel.unary_unary("/test/Reverse")(bytes(140_000), timeout=30)) == 140_000
            for _ in range(20)
        )


def test_calls_may_overlap(port):
    with channel_to(port) as channel:
        calls = [
            channel.unary_unary("/test/Reverse").future(bytes([n]) * 100_000, timeout=30) for n in range(20)
        ]
        assert [set(call.result()) for call in calls] == [{n} for n in range(20)]


@pytest.mark.parametrize(
    ("path", "size", "status"),
    [
        ("/test/Other", 1, grpc.StatusCode.UNIMPLEMENTED),
        ("/test/Reverse", 200_000, grpc.StatusCode.RESOURCE_EXHAUSTED),
    ],
)
def test_a_refused_call_leaves_the_connection_usable(port, monkeypatch, path, size, status):
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 1000)
    with channel_to(port) as channel:
        with pytest.raises(grpc.RpcError) as refusal:
            channel.unary_unary(path)(bytes(size), timeout=30)
        assert refusal.value.code() == status
        assert channel.unary_unary("/test/Reverse")(b"ab", timeout=30) == b"ba"


def test_a_browser_is_hung_up_on_and_the_server_goes_on(port):
    with socket.create_connection(("127.0.0.1", port), timeout=30) as browser:
        browser.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert b"HTTP" not in browser.makefile("rb").read()
    with channel_to(port) as channel:
        assert channel.unary_unary("/test/Reverse")(b"ab", timeout=30) == b"ba"
