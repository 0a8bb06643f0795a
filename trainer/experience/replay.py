"""The most recent records of one behavior, for learning off-policy."""

from typing import NamedTuple

import numpy as np
from mlagents_envs.base_env import BehaviorSpec

from communicator.game import DECISION, Array
from trainer.experience import pictures
from trainer.experience.rollout import Trajectories
from trainer.experience.spans import Spans

Columns = dict[str, Array]


class Draw(NamedTuple):
    """Sequences of steps, back to back. Rows are places in the replay's columns."""

    lengths: Array  # [sequences]
    paths: Array  # [steps, reach + 1]: a step's row and those after it; the last repeats if they run out
    # A network with memory must also see all that leads up to the reached records.
    window_lengths: Array  # [sequences]
    window_rows: Array
    reached_positions: Array  # [steps]: in the sequence's window

    @property
    def rows(self) -> Array:
        return self.paths[:, 0]

    @property
    def reached_rows(self) -> Array:
        return self.paths[:, -1]


class Replay:
    """A ring that holds each record once. A step is a decision's record and the one that it links to."""

    def __init__(self, spec: BehaviorSpec, capacity: int, sequence_length: int) -> None:
        self.capacity = capacity
        self.end = 0  # records are numbered from the start of the run, and this is the next number
        self._start = 0
        self._sequence_length = sequence_length
        self._sensors = [f"observation_{index}" for index in range(len(spec.observation_specs))]
        actions = spec.action_spec
        layout: dict[str, tuple[tuple[int, ...], type]] = {
            "previous": ((), np.int64),  # the number of the episode's record before this one, or -1
            "kinds": ((), np.int8),
            "rewards": ((), np.float32),
            "allowed": ((sum(actions.discrete_branches),), np.bool_),
            "continuous": ((actions.continuous_size,), np.float32),
            "discrete": ((actions.discrete_size,), np.int32),
            "begins_sequence": ((), np.bool_),
            "memories": ((), object),  # bytes: the networks' states where a sequence begins
        }
        for name, sensor in zip(self._sensors, spec.observation_specs, strict=True):
            layout[name] = (
                (sensor.shape[:1], object) if len(sensor.shape) == 3 else (sensor.shape, np.float32)
            )
        self.columns: Columns = {
            name: np.zeros((capacity, *shape), dtype) for name, (shape, dtype) in layout.items()
        }
        self._next_rows = np.zeros(capacity, np.int64)  # a row's own while its outcome is unknown
        self._can_be_drawn = np.zeros(capacity, np.bool_)
        self._last_of_open_episodes: dict[int, int] = {}

    @property
    def start(self) -> int:
        """The number of the oldest record that is still held."""
        return max(self._start, self.end - self.capacity)

    @property
    def held_count(self) -> int:
        return self.end - self.start

    @property
    def sequence_count(self) -> int:
        return int(np.count_nonzero(self._can_be_drawn[: self.end]))

    def observations(self, rows: Array | slice = slice(None)) -> list[Array]:
        return [self.columns[name][rows] for name in self._sensors]

    def add(self, trajectories: Trajectories, memories: Array | None = None) -> None:
        """`memories` has a row for each sequence that `sequences_of` finds in the trajectories."""
        episodes = Spans.of_equal(trajectories.episodes)
        serials = trajectories.episodes[episodes.starts].tolist()
        # An episode that goes on begins with the record that it last ended with.
        held = np.array([self._last_of_open_episodes.get(serial, -1) for serial in serials])
        repeats, held = episodes.starts[held >= self.start], held[held >= self.start]
        is_new = np.ones(len(trajectories.episodes), np.bool_)
        is_new[repeats] = False
        numbers = self.end + np.cumsum(is_new) - 1
        numbers[repeats] = held

        positions = episodes.positions()
        columns = {
            "previous": np.where(positions > 0, np.roll(numbers, 1), -1),
            "kinds": trajectories.kinds,
            "rewards": trajectories.total_rewards(),
            "allowed": trajectories.allowed_actions,
            "continuous": trajectories.choices.continuous,
            "discrete": trajectories.choices.discrete,
            "begins_sequence": positions % self._sequence_length == 0,
            "memories": np.full(len(positions), b"", object),
        }
        if memories is not None:
            distinct: dict[bytes, bytes] = {}  # every episode begins with the same zeros
            states = np.array([state.tobytes() for state in memories], object)
            columns["memories"][columns["begins_sequence"]] = pictures.shared(states, distinct)
        for name, values in zip(self._sensors, trajectories.observations, strict=True):
            columns[name] = self._sharing_planes(name, values, held) if values.dtype == object else values
        self.extend(self.end, {name: values[is_new] for name, values in columns.items()})

        lasts = episodes.lasts[trajectories.kinds[episodes.lasts] == DECISION]
        self._last_of_open_episodes = dict(
            zip(trajectories.episodes[lasts].tolist(), numbers[lasts].tolist(), strict=True)
        )

    def records(self, start: int, end: int) -> Columns:
        """They never change once added, so what was saved stays true."""
        rows = np.arange(start, end) % self.capacity
        return {name: column[rows] for name, column in self.columns.items()}

    def extend(self, start: int, columns: Columns) -> None:
        """Appends records numbered from `start`. After a gap in the numbers, all before it is dropped."""
        if start != self.end:
            self._start = start
            self._can_be_drawn[:] = False
        self.end = start + len(columns["previous"])
        numbers = np.arange(max(start, self.start), self.end)
        rows = numbers % self.capacity
        for name, column in self.columns.items():
            column[rows] = columns[name][numbers - start]
        self._next_rows[rows] = rows
        self._can_be_drawn[rows] = False

        previous = self.columns["previous"][rows]
        is_outcome = previous >= self.start
        decisions = previous[is_outcome] % self.capacity
        self._next_rows[decisions] = rows[is_outcome]
        self._can_be_drawn[decisions] = self.columns["begins_sequence"][decisions]

    def draw(self, count: int, reach: int, random: np.random.Generator) -> Draw:
        length = self._sequence_length
        columns = [self._first_rows(count, random)]
        for _ in range(length + reach - 1):
            columns.append(self._next_rows[columns[-1]])
        windows = np.stack(columns, 1)  # the last record repeats where an episode runs out
        is_step = windows[:, 1:] != windows[:, :-1]
        step_counts = is_step.sum(1)

        sequences, positions = np.nonzero(is_step[:, :length])
        reached_positions = np.minimum(positions + reach, step_counts[sequences])
        return Draw(
            lengths=np.minimum(step_counts, length),
            paths=windows[sequences[:, None], positions[:, None] + np.arange(reach + 1)],
            window_lengths=step_counts + 1,
            window_rows=windows[np.arange(length + reach) <= step_counts[:, None]],
            reached_positions=reached_positions,
        )

    def memories(self, first_rows: Array) -> Array:
        states = bytearray().join(self.columns["memories"][first_rows].tolist())
        return np.frombuffer(states, np.float32).reshape(len(first_rows), -1)

    def _first_rows(self, count: int, random: np.random.Generator) -> Array:
        tries = count * self.held_count // self.sequence_count + 1
        found = np.zeros(0, np.int64)
        while len(found) < count:
            rows = random.integers(self.start, self.end, tries) % self.capacity
            found = np.append(found, rows[self._can_be_drawn[rows]])
        return found[:count]

    def _sharing_planes(self, sensor: str, planes: Array, held: Array) -> Array:
        """A stack's older frames came with the episode's earlier records."""
        known: pictures.Planes = {}
        pictures.shared(self.columns[sensor][held % self.capacity], known)
        return pictures.shared(planes, known)
