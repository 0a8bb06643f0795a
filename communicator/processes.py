"""Starts child processes, and sees to it that neither they nor theirs outlive this one."""

import atexit
import contextlib
import functools
import os
import secrets
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import IO, Any, BinaryIO

import psutil

from communicator import guardian

# Keeps the terminal's Ctrl+C and its closing from a child, so that the trainer can stop it in order.
_DETACHED: dict[str, Any]
if sys.platform == "win32":
    _DETACHED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    _DETACHED = {"start_new_session": True}
# It begins with the mark that this process has, so that whoever ends this one finds its children too.
_OWN_MARK = os.environ.get(guardian.MARK_VARIABLE, "") + secrets.token_hex(8)


@functools.cache
def _guardian_input() -> IO[bytes]:
    process = subprocess.Popen(
        [sys.executable, "-P", guardian.__file__, _OWN_MARK],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        **_DETACHED,
    )

    @atexit.register
    def relieve() -> None:
        guardian.kill_all((), _OWN_MARK)
        with process:
            process.kill()

    assert process.stdin
    return process.stdin


class Child(subprocess.Popen[bytes]):
    def __init__(
        self, arguments: Sequence[str], defaults: Mapping[str, str] | None = None, **streams: Any
    ) -> None:
        """`defaults` are environment variables that the user's own override."""
        pipe = _guardian_input()
        self._mark = f"{_OWN_MARK}-{secrets.token_hex(8)}"
        environment = {**(defaults or {}), **os.environ, guardian.MARK_VARIABLE: self._mark}
        super().__init__(arguments, env=environment, **_DETACHED, **streams)
        self._handles = []
        with contextlib.suppress(psutil.Error, OSError):  # either may have ended already
            self._handles.append(psutil.Process(self.pid))
            pipe.write(b"%d\n" % self.pid)

    def kill_family(self) -> None:
        """A build may be a script that starts the real game."""
        guardian.kill_all(self._handles, self._mark)
        with contextlib.suppress(subprocess.TimeoutExpired):  # as when it is stuck in a driver
            self.wait(5)


def take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """In a child that talks to the trainer through its standard input and output. It returns them."""
    # Service managers signal every process. This one must last until the trainer has saved.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)  # its own children would inherit SIG_IGN
    # Anything that a library prints must stay out of the pipe.
    output = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # On Windows, loading a library can hang while another thread waits on the standard input.
    source = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    return source, output
