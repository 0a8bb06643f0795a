"""Turns Ctrl+C, its relatives and a closing console into an orderly stop."""

import contextlib
import ctypes
import signal
import sys
import threading
from collections.abc import Callable, Iterator

SECONDS_OF_IMPATIENCE = 4.0  # an interrupt this soon after the first is no decision to lose the last save
# Each system has only some of these.
_SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGBREAK", "SIGHUP")
_CLOSE_LOGOFF_SHUTDOWN = (2, 5, 6)  # Windows' console events


@contextlib.contextmanager
def stop_on_interrupt(request_stop: Callable[[], None]) -> Iterator[None]:
    """No KeyboardInterrupt is raised inside, so a second Ctrl+C cannot cut a save short."""
    numbers = [getattr(signal, name) for name in _SIGNAL_NAMES if hasattr(signal, name)]
    if threading.current_thread() is not threading.main_thread():  # which alone gets signals
        numbers = []
    # Under nohup, a closed terminal is meant to change nothing.
    numbers = [n for n in numbers if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    previous = {number: signal.signal(number, lambda *_: request_stop()) for number in numbers}
    try:
        with _delaying_console_close(request_stop):
            yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)  # None: not set from Python


@contextlib.contextmanager
def _delaying_console_close(request_stop: Callable[[], None]) -> Iterator[None]:
    """Windows ends the process when its handler returns, or after five seconds, so the handler waits."""
    has_stopped = threading.Event()

    def on_event(event: int) -> bool:
        if event in _CLOSE_LOGOFF_SHUTDOWN:
            request_stop()
            has_stopped.wait()
        return event in _CLOSE_LOGOFF_SHUTDOWN

    with contextlib.ExitStack() as cleanup:
        if sys.platform == "win32":
            handler = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)(on_event)
            ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, True)
            cleanup.callback(ctypes.windll.kernel32.SetConsoleCtrlHandler, handler, False)
        cleanup.callback(has_stopped.set)
        yield
