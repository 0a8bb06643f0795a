"""A small process that waits for the trainer to end, however that happens, and kills what it left.

A game that hangs, or has yet to connect, would not notice by itself. Processes are known by an environment
variable, which their own children inherit, and which a recycled process id lacks.
"""

import contextlib
import signal
import sys
import time

MARK_VARIABLE = "TRAINER_PARENT"
_SECONDS_TO_QUIT = 0.5


def kill_marked(mark: str) -> None:
    import psutil  # late, so that the guardian stays small while it waits

    # Older processes cannot be ours, and their memory is none of our business.
    oldest = psutil.Process().create_time() - 5
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.create_time() >= oldest and process.environ().get(MARK_VARIABLE, "").startswith(mark):
                process.kill()


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    sys.stdin.buffer.read()
    # Twice, for any that was just being started.
    for _ in range(2):
        time.sleep(_SECONDS_TO_QUIT)
        kill_marked(sys.argv[1])


if __name__ == "__main__":
    main()
