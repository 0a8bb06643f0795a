"""What happens in a run, as plain data. Any thread may emit these; the main thread reads them in order."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from mlagents_envs.base_env import BehaviorSpec

from communicator.game import Array, Stat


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
    serial: int = 0  # episodes are numbered as they begin


@dataclass
class MeanReward:
    """An agent's plus its group's. One that left early missed some of the latter, and has no say in it."""

    own_total: float = 0.0
    count: int = 0
    group_total: float = 0.0
    group_count: int = 0

    def add(self, episodes: Iterable[Episode]) -> "MeanReward":
        for episode in episodes:
            self.own_total += episode.reward
            self.count += 1
            if not episode.left_early:
                self.group_total += episode.group_reward
                self.group_count += 1
        return self

    @property
    def value(self) -> float:
        return self.own_total / self.count + self.group_total / max(self.group_count, 1)


class Counts(NamedTuple):
    """Of one behavior, over all the times that its run was resumed."""

    exchanges: int = 0
    episodes: int = 0
    updates: int = 0


class OpenEpisodes(NamedTuple):
    agents: int = 0
    longest: int = 0  # in decisions
    mean_reward: float = 0.0
    has_reward: bool = False  # any of them, or their groups


class SensorSample(NamedTuple):
    is_constant: bool  # the same for every agent, every time
    is_blank: bool  # each picture is one color
    is_frozen: bool  # each agent's picture stays the same
    largest: float  # in size, of its floats
    largest_at: int
    example: Array


@dataclass(frozen=True)
class BehaviorAppeared:
    behavior: str
    spec: BehaviorSpec
    progress: Progress
    last_step: int | None
    is_untrained: bool = False


@dataclass(frozen=True)
class SettingsRevised:
    behavior: str


@dataclass(frozen=True)
class Sampled:
    behavior: str
    count: int
    sensors: Sequence[SensorSample]
    shares_at_a_limit: Sequence[float]  # for each continuous action


@dataclass(frozen=True)
class EpisodesCompleted:
    behavior: str
    progress: Progress
    episodes: Sequence[Episode]


@dataclass(frozen=True)
class Updated:
    behavior: str
    metrics: dict[str, float]  # by TensorBoard tag
    step: int = 0


@dataclass(frozen=True)
class SummaryDue:
    behavior: str
    progress: Progress
    is_last: bool = False
    scalars: Mapping[str, float] = field(default_factory=dict)  # as they stand, by TensorBoard tag
    remarks: Sequence[str] = ()
    counts: Counts = Counts()  # noqa: RUF009
    open_episodes: OpenEpisodes = OpenEpisodes()  # noqa: RUF009


@dataclass(frozen=True)
class Summarized:
    behavior: str
    step: int
    figures: Mapping[str, float]  # by TensorBoard tag


@dataclass(frozen=True)
class Logged:
    """By a callback."""

    behavior: str
    step: int
    figures: dict[str, float]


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
    | SettingsRevised
    | EpisodesCompleted
    | Sampled
    | Updated
    | SummaryDue
    | Summarized
    | Logged
    | StatsReceived
    | SnapshotTaken
    | Saved
    | SaveFailed
    | Notice
)
Emit = Callable[[Event], None]
