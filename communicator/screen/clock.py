"""A fixed rate that does not drift."""

import math
import time


class Clock:
    """Frames are due at whole periods from the first, so lateness does not add up."""

    def __init__(self, rate: float) -> None:
        self.period = 1 / rate
        self.due_at = self._owed_at = time.perf_counter()

    def advance(self, now: float) -> None:
        """Frames that are over half a period past are left out, and not made up for in a burst."""
        self._owed_at = self.due_at + self.period
        self.due_at += self.period * max(math.ceil((now - self.due_at) / self.period - 0.5), 1)

    @property
    def seconds_left(self) -> float:
        return max(self.due_at - time.perf_counter(), 0)

    @property
    def lateness(self) -> float:
        """Since the first frame that has had no action, so that leaving frames out hides nothing."""
        return time.perf_counter() - self._owed_at
