"""Turns Ctrl+C and its relatives into an orderly stop."""

import contextlib
import signal
from collections.abc import Callable, Iterator

# Each system has only some of these.
_SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGBREAK", "SIGHUP")


@contextlib.contextmanager
def stop_on_interrupt(request_stop: Callable[[], None]) -> Iterator[None]:
    """No KeyboardInterrupt is raised inside, so a second Ctrl+C cannot cut a save short."""
    numbers = [getattr(signal, name) for name in _SIGNAL_NAMES if hasattr(signal, name)]
    # Under nohup, a closed terminal is meant to change nothing.
    numbers = [n for n in numbers if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    previous = {number: signal.signal(number, lambda *_: request_stop()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
