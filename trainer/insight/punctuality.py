"""How promptly a real-time run has answered its games, from start to end."""

from collections.abc import Sequence

from communicator import timing
from communicator.game import Stat


class Punctuality:
    def __init__(self) -> None:
        self._count = self._late_count = 0
        self._total = self._longest = 0.0

    def add(self, stats: Sequence[Stat]) -> None:
        for name, value, _ in stats:
            if name == timing.LATE:
                self._late_count += value > 0
            elif name == timing.LATENCY:
                self._count, self._total = self._count + 1, self._total + value
                self._longest = max(self._longest, value)

    def describe(self) -> str | None:
        if not self._count:
            return None
        return (
            f"Real time: {self._late_count:,} of {self._count:,} answers were late. They took "
            f"{self._total / self._count:.1f} ms on average, and {self._longest:.1f} ms at most."
        )
