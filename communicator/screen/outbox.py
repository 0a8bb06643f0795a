"""Gathers what goes to the trainer with the next exchange."""

import time

from communicator.bridges.world import Exchange
from communicator.game import Stat, Steps, Verdict

_SECONDS_UNTIL_SAID_AGAIN = 30.0


class Outbox:
    def __init__(self) -> None:
        self.stats: list[Stat] = []
        self.verdicts: list[Verdict] = []
        self._notices: list[tuple[str, bool]] = []
        self._said_at: dict[str, float] = {}

    def say(self, text: str, is_warning: bool = False, may_repeat: bool = False) -> None:
        now = time.monotonic()
        self._said_at = {t: at for t, at in self._said_at.items() if now - at < _SECONDS_UNTIL_SAID_AGAIN}
        if may_repeat or text not in self._said_at:
            self._said_at[text] = now
            self._notices.append((text, is_warning))

    def take(self, *steps: Steps) -> Exchange:
        """With no steps, it shows that the game is alive, and learns whether the trainer is."""
        exchange = Exchange(steps, self.stats, self.verdicts, self._notices)
        self.stats, self.verdicts, self._notices = [], [], []
        return exchange
