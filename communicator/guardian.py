"""A small process that waits for the trainer to end, however that happens, and kills what it left.

A game that hangs, or has yet to connect, would not notice by itself. Its input has a line with each child's
process id. An environment variable also marks them, and so those of their own that have lost their parent.
"""

import contextlib
import signal
import sys
import time
from collections.abc import Iterable

import psutil

MARK_VARIABLE = "TRAINER_PARENT"
_SECONDS_TO_QUIT = 0.5


def kill_all(children: Iterable[psutil.Process], mark: str) -> None:
    """psutil leaves alone a process that only has a dead one's id."""
    doomed = []
    for child in children:
        with contextlib.suppress(psutil.Error):
            doomed += [child, *child.children(recursive=True)]
    # Older processes cannot be ours, and their memory is none of our business.
    oldest = psutil.Process().create_time() - 5
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.create_time() >= oldest and process.environ().get(MARK_VARIABLE, "").startswith(mark):
                doomed.append(process)
    for process in doomed:
        with contextlib.suppress(psutil.Error):
            process.kill()


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    children: list[psutil.Process] = []
    for line in sys.stdin.buffer:
        with contextlib.suppress(psutil.Error):
            children = [*filter(psutil.Process.is_running, children), psutil.Process(int(line))]
    # Twice, for any that was just being started.
    for _ in range(2):
        time.sleep(_SECONDS_TO_QUIT)
        kill_all(children, sys.argv[1])


if __name__ == "__main__":
    main()
