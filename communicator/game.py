"""What every kind of game looks like to the trainer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

import numpy as np
from mlagents_envs.base_env import BehaviorSpec
from numpy.typing import NDArray

Array = NDArray[Any]

# What a record is. Plain integers, because they are compared with arrays on every exchange.
DECISION = 0  # the agent asks for an action
DONE = 1  # its episode truly ended
INTERRUPTED = 2  # its episode hit a time limit
DROPPED = 3  # only in a verdict: the record came after its episode's end


@dataclass(slots=True)
class Steps:
    """One team's records from one exchange, in the order in which they happened.

    An agent may appear twice: its episode ends, and the next one begins.
    """

    behavior: str
    team: int
    spec: BehaviorSpec
    agent_ids: list[int]
    kinds: Array  # int8 [records]: DECISION, DONE or INTERRUPTED
    observations: list[Array]  # per sensor [records, *shape]; float32, or uint8 for PNG; images are CHW
    rewards: Array  # float32 [records]: earned since the agent's previous record
    group_rewards: Array  # float32 [records]
    group_ids: Array  # int32 [records]; 0 is no group
    allowed_actions: Array  # bool [records, sum of branch sizes]
    uses_barracuda: bool = False  # to run models, as ML-Agents packages before 3.0 do
    float_image_order: str = "chw"  # in which the game wrote uncompressed images; they are CHW here
    interface: str = ""  # of a Python game: its own spaces, as JSON, which a model needs to play it
    is_provisional: bool = False  # one agent's decision, whose real kind and reward follow as a `Verdict`
    decision_count: int = field(init=False)

    def __post_init__(self) -> None:
        self.decision_count = len(self.agent_ids) - int(np.count_nonzero(self.kinds))


class Actions(NamedTuple):
    """One row for each DECISION record, in the order of those records."""

    continuous: Array  # float32 [decisions, continuous size]
    discrete: Array  # integer [decisions, branches]

    @classmethod
    def idle(cls, steps: Steps) -> "Actions":
        count, (size, branches) = steps.decision_count, steps.spec.action_spec
        return cls(np.zeros((count, size), np.float32), np.zeros((count, len(branches)), np.int64))


class Verdict(NamedTuple):
    """What a provisional record turned out to be."""

    kind: int
    reward: float = 0.0


class Aggregation(IntEnum):
    AVERAGE = 0
    MOST_RECENT = 1
    SUM = 2
    HISTOGRAM = 3


class Stat(NamedTuple):
    """A number that the game wants plotted."""

    name: str
    value: float
    aggregation: Aggregation


class Parameter(NamedTuple):
    """An environment parameter: a constant, or a distribution from which the game draws."""

    kind: str  # constant, uniform, gaussian or multirangeuniform
    numbers: tuple[float, ...]  # the value; the bounds; mean and deviation; or each interval's bounds
    seed: int = 0


class Orders(NamedTuple):
    parameters: Mapping[str, Parameter]  # those that have changed
    reset: bool = False  # begin every episode anew; the actions of this exchange are dropped


class Responder(Protocol):
    """The trainer's side of one game. Games call it from a thread of their own."""

    def check(self, first_steps: Steps) -> None:
        """Raises if a new behavior cannot be trained. Called before its exchange is passed on."""

    def respond(self, exchange: Sequence[Steps]) -> Sequence[Actions]: ...

    def settle(self, verdicts: Sequence[Verdict]) -> None:
        """One for each provisional record, oldest first."""

    def take_orders(self) -> Orders | None:
        """Called before the first episode, and at the end of each exchange."""

    def record_stats(self, stats: Sequence[Stat]) -> None: ...

    def forget_agents(self) -> None:
        """The game began anew, so its open episodes will never end, and it knows no parameters."""

    def notify(self, message: str, is_warning: bool = False) -> None:
        """Tell the user something about the game."""


class Game(Protocol):
    """One engine process."""

    def start(self, responder: Responder) -> None: ...

    def is_running(self) -> bool:
        """False once the game has quit. Raises whatever went wrong on its thread."""

    def ask_to_quit(self) -> None:
        """Stop calling the responder and tell the game to quit, without waiting."""

    def close(self) -> None:
        """Give the game a few seconds to quit, then end it."""
