"""One episode's frames, from when they are acted on until nothing can change what they were worth."""

from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any

from communicator.game import DECISION, DROPPED, Array, Verdict


@dataclass
class Entry:
    stack: Array  # as the agent saw it
    reward: float
    kind: int = DECISION
    by_detector: Any = field(default_factory=Counter)

    @property
    def verdict(self) -> Verdict:
        return Verdict(self.kind, self.reward + self.by_detector.total())


class Ledger:
    """Frames are numbered from 0. The last good one is held back, since it may turn out to be the end."""

    def __init__(self) -> None:
        self.count = 0
        self._held: deque[Entry] = deque()

    def add(self, stack: Array, reward: float) -> int:
        self._held.append(Entry(stack, reward))
        self.count += 1
        return self.count - 1

    def credit(self, number: int, rewards: Counter[str]) -> None:
        self._held[number - self._first].by_detector.update(rewards)

    def release(self, last_good: int) -> list[Entry]:
        return [self._held.popleft() for _ in range(last_good - self._first)]

    def close(self, last: int, kind: int) -> list[Entry]:
        """What came after the `last` frame belongs to no episode."""
        for number, entry in enumerate(self._held, self._first):
            entry.kind = DECISION if number < last else kind if number == last else DROPPED
        return self.release(self.count)

    @property
    def _first(self) -> int:
        return self.count - len(self._held)
