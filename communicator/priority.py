"""Lets the thread that answers a game go first."""

import contextlib
import gc
import sys
from collections.abc import Iterator

import psutil

# Each call that lets go of the interpreter may wait this long to get it back. The default is 5 ms.
_SWITCH_SECONDS = 0.0002


@contextlib.contextmanager
def prompt_answers() -> Iterator[None]:
    before = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()  # a collection that looks at every module's objects takes longer than a frame
    try:
        yield
    finally:
        gc.unfreeze()
        sys.setswitchinterval(before)


def lower_priority(pid: int) -> None:
    with contextlib.suppress(psutil.Error):
        psutil.Process(pid).nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if sys.platform == "win32" else 15)
