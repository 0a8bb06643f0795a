"""Saves what the agent saw at endings and big rewards."""

import contextlib
import datetime
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from communicator.bridges.frames import side_by_side
from communicator.game import DECISION, DONE, DROPPED
from communicator.screen.ledger import Entry
from communicator.screen.plan import Plan

_MOST_PICTURES = 1000
_NAMES = "20??-??-??_??-??-??-*_reward_*.png"


class Album:
    def __init__(self, plan: Plan, folder: Path) -> None:
        self._wanted, self._frame_count, self._folder = plan.save_pictures, plan.frame_stack, folder
        self._thread = ThreadPoolExecutor(1)
        self._paths = deque(sorted(folder.glob(_NAMES)))

    def offer(self, entry: Entry) -> None:
        (kind, reward), wanted = entry.verdict, self._wanted
        is_big = wanted.at_reward and abs(reward) >= wanted.at_reward
        if kind != DROPPED and (is_big or (wanted.at_endings and kind != DECISION)):
            what = {DECISION: "step", DONE: "done"}.get(kind, "interrupted")
            name = f"{datetime.datetime.now():%Y-%m-%d_%H-%M-%S-%f}_{what}_reward_{reward:.4g}.png"
            self._thread.submit(self._save, entry, self._folder / name)

    def _save(self, entry: Entry, path: Path) -> None:
        with contextlib.suppress(OSError):  # a full disk is the trainer's to report
            self._folder.mkdir(parents=True, exist_ok=True)
            path.write_bytes(side_by_side(entry.stack, self._frame_count))
            self._paths.append(path)
            while len(self._paths) > _MOST_PICTURES:
                self._paths.popleft().unlink()
