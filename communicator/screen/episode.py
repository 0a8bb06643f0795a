"""Judges one episode's frames.

Quick detectors read each frame before it is acted on. Slow ones read on a thread, each time the newest frame.
Since they never run ahead of the quick ones, every detector reads the frame that ends an episode.
"""

import time
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple

from communicator.errors import GameError
from communicator.game import DONE, INTERRUPTED, Array
from communicator.screen.ledger import Entry, Ledger
from communicator.screen.plan import Plan
from communicator.screen.readers import Reader
from communicator.screen.referee import Referee, Ruling
from communicator.screen.window import Frame

_SECONDS_FOR_A_READING = 30.0


class End(NamedTuple):
    frame: int
    kind: int
    cause: str = ""  # of an interruption other than the time limit
    needs_reset: bool = True


def read_all(readers: Sequence[Reader], frame: Frame) -> dict[str, Any]:
    return {reader.name: reader.read(frame) for reader in readers}


class Episode:
    def __init__(self, plan: Plan, readers: Sequence[Reader], thread: Executor, first: Frame) -> None:
        """`opening` tells whether the `first` frame is fit to begin with. It is no frame of the episode."""
        self.end: End | None = None
        self._plan, self._thread = plan, thread
        self._quick = [reader for reader in readers if reader.is_quick]
        self._slow = [reader for reader in readers if not reader.is_quick]
        self._referee, self._ledger = Referee(plan.detectors), Ledger()
        self._unread: list[tuple[int, Frame]] = []
        self._stopped_at: dict[int, Ruling] = {}  # by the quick detectors, at this frame
        self._reading: tuple[int, float, Future[dict[str, Any]]] | None = None
        self._last_judged = self._last_changed = 0
        for reader in readers:
            reader.begin_episode()
        self.opening = self._referee.rule(read_all(readers, first))

    def see(self, frame: Frame, has_changed: bool, stack: Array) -> None:
        """`stack` is what the agent sees of it."""
        number = self._ledger.add(stack, self._plan.step_reward if self._ledger.count else 0.0)
        self._collect()
        if self.end:
            return
        ruling = self._referee.rule(read_all(self._quick, frame))
        self._ledger.credit(number, ruling.rewards)
        if has_changed:
            self._last_changed = number
        if not self._slow:
            self._conclude(number, ruling)
        elif ruling.is_done or ruling.menu:
            # The slow ones have a say in which it is. They keep the frame before, which may be the last.
            self._unread.append((number, frame))
            self._stopped_at[number], self.end = ruling, End(number, INTERRUPTED)
        else:
            self._unread = [(number, frame)]
        if not self.end:
            self.end = self._timeout(number)

    def _timeout(self, number: int) -> End | None:
        plan = self._plan
        if plan.stale_seconds and number - self._last_changed >= plan.stale_seconds * plan.rate:
            cause = f"the picture stood still for {plan.stale_seconds:g} s. If it may, raise stale_seconds"
            return End(self._last_changed, INTERRUPTED, cause)
        is_over = plan.time_limit and number >= max(round(plan.time_limit * plan.rate), 1)
        return End(number, INTERRUPTED) if is_over else None

    def interrupt(self, cause: str) -> None:
        self.end = self.end or End(self._ledger.count - 1, INTERRUPTED, cause, needs_reset=False)

    def start_reading(self) -> bool:
        """False if the slow detectors have nothing left to read."""
        self._collect()
        if self._unread and not self._reading:
            number, frame = self._unread.pop(0)
            self._reading = number, time.perf_counter(), self._thread.submit(read_all, self._slow, frame)
        return self._reading is not None

    def take_settled(self) -> list[Entry]:
        """Once it has ended and all is read, that is every frame."""
        if self.end and not (self._reading or self._unread):
            return self._ledger.close(self.end.frame, self.end.kind)
        may_be_stale_after = self._last_changed if self._plan.stale_seconds else self._last_judged
        return self._ledger.release(min(self._last_judged, may_be_stale_after))

    def _collect(self) -> None:
        if not self._reading:
            return
        number, started, future = self._reading
        if not future.done():
            if time.perf_counter() - started > _SECONDS_FOR_A_READING:
                names = ", ".join(reader.name for reader in self._slow)
                raise GameError(
                    f"A detector ({names}) has taken over {_SECONDS_FOR_A_READING:g} seconds for one frame. "
                    "Make it quicker."
                )
            return
        self._reading, ruling = None, self._referee.rule(future.result())
        self._ledger.credit(number, ruling.rewards)
        self._conclude(number, ruling.joined(self._stopped_at.get(number, ruling)))

    def _conclude(self, number: int, ruling: Ruling) -> None:
        """Once every detector has read this frame."""
        if ruling.menu:
            end = End(self._last_judged, INTERRUPTED, f"the menu '{ruling.menu}' appeared", needs_reset=False)
        else:
            self._last_judged, end = number, End(number, DONE)
        if ruling.menu or ruling.is_done:
            self._unread = []
            self.end = end if not self.end or end.frame <= self.end.frame else self.end
