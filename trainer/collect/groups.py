"""Who is in a group with whom, among the open episodes of one team in one game."""

from typing import NamedTuple

import numpy as np

from communicator.game import DONE, Array
from trainer.experience.rollout import NOBODY, Company
from trainer.experience.spans import Spans


class Stretch(NamedTuple):
    """Records in a row that are all decisions or all endings."""

    slots: Array
    keys: Array
    kinds: Array
    group_ids: Array
    rewards: Array  # zero for an episode's first record, whose reward belongs to no action


class Groups:
    """Members may decide at different times, so a teammate is seen as of its latest record."""

    def __init__(self, lists_mates: bool) -> None:
        """Only POCA needs the lists, which grow with the square of a group's size."""
        self._lists_mates = lists_mates
        # By slot. A free slot is in group 0.
        self._group_ids: Array = np.zeros(0, np.int64)
        self._latest_keys: Array = np.zeros(0, np.int64)
        self._mates_rewards: Array = np.zeros(0)  # since the slot's latest record

    def forget(self, slots: list[int]) -> None:
        known = [slot for slot in slots if slot < len(self._group_ids)]
        self._group_ids[known] = self._mates_rewards[known] = 0

    def follow(self, stretch: Stretch) -> tuple[Company, Array]:
        """Also returns which records end an episode while their group plays on."""
        slots, count = stretch.slots, len(stretch.slots)
        if (missing := slots.max() + 1 - len(self._group_ids)) > 0:
            self._group_ids, self._latest_keys, self._mates_rewards = (
                np.pad(column, (0, missing))
                for column in (self._group_ids, self._latest_keys, self._mates_rewards)
            )
        steps_in_progress = np.where(self._group_ids != 0, self._latest_keys, NOBODY)
        self._group_ids[slots], self._latest_keys[slots] = stretch.group_ids, stretch.keys

        mates, mates_rewards = np.zeros((count, 0), np.int64), np.zeros(count)
        if self._lists_mates:
            mates, mates_rewards = self._mates(stretch)
        heirs, left_early = np.full(count, NOBODY), np.zeros(count, np.bool_)
        if stretch.kinds[0]:
            # The heir outlasts the others: it plays on, or else its ending is the last in this stretch.
            lasting = np.full(len(self._group_ids), count)
            lasting[slots] = np.arange(count)
            lasting[steps_in_progress == NOBODY] = -1
            order = np.lexsort((-lasting, self._group_ids))
            heir_slots = order[np.searchsorted(self._group_ids[order], stretch.group_ids)]
            has_heir = (
                (lasting[heir_slots] > np.arange(count)) & (stretch.kinds == DONE) & (stretch.group_ids != 0)
            )
            heirs[has_heir] = steps_in_progress[heir_slots[has_heir]]
            left_early = has_heir & (lasting[heir_slots] == count)
            self._group_ids[slots] = 0
        return Company(stretch.keys, mates, heirs, mates_rewards), left_early

    def _mates(self, stretch: Stretch) -> tuple[Array, Array]:
        order = self._group_ids.argsort(kind="stable")
        in_order = self._group_ids[order]
        firsts, ends = (
            in_order.searchsorted(stretch.group_ids),
            in_order.searchsorted(stretch.group_ids, "right"),
        )
        counts = np.maximum(ends - firsts - 1, 0) * (stretch.group_ids != 0)
        records, positions = np.repeat(np.arange(len(counts)), counts), Spans.of_lengths(counts).positions()
        places = firsts[records] + positions
        mate_slots = order[places + (order[places] >= stretch.slots[records])]  # skips the agent itself
        mates = np.full((len(counts), counts.max()), NOBODY)
        mates[records, positions] = self._latest_keys[mate_slots]

        self._mates_rewards += np.bincount(mate_slots, stretch.rewards[records], len(self._mates_rewards))
        mates_rewards = self._mates_rewards[stretch.slots]
        self._mates_rewards[stretch.slots] = 0
        return mates, mates_rewards
