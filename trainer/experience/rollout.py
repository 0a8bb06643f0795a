"""The records of one behavior since its last update."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from communicator.game import INTERRUPTED, Array, Steps
from trainer.experience import pictures
from trainer.experience.spans import Spans, sequences_of

NOBODY = -1  # in place of a key


def record_keys(episodes: Array, positions: Array) -> Array:
    """A number that names each record. It may wrap around, which leaves those of one update distinct."""
    return (episodes << 30) + positions


class Company(NamedTuple):
    """Each record's teammates, as the keys of their records."""

    keys: Array  # int64 [records]: its own
    mates: Array  # int64 [records, most teammates]: their latest records
    heirs: Array  # int64 [records]: for a true ending, the step in progress of a teammate who outlasts it
    mates_rewards: Array  # [records]: what they earned for themselves since its previous record

    @classmethod
    def alone(cls, keys: Array) -> "Company":
        return cls(keys, np.zeros((len(keys), 0), np.int64), np.full(len(keys), NOBODY), np.zeros(len(keys)))

    @classmethod
    def joined(cls, parts: Sequence["Company"]) -> "Company":
        if len(parts) == 1:
            return parts[0]
        width = max(part.mates.shape[1] for part in parts)
        padded = (part._replace(mates=_widened(part.mates, width)) for part in parts)
        return cls(*map(np.concatenate, zip(*padded, strict=True)))

    def rows_of(self, keys: Array) -> Array:
        """Where the records with these keys are among its own, or NOBODY."""
        order = np.argsort(self.keys)
        rows = order[np.searchsorted(self.keys, keys, sorter=order) % len(order)]
        return np.where(self.keys[rows] == keys, rows, NOBODY)


class Choices(NamedTuple):
    """What the policy chose for each record, as it will learn from it."""

    continuous: Array  # float32 [records, continuous size], before clipping and scaling
    discrete: Array  # int64 [records, branches]
    log_probs: Array  # float32 [records, continuous size + branches]


@dataclass(frozen=True)
class Trajectories:
    """Records with each episode's together and in order, so that row i + 1 is the outcome of row i.

    An episode's last row has no outcome: it is an ending, or a decision that is still open.
    """

    episodes: Array  # int64 [records]: a serial number
    kinds: Array
    rewards: Array  # what arrived with the record, so the result of the row before
    group_rewards: Array
    allowed_actions: Array
    choices: Choices
    observations: list[Array]  # images are packed
    company: Company | None = None

    def total_rewards(self) -> Array:
        total = np.add(self.rewards, self.group_rewards, dtype=np.float64)
        return total + self.company.mates_rewards if self.company else total

    def rows_with_outcome(self) -> Array:
        return np.flatnonzero(self.episodes[:-1] == self.episodes[1:])

    def steps_in_sequences(self, length: int) -> Spans:
        """Those of `sequences_of`, less each episode's last record, which has no outcome to learn from."""
        sequences = sequences_of(self.episodes, length)
        is_last = np.append(self.episodes[:-1] != self.episodes[1:], True)
        return sequences._replace(lengths=sequences.lengths - is_last[sequences.lasts])


class Rollout:
    """Appends in arrival order, in place. Sorting by episode waits until the records are taken."""

    def __init__(self, sequence_length: int = 1) -> None:
        self._sequence_length = sequence_length
        self._planes: pictures.Planes = {}
        self._columns: list[Array] = []
        self._companies: list[Company] = []
        self._length = 0

    def append(self, episodes: Array, steps: Steps, choices: Choices, company: Company | None = None) -> None:
        """`company` is given always or never."""
        values = (
            episodes,
            steps.kinds,
            steps.rewards,
            steps.group_rewards,
            steps.allowed_actions,
            *choices,
            *pictures.stored(steps.observations, self._planes),
        )
        start, end = self._length, self._length + len(episodes)
        if not self._columns:
            self._columns = [np.empty_like(value, order="C") for value in values]
        if end > len(self._columns[0]):
            self._columns = [_grown(column[:start], end + end // 2) for column in self._columns]
        for column, value in zip(self._columns, values, strict=True):
            column[start:end] = value
        self._length = end
        if company:
            self._companies.append(company)

    def take(self, open_episodes: Array) -> Trajectories:
        """Empties the rollout, but for each open episode's unfinished sequence.

        That sequence's first record is also the outcome of the step before, so it is both taken and kept.
        """
        order = np.argsort(self._columns[0][: self._length], kind="stable")
        serials = self._columns[0][order]
        spans = Spans.of_equal(serials)
        whole_sequences = (spans.lengths - 1) // self._sequence_length * self._sequence_length
        cuts = np.where(np.isin(serials[spans.starts], open_episodes), whole_sequences, spans.lengths)
        past_cut = spans.positions() - np.repeat(cuts, spans.lengths)
        company = Company.joined(self._companies) if self._companies else None
        columns, taken_company = self._copy(order[(past_cut <= 0) & (serials >= 0)], company)
        kept, kept_company = self._copy(order[past_cut >= 0], company)

        self._length, self._planes = len(kept[0]), {}
        self._companies = [kept_company] if kept_company else []
        for column, values in zip(self._columns, kept, strict=True):
            column[: len(values)] = values
            if column.dtype == object:
                column[len(values) :] = None
                pictures.shared(values, self._planes)
        episodes, kinds, rewards, group_rewards, allowed, *others = columns
        choices, observations = Choices(*others[:3]), others[3:]
        return Trajectories(
            episodes, kinds, rewards, group_rewards, allowed, choices, observations, taken_company
        )

    def _copy(self, rows: Array, company: Company | None) -> tuple[list[Array], Company | None]:
        """Teammates' records that are not among `rows` follow them, each as an episode with no step."""
        if not company:
            return [column[rows] for column in self._columns], None
        extras = np.setdiff1d(company.rows_of(company.mates[rows]), np.append(rows, NOBODY))
        rows, count = np.append(rows, extras), len(rows)
        columns = [column[rows] for column in self._columns]
        columns[0][count:], columns[1][count:] = -1 - np.arange(len(extras)), INTERRUPTED
        return columns, Company(*(column[rows] for column in company))


def _widened(mates: Array, width: int) -> Array:
    missing = width - mates.shape[1]
    return np.hstack([mates, np.full((len(mates), missing), NOBODY)]) if missing else mates


def _grown(rows: Array, capacity: int) -> Array:
    column = np.empty((capacity, *rows.shape[1:]), rows.dtype)
    column[: len(rows)] = rows
    return column
