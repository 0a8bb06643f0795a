"""Reads a game's socket, and stays awake for a game that answers at once.

A thread that has slept is slow to wake, and then finds the processor's caches cold.
"""

import os
import selectors
import socket
import sys
import time
from collections.abc import Generator

_QUICK_SECONDS = 0.0005


def arrivals(stream: socket.socket, most_bytes: int) -> Generator[bytes, None, None]:
    """Until the game hangs up. After a long wait the next is slept through, so slow games cost no CPU."""
    with selectors.DefaultSelector() as selector:
        selector.register(stream, selectors.EVENT_READ)
        was_quick = False
        while True:
            deadline = time.perf_counter() + _QUICK_SECONDS
            while was_quick and not selector.select(0) and time.perf_counter() < deadline:
                _give_way()
            if not (incoming := stream.recv(most_bytes)):
                return
            was_quick = time.perf_counter() < deadline
            yield incoming


def _give_way() -> None:
    """To the game or the learner, if either wants this core."""
    if sys.platform == "win32":
        time.sleep(0)
    else:
        os.sched_yield()
