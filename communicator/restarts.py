"""Decides whether a build that has failed is launched again, and when."""

from collections import deque
from dataclasses import dataclass

# A launch that ends before it has made this many exchanges, or played this long, is a false start.
_PLAYING_EXCHANGES, PLAYING_SECONDS = 100, 30.0
MAX_FALSE_STARTS = 5  # in a row
_FIRST_PAUSE_SECONDS = 0.25  # doubled after each false start, since a driver may need a moment to recover


@dataclass(frozen=True)
class RestartLimits:
    """Those that the user set, for each game. -1 is no limit."""

    lifetime: int = -1
    per_period: int = -1
    period_seconds: float = 60
    after_quitting: bool = True


class Restarts:
    def __init__(self, limits: RestartLimits) -> None:
        self.count = 0
        self._limits = limits
        self._times: deque[float] = deque(maxlen=max(limits.per_period, 0))
        self._false_starts = 0

    @property
    def pause_seconds(self) -> float:
        return _FIRST_PAUSE_SECONDS * (2**self._false_starts - 1)

    def exceeded_flag(self, now: float) -> str | None:
        limits = self._limits
        if 0 <= limits.lifetime <= self.count:
            return "--max-lifetime-restarts"
        if 0 <= limits.per_period <= sum(now - then < limits.period_seconds for then in self._times):
            return "--restarts-rate-limit-n"
        return None

    def obstacle(self, now: float, exchange_count: int, seconds_played: float) -> str | None:
        """Why there will be no restart. Otherwise it is counted."""
        if not (self.count or exchange_count):
            return "before its first step"
        has_played = exchange_count >= _PLAYING_EXCHANGES or seconds_played >= PLAYING_SECONDS
        self._false_starts = 0 if has_played else self._false_starts + 1
        if flag := self.exceeded_flag(now):
            return f"and {flag} allows no more restarts"
        if self._false_starts >= MAX_FALSE_STARTS:
            return f"and has failed to get going {MAX_FALSE_STARTS} times in a row"
        self.count += 1
        self._times.append(now)
        return None
