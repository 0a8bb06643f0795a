"""Follows the agents of one team in one game through their episodes."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from communicator.game import DECISION, INTERRUPTED, Array, Steps
from trainer.events import Episode


class Tracked(NamedTuple):
    serials: Array  # int64 [records]: the episode that each record belongs to
    outcome_count: int  # records that tell the outcome of an earlier decision
    completed: list[Episode]


class EpisodeTracker:
    """An open episode is a slot in a few arrays. Its ending frees the slot, since the id may never return."""

    def __init__(self, serials: Iterator[int]) -> None:
        self._next_serials = serials
        self._slot_of: defaultdict[int, int] = defaultdict(self._open_episode)
        self._free_slots: list[int] = []
        self._opened_count = 0
        self._serials: Array = np.zeros(0, np.int64)
        self._lengths: Array = np.zeros(0, np.int64)
        self._rewards: Array = np.zeros(0)
        self._group_rewards: Array = np.zeros(0)

    @property
    def open_count(self) -> int:
        return len(self._slot_of)

    def open_episodes(self) -> Array:
        return self._serials[list(self._slot_of.values())]

    def track(self, steps: Steps) -> Tracked:
        count = len(steps.agent_ids)
        serials = np.empty(count, np.int64)
        completed: list[Episode] = []
        self._opened_count = 0
        # An agent can be in a list twice, but never twice in a run of decisions or a run of endings.
        bounds = [0, count]
        if steps.decision_count < count:
            bounds[1:1] = (np.flatnonzero(np.diff(steps.kinds == DECISION)) + 1).tolist()
        for start, end in pairwise(bounds):
            agent_ids = steps.agent_ids[start:end]
            slots = np.fromiter(map(self._slot_of.__getitem__, agent_ids), np.intp, end - start)
            serials[start:end] = self._serials[slots]
            self._rewards[slots] += steps.rewards[start:end]
            self._group_rewards[slots] += steps.group_rewards[start:end]
            if steps.kinds[start] == DECISION:
                self._lengths[slots] += 1
            else:
                completed += self._close_episodes(agent_ids, steps.kinds[start:end].tolist())
        return Tracked(serials, count - self._opened_count, completed)

    def _open_episode(self) -> int:
        if not self._free_slots:
            old, added = len(self._serials), len(self._serials) + 16
            self._serials, self._lengths, self._rewards, self._group_rewards = (
                np.pad(column, (0, added))
                for column in (self._serials, self._lengths, self._rewards, self._group_rewards)
            )
            self._free_slots += range(old, old + added)
        slot = self._free_slots.pop()
        self._serials[slot] = next(self._next_serials)
        self._lengths[slot] = self._rewards[slot] = self._group_rewards[slot] = 0
        self._opened_count += 1
        return slot

    def _close_episodes(self, agent_ids: list[int], kinds: list[int]) -> Iterator[Episode]:
        for agent_id, kind in dict(zip(agent_ids, kinds, strict=True)).items():
            slot = self._slot_of.pop(agent_id)
            self._free_slots.append(slot)
            if length := self._lengths.item(slot):
                yield Episode(
                    self._rewards.item(slot), self._group_rewards.item(slot), length, kind == INTERRUPTED
                )
