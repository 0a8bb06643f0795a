import contextlib
import socket

import numpy as np
import psutil
import pytest

from communicator import limits
from communicator.errors import GameError
from communicator.unity.agents import Behavior, Records, vector_sensor
from communicator.unity.client import Client, TrainerLeft
from communicator.unity.conversation import STOP_REPLY, Setup
from communicator.unity.server import Server
from tests.support import captures
from tests.support.command import raw_exchange
from tests.support.recorder import Recorder

REQUESTS = captures.frames("continuous")[0]


@pytest.fixture
def recorder():
    return Recorder()


@pytest.fixture
def server(recorder):
    with contextlib.closing(Server(Setup(), recorder, None, [0])) as server:
        yield server


def has_ipv6():
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


def one_decision(size=1):
    return [
        Records(
            Behavior("A", [vector_sensor(size)], 1),
            np.array([0]),
            np.array([0]),
            [np.ones((1, size))],
            np.zeros(1),
        )
    ]


def test_listens_on_both_loopbacks_and_nowhere_else(server):
    listening = [c.laddr for c in psutil.Process().net_connections() if c.status == psutil.CONN_LISTEN]
    addresses = {
        address.ip.removeprefix("::ffff:") for address in listening if address.port == server.ports[0]
    }
    assert addresses == ({"127.0.0.1", "::1"} if has_ipv6() else {"127.0.0.1"})


@pytest.mark.skipif(not has_ipv6(), reason="this machine has no IPv6 loopback")
def test_a_game_can_dial_ipv6(server):
    assert Client(server.ports[0], "[::1]").exchange(one_decision())[0].continuous.shape == (1, 1)


def test_a_second_trainer_cannot_share_the_port(server):
    with pytest.raises(GameError, match=f"Port {server.ports[0]} is in use"):
        Server(Setup(), Recorder(), None, server.ports)


def test_a_message_over_4_mib_is_received(server, recorder):
    Client(server.ports[0]).exchange(one_decision(size=1_500_000))
    assert recorder.steps[0].observations[0].sum() == 1_500_000


def test_a_game_that_quits_is_answered(server):
    Client(server.ports[0]).quit()
    assert server.game_has_quit


def test_a_stopping_server_tells_the_game_to_quit(server):
    client = Client(server.ports[0])
    server.is_stopping = True
    with pytest.raises(TrainerLeft):
        client.exchange(one_decision())


def test_a_stranger_does_not_disturb_the_game(server, recorder):
    client = Client(server.ports[0])
    with raw_exchange(server.ports[0]) as stranger:
        assert stranger(b"\xff\xff") == stranger(b"") == STOP_REPLY
    assert client.exchange(one_decision()) and server.failure is None
    assert len(recorder.steps) == 1


def test_a_new_handshake_replaces_a_game_that_left_without_a_word(server, recorder):
    for _ in range(2):
        with raw_exchange(server.ports[0]) as exchange:
            assert STOP_REPLY not in [exchange(request) for request in REQUESTS[:3]]
    assert (recorder.forget_count, len(recorder.steps)) == (2, 2)


def test_a_game_that_dials_again_goes_on_where_it_was(server, recorder):
    for requests in (REQUESTS[:3], REQUESTS[3:5]):
        with raw_exchange(server.ports[0]) as exchange:
            assert STOP_REPLY not in [exchange(request) for request in requests]
    assert (recorder.forget_count, len(recorder.steps)) == (1, 3)


def test_a_game_that_was_replaced_is_told_to_quit(server):
    with raw_exchange(server.ports[0]) as first, raw_exchange(server.ports[0]) as second:
        for exchange in (first, second):
            exchange(REQUESTS[0])
        assert first(REQUESTS[1]) == STOP_REPLY != second(REQUESTS[1])


def test_a_malformed_message_costs_that_connection_only(server, recorder):
    with raw_exchange(server.ports[0]) as exchange:
        replies = [exchange(request) for request in (*REQUESTS[:3], REQUESTS[3][:-1], REQUESTS[3])]
    assert replies[3:] == [STOP_REPLY] * 2 and "cannot be read" in server.refusal
    assert Client(server.ports[0]).exchange(one_decision())
    assert server.failure is server.refusal is None


def test_a_handshake_in_another_protocol_does_not_replace_the_game(server):
    client = Client(server.ports[0])
    with raw_exchange(server.ports[0]) as stranger:
        assert stranger(REQUESTS[0].replace(b"1.5.0", b"9.5.0")) == STOP_REPLY
    assert client.exchange(one_decision()) and server.refusal is None


def test_an_oversized_message_is_explained(server, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 1000)
    with pytest.raises(TrainerLeft):
        Client(server.ports[0]).exchange(one_decision(size=300))
    assert "over 1,000 bytes" in server.refusal


def test_a_taken_first_port_is_refused_even_if_the_others_are_free(server):
    with pytest.raises(GameError, match="in use"):
        Server(Setup(), Recorder(), None, [server.ports[0], 0])
