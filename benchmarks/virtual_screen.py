"""A screen that nobody sees, so that a game and its keys stay off the real one. Linux only."""

import contextlib
import subprocess
from collections.abc import Iterator


@contextlib.contextmanager
def virtual_screen(width: int = 800, height: int = 600) -> Iterator[str]:
    """Gives the value for DISPLAY."""
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-nolisten",
        "tcp",
        "-noreset",
        "-screen",
        "0",
        f"{width}x{height}x24",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        assert server.stdout
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()
