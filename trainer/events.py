"""What happens in a run, as plain data. Any thread may emit these; the main thread reads them in order."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from communicator.game import Stat


class Progress(NamedTuple):
    """How far a behavior has come, over all the times that its run was resumed."""

    step: int = 0
    seconds: float = 0.0


class Episode(NamedTuple):
    reward: float
    group_reward: float
    length: int  # in decisions
    interrupted: bool
    last_reward: float = 0.0  # with its group's; in self-play its sign says who won
    left_early: bool = False  # its group played on


@dataclass(frozen=True)
class BehaviorAppeared:
    behavior: str
    description: str
    progress: Progress
    last_step: int | None


@dataclass(frozen=True)
class EpisodesCompleted:
    behavior: str
    progress: Progress
    episodes: Sequence[Episode]


@dataclass(frozen=True)
class Updated:
    behavior: str
    metrics: dict[str, float]  # by TensorBoard tag


@dataclass(frozen=True)
class SummaryDue:
    behavior: str
    progress: Progress
    is_last: bool = False
    scalars: Mapping[str, float] = field(default_factory=dict)  # as they stand, by TensorBoard tag
    remarks: Sequence[str] = ()


@dataclass(frozen=True)
class StatsReceived:
    stats: Sequence[Stat]


@dataclass(frozen=True)
class SnapshotTaken:
    """A save's contents have been copied. Writing them waits until the logs are on disk."""


@dataclass(frozen=True)
class Saved:
    numbered_steps: Mapping[str, int]  # of the behaviors that got a numbered checkpoint
    models: Mapping[str, Path]


@dataclass(frozen=True)
class SaveFailed:
    cause: str


@dataclass(frozen=True)
class Notice:
    text: str
    is_warning: bool = False


Event = (
    BehaviorAppeared
    | EpisodesCompleted
    | Updated
    | SummaryDue
    | StatsReceived
    | SnapshotTaken
    | Saved
    | SaveFailed
    | Notice
)
Emit = Callable[[Event], None]
