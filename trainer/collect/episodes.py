"""Follows the agents of one team in one game through their episodes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, pairwise
from typing import NamedTuple, Protocol

import numpy as np

from communicator.game import DECISION, INTERRUPTED, Array, Steps
from trainer.collect.groups import Groups, Stretch
from trainer.events import Episode
from trainer.experience.rollout import Company, record_keys

# An agent whose Behavior Name or Type is reassigned sends no ending. Once this many episodes are open, those
# that have been silent for this many exchanges are let go.
_CROWD, _EXCHANGES_OF_SILENCE = 4096, 10_000


class Tracked(NamedTuple):
    serials: Array  # int64 [records]: the episode that each record belongs to
    positions: Array  # int64 [records]: how many decisions came before it in its episode
    slots: Array
    memories: Array  # float32 [records, memory size]: zeros at the start of an episode
    completed: list[Episode]
    company: Company | None = None  # once any agent has been in a group

    def company_or_alone(self) -> Company:
        return self.company or Company.alone(record_keys(self.serials, self.positions))


class Tracker(Protocol):
    @property
    def open_count(self) -> int: ...

    def open_episodes(self) -> Array:
        """Their serial numbers."""

    def open_figures(self) -> Array:
        """[3, open episodes]: their lengths, rewards and group rewards so far."""


class Census(NamedTuple):
    """The open episodes of some trackers, as they stood."""

    serials: Array
    figures: Array

    @classmethod
    def of(cls, trackers: Sequence[Tracker]) -> "Census":
        return cls(
            np.concatenate([np.zeros(0, np.int64), *(tracker.open_episodes() for tracker in trackers)]),
            np.hstack([np.zeros((3, 0)), *(tracker.open_figures() for tracker in trackers)]),
        )

    @property
    def open_count(self) -> int:
        return len(self.serials)

    def open_episodes(self) -> Array:
        return self.serials

    def open_figures(self) -> Array:
        return self.figures


class EpisodeTracker:
    """An open episode is a slot in a few arrays. Its ending frees the slot, since the id may never return."""

    def __init__(self, serials: Iterator[int], memory_size: int = 0, lists_mates: bool = True) -> None:
        self._lists_mates = lists_mates
        self._next_serials = serials
        self._slot_of: defaultdict[int, int] = defaultdict(self._open_episode)
        self._free_slots: list[int] = []
        self._serials: Array = np.zeros(0, np.int64)
        self._lengths: Array = np.zeros(0, np.int64)
        self._rewards: Array = np.zeros(0)
        self._group_rewards: Array = np.zeros(0)
        self._memories: Array = np.zeros((0, memory_size), np.float32)
        self._groups: Groups | None = None
        self._cut_agents: set[int] = set()  # the rest of their episodes is learned from, but not counted
        self._exchange_count = 0
        self._keys_at_last_sweep: Array = np.zeros(0, np.int64)

    @property
    def open_count(self) -> int:
        return len(self._slot_of)

    def open_episodes(self) -> Array:
        return self._serials[list(self._slot_of.values())]

    def open_figures(self) -> Array:
        return np.stack([self._lengths, self._rewards, self._group_rewards])[:, list(self._slot_of.values())]

    def track(self, steps: Steps, broken: Array | None = None) -> Tracked:
        """A `broken` record becomes an episode of its own, so no step leads to it or from it."""
        self._exchange_count += 1
        if not self._exchange_count % _EXCHANGES_OF_SILENCE:
            self._let_the_silent_go()
        count = len(steps.agent_ids)
        parts, companies = [], []
        if not self._groups and np.count_nonzero(steps.group_ids):
            self._groups = Groups(self._lists_mates)
        completed: list[Episode] = []
        # An agent can be in a list twice, but never twice in a run of decisions or a run of endings.
        bounds = [0, count]
        if steps.decision_count < count:
            bounds[1:1] = (np.flatnonzero(np.diff(steps.kinds == DECISION)) + 1).tolist()
        for start, end in pairwise(bounds):
            agent_ids = steps.agent_ids[start:end]
            cut = [] if broken is None else list(compress(agent_ids, broken[start:end]))
            if cut:
                self._cut(cut)
            slots = np.fromiter(map(self._slot_of.__getitem__, agent_ids), np.intp, end - start)
            lengths = self._lengths[slots]
            parts.append((self._serials[slots], lengths, slots, self._memories.take(slots, 0)))
            self._rewards[slots] += steps.rewards[start:end]
            self._group_rewards[slots] += steps.group_rewards[start:end]
            kinds, left_early = steps.kinds[start:end], None
            if self._groups:
                keys, earned = (
                    record_keys(self._serials[slots], lengths),
                    steps.rewards[start:end] * (lengths > 0),
                )
                company, left_early = self._groups.follow(
                    Stretch(slots, keys, kinds, steps.group_ids[start:end], earned)
                )
                companies.append(company)
            if kinds[0] == DECISION:
                self._lengths[slots] = lengths + 1
                if cut:
                    self._cut(cut)
            else:
                last_rewards = steps.rewards[start:end] + steps.group_rewards[start:end]
                completed += self._close_episodes(agent_ids, kinds, last_rewards, left_early)
        serials, positions, slots, memories = (
            parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        )
        return Tracked(
            serials, positions, slots, memories, completed, Company.joined(companies) if companies else None
        )

    def remember(self, tracked: Tracked, memories: Array) -> None:
        # An ending's slot may have gone to a new episode already.
        is_current = self._serials[tracked.slots] == tracked.serials
        self._memories[tracked.slots[is_current]] = memories[is_current]

    def _cut(self, agent_ids: list[int]) -> None:
        self._cut_agents.update(agent_ids)
        self._forget(agent_ids)

    def _forget(self, agent_ids: Iterable[int]) -> None:
        slots = [self._slot_of.pop(agent_id) for agent_id in agent_ids if agent_id in self._slot_of]
        self._free_slots += slots
        if self._groups:
            self._groups.forget(slots)

    def _let_the_silent_go(self) -> None:
        keys = record_keys(self._serials, self._lengths)
        if self.open_count > _CROWD:
            is_silent = np.isin(keys, self._keys_at_last_sweep)
            self._forget([agent_id for agent_id, slot in self._slot_of.items() if is_silent[slot]])
        self._keys_at_last_sweep = keys

    def _open_episode(self) -> int:
        if not self._free_slots:
            old, added = len(self._serials), len(self._serials) + 16
            self._serials, self._lengths, self._rewards, self._group_rewards = (
                np.pad(column, (0, added))
                for column in (self._serials, self._lengths, self._rewards, self._group_rewards)
            )
            self._memories = np.pad(self._memories, ((0, added), (0, 0)))
            self._free_slots += range(old, old + added)
        slot = self._free_slots.pop()
        self._serials[slot] = next(self._next_serials)
        self._lengths[slot] = self._rewards[slot] = self._group_rewards[slot] = 0
        self._memories[slot] = 0
        return slot

    def _close_episodes(
        self, agent_ids: list[int], kinds: Array, last_rewards: Array, left_early: Array | None
    ) -> Iterator[Episode]:
        for agent_id, row in {agent_id: row for row, agent_id in enumerate(agent_ids)}.items():
            slot = self._slot_of.pop(agent_id)
            self._free_slots.append(slot)
            if agent_id in self._cut_agents:
                self._cut_agents.remove(agent_id)
            elif length := self._lengths.item(slot):
                yield Episode(
                    self._rewards.item(slot),
                    self._group_rewards.item(slot),
                    length,
                    kinds.item(row) == INTERRUPTED,
                    last_rewards.item(row),
                    left_early is not None and left_early.item(row),
                    self._serials.item(slot),
                )
