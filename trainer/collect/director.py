"""What a run has once, however many collectors: its brains, lessons, learning team and saves."""

import time
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, Protocol

from communicator import limits
from communicator.errors import GameError
from communicator.game import Parameter, Steps
from trainer.collect.acting import Acting
from trainer.collect.brain import Brain, Standing
from trainer.collect.chunks import Chunk
from trainer.collect.collector import Collector, Directions
from trainer.collect.curriculum import Curriculum, CurriculumState
from trainer.collect.self_play import League
from trainer.events import Emit


class Save(NamedTuple):
    """Every behavior as it stood at one moment."""

    standings: Mapping[str, Standing]
    numbered: Collection[str]  # the behaviors for which it counts as one of keep_checkpoints
    curriculum: CurriculumState


class TimeSpent(NamedTuple):
    """By a collector, or on average by those of a run."""

    responding: float = 0.0  # with the waiting
    waiting_for_updates: float = 0.0
    response_count: int = 0  # of them all


class BrainSource(Protocol):
    def check(self, first_steps: Steps) -> None: ...

    def create(self, first_steps: Steps) -> Brain: ...


class Director:
    """Its brains change only under the lock of its own collector, even if that has no games."""

    def __init__(
        self,
        brain_source: BrainSource,
        curriculum: Curriculum,
        league: League,
        on_save: Callable[[Save], None] | None,
        emit: Emit,
        is_real_time: bool = False,
    ) -> None:
        self.collector = Collector(self, emit, is_real_time)
        self.brains: dict[str, Brain] = {}
        self.announced: set[str] = set()  # some may have yet to get their brains
        self.save_is_due = False
        self.time_spent_elsewhere: TimeSpent | None = None  # if the collectors are in other processes
        self._brain_source, self._on_save = brain_source, on_save
        self._curriculum, self._league = curriculum, league
        self._directions = Directions(curriculum.values())
        self._set_parameters: dict[str, Parameter] = {}  # by a callback, in place of the config's
        self._parameters_have_changed = False
        self._shapes: dict[str, object] = {}  # by behavior

    @property
    def seconds_connected(self) -> float | None:
        return None if self.collector.connected_at is None else time.monotonic() - self.collector.connected_at

    @property
    def time_spent(self) -> TimeSpent:
        waiting = sum(brain.seconds_waiting_for_updates for brain in self.brains.values())
        here = TimeSpent(self.collector.seconds_responding, waiting, self.collector.response_count)
        return self.time_spent_elsewhere or here

    def check(self, first_steps: Steps) -> None:
        behavior, team, spec = first_steps.behavior, first_steps.team, first_steps.spec
        shapes = [sensor.shape for sensor in spec.observation_specs], spec.action_spec
        count = len(self._shapes.keys() | {behavior})
        limits.require(count, limits.BEHAVIORS, "behaviors", "Let agents of one kind share a Behavior Name.")
        if self._shapes.setdefault(behavior, shapes) != shapes:
            raise GameError(
                f"Team {team} of behavior '{behavior}' has other sensors or actions than the "
                "agents seen before under that name. Give each kind of agent its own Behavior Name."
            )
        self._brain_source.check(first_steps)
        self.announced = self.announced | {behavior}  # a new set, since other threads read it

    def brain_for(self, first_steps: Steps) -> Brain:
        name = first_steps.behavior
        if name not in self.brains:
            self.brains = self.brains | {name: self._brain_source.create(first_steps)}  # likewise
            self.save_is_due = True  # so that there is a run to resume from the first step on
        return self.brains[name]

    def acting_for(self, first_steps: Steps) -> Acting:
        return self.brain_for(first_steps).acting

    def absorb(self, outpost: int, chunks: Mapping[str, Chunk], turn: int) -> None:
        """What was played in an earlier turn is learned from, but decides no lesson and no match."""
        if is_current := turn == self._directions.turn:
            tallies = [(name, *tally) for name, chunk in chunks.items() for tally in chunk.team_steps.items()]
            # The learning team last, or one large chunk of the others would make it seem idle.
            for name, team, steps in sorted(tallies, key=lambda one: one[1] == self._league.learning_team):
                self.brains[name].opponent_for(team, steps)
        for name, chunk in chunks.items():
            self.brains[name].absorb(outpost, chunk, is_current)

    def conclude(self) -> Directions:
        # Without training, restored measures must not move a lesson on.
        met = self._curriculum.advance() if self._on_save else []
        has_team_changed = self._league.advance()
        if met or has_team_changed or self._parameters_have_changed:
            self._parameters_have_changed, (_, turn, reset_count) = False, self._directions
            self._directions = Directions(
                self._curriculum.values() | self._set_parameters,
                turn + bool(met or has_team_changed),
                reset_count + (has_team_changed or any(criteria.require_reset for criteria in met)),
            )
        self._save_if_due()
        return self._directions

    def set_parameter(self, name: str, parameter: Parameter) -> None:
        """Takes no lock, since a game may hold it for as long as the learner waits for this thread."""
        self._set_parameters = self._set_parameters | {name: parameter}
        self._parameters_have_changed = True

    def save(self, numbered: Collection[str]) -> None:
        """With the lock held, or once the collector is closed."""
        self.save_is_due = False
        for brain in self.brains.values():
            brain.checkpoint_is_due = False
        if self._on_save:
            standings = {name: brain.standing() for name, brain in self.brains.items()}
            self._on_save(Save(standings, numbered, self._curriculum.state()))

    def save_if_idle(self) -> None:
        """A game that is playing sees to a due save at the end of its exchange. One that is paused cannot."""
        if self.save_is_due and self.collector.lock.acquire(blocking=False):
            try:
                self._save_if_due()
            finally:
                self.collector.lock.release()

    def _save_if_due(self) -> None:
        numbered = [name for name, brain in self.brains.items() if brain.checkpoint_is_due]
        if numbered or self.save_is_due:
            self.save(numbered)
