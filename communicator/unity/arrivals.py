"""Reads a game's socket, and stays awake for a lone game that answers at once.

A thread that has slept is slow to wake, and then finds the processor's caches cold.
"""

import contextlib
import os
import selectors
import socket
import sys
import time
from collections.abc import Generator

_QUICK_SECONDS = 0.0005
# Of the whole process, like the interpreter lock, which a polling thread would keep from other games.
_streams_being_read: set[socket.socket] = set()


def arrivals(stream: socket.socket, most_bytes: int) -> Generator[bytes, None, None]:
    """Until the game hangs up. After a long wait the next is slept through, so slow games cost no CPU."""
    with selectors.DefaultSelector() as selector, contextlib.ExitStack() as cleanup:
        selector.register(stream, selectors.EVENT_READ)
        _streams_being_read.add(stream)
        cleanup.callback(_streams_being_read.remove, stream)
        polls = False
        while True:
            deadline = time.perf_counter() + _QUICK_SECONDS
            while polls and not selector.select(0) and time.perf_counter() < deadline:
                _give_way()
            if not (incoming := stream.recv(most_bytes)):
                return
            polls = time.perf_counter() < deadline and len(_streams_being_read) == 1
            yield incoming


def _give_way() -> None:
    """To the game or the learner, if either wants this core."""
    if sys.platform == "win32":
        time.sleep(0)
    else:
        os.sched_yield()
