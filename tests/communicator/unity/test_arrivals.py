import socket
import threading

import pytest

from communicator.unity import arrivals


@pytest.mark.parametrize(
    ("quick_seconds", "others", "stays_awake"), [(60, 0, True), (0, 0, False), (60, 1, False)]
)
def test_only_a_lone_quick_game_is_awaited_awake(monkeypatch, quick_seconds, others, stays_awake):
    turns = []
    monkeypatch.setattr(arrivals, "_streams_being_read", set(range(others)))
    monkeypatch.setattr(arrivals, "_QUICK_SECONDS", quick_seconds)
    monkeypatch.setattr(arrivals, "_give_way", lambda: turns.append(1))
    ours, games = socket.socketpair()
    with ours, games:
        games.sendall(b"first")
        threading.Timer(0.3, lambda: (games.sendall(b"later"), games.close())).start()
        assert list(arrivals.arrivals(ours, 5)) == [b"first", b"later"]
    assert bool(turns) == stays_awake and len(arrivals._streams_being_read) == others


def test_a_quick_game_that_pauses_is_slept_through(monkeypatch):
    monkeypatch.setattr(arrivals, "_QUICK_SECONDS", 0.05)
    ours, games = socket.socketpair()
    with ours, games:
        games.sendall(b"first")
        incoming = arrivals.arrivals(ours, 5)
        assert next(incoming) == b"first"
        ours.settimeout(0.01)  # which only a thread that has gone to sleep can run into
        with pytest.raises(TimeoutError):
            next(incoming)
