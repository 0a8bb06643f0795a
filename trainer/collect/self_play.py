"""Self-play: one team learns at a time, and the others are played by earlier policies."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trainer.collect.policy import Policy
from trainer.config.behavior import SelfPlaySettings
from trainer.events import Emit, Episode, Notice

# A team that has not acted while the others took this many steps, or this many swaps' worth, is passed over.
_MIN_PATIENCE, _PATIENCE_IN_SWAPS = 20_000, 2
_OUTCOMES = {1: "Win", 0: "Draw", -1: "Loss"}


def elo_change(rating: float, opponent: float, outcome: int) -> float:
    """`outcome` is 1, 0 or -1. A game moves a rating by at most 1, as in mlagents-learn."""
    return (outcome + 1) / 2 - 1 / (1 + 10 ** ((opponent - rating) / 400))


@dataclass
class Rated:
    graph: bytes
    elo: float


class RosterState(NamedTuple):
    elo: float
    snapshots: Sequence[Rated] = ()
    steps_since_snapshot: int = 0
    steps_in_turn: int = 0
    learning_team: int | None = None
    steps_since_swap: int = 0
    opponent: int | None = None  # which snapshot is playing, if any


class Roster:
    """One behavior's snapshots, and the one that plays for its teams when they are not learning."""

    def __init__(
        self, settings: SelfPlaySettings, latest: Policy, state: RosterState, random: np.random.Generator
    ) -> None:
        self.settings = settings
        self.teams: set[int] = set()
        self.is_finished = False
        self.steps_in_turn = state.steps_in_turn
        self.own = self.opponent = Rated(latest.graph, state.elo)
        self.opponent_policy = latest.twin()
        self._latest = latest
        self._random = random
        self._snapshots = deque(state.snapshots or [Rated(latest.graph, state.elo)], settings.window)
        self._steps_since_snapshot, self._steps_since_swap = (
            state.steps_since_snapshot,
            state.steps_since_swap,
        )
        self._outcomes: Counter[int] = Counter()
        if state.opponent is not None:
            self.opponent = state.snapshots[state.opponent]
            self.opponent_policy.load(self.opponent.graph)

    def count_learning(self, steps: int) -> None:
        self.steps_in_turn += steps
        self._steps_since_snapshot += steps
        if self._steps_since_snapshot >= self.settings.save_steps:
            self._steps_since_snapshot = 0
            self._snapshots.append(Rated(self._latest.graph, self.own.elo))

    def count_opposing(self, steps: int) -> None:
        self._steps_since_swap += steps
        if self._steps_since_swap >= self.settings.swap_steps:
            self.swap()

    def swap(self) -> None:
        self._steps_since_swap, self.own.graph = 0, self._latest.graph
        self.opponent = self.own
        if self._random.random() >= self.settings.play_against_latest_model_ratio:
            self.opponent = self._snapshots[self._random.integers(len(self._snapshots))]
        if self.opponent.graph is not self.opponent_policy.graph:
            self.opponent_policy.load(self.opponent.graph)

    def score(self, episode: Episode, opponents: Sequence[Rated]) -> None:
        """The last reward's sign says who won. A time limit is a draw that moves no rating."""
        if episode.left_early:
            return
        outcome = 0 if episode.interrupted else int(np.sign(episode.last_reward))
        self._outcomes[outcome] += 1
        if opponents and not episode.interrupted:
            change = elo_change(self.own.elo, sum(rated.elo for rated in opponents) / len(opponents), outcome)
            self.own.elo += change
            for rated in opponents:
                rated.elo -= change / len(opponents)

    def take_scalars(self) -> dict[str, float]:
        outcomes, self._outcomes = self._outcomes, Counter()
        total = outcomes.total()
        rates = {f"Self-play/{name} Rate": outcomes[key] / total for key, name in _OUTCOMES.items() if total}
        return {"Self-play/ELO": self.own.elo, **rates}

    def state(self, learning_team: int | None) -> RosterState:
        return RosterState(
            self.own.elo,
            [Rated(rated.graph, rated.elo) for rated in self._snapshots],
            self._steps_since_snapshot,
            self.steps_in_turn,
            learning_team,
            self._steps_since_swap,
            next((index for index, rated in enumerate(self._snapshots) if rated is self.opponent), None),
        )


class League:
    """Decides which team learns, over all the behaviors that have self_play."""

    def __init__(self, emit: Emit) -> None:
        self.learning_team: int | None = None
        self.rosters: dict[str, Roster] = {}
        self._emit = emit
        self._idle_teams: set[int] = set()
        self._steps_waiting = self._steps_learned = 0
        self._has_warned_of_no_rival = False

    def join(self, behavior: str, roster: Roster, learning_team: int | None) -> None:
        self.rosters = self.rosters | {behavior: roster}  # a new dict, since other threads read it
        if self.learning_team is None:
            self.learning_team = learning_team

    def is_learning(self, behavior: str, team: int, steps: int) -> bool:
        """Also counts the steps. The first team to be seen learns first."""
        roster = self.rosters[behavior]
        roster.teams.add(team)
        if self.learning_team is None:
            self.learning_team = team
        if steps:
            self._idle_teams.discard(team)
        if team != self.learning_team:
            self._steps_waiting += steps
            roster.count_opposing(steps)
            return False
        if steps:
            self._steps_waiting = 0
        if not roster.is_finished:
            roster.count_learning(steps)
            self._steps_learned += steps
        return True

    def score(self, behavior: str, episodes: Sequence[Episode]) -> None:
        opponents = [
            roster.opponent for roster in self.rosters.values() if roster.teams - {self.learning_team}
        ]
        for episode in episodes:
            self.rosters[behavior].score(episode, opponents)

    def is_idle(self, behavior: str) -> bool:
        teams = self.rosters[behavior].teams if behavior in self.rosters else set()
        return bool(teams) and teams <= self._idle_teams

    def advance(self) -> bool:
        """Whether another team learns from now on."""
        team, rosters = self.learning_team, self.rosters.values()
        if team is None:
            return False
        swap_steps = max(roster.settings.swap_steps for roster in rosters)
        patience = max(_MIN_PATIENCE, _PATIENCE_IN_SWAPS * swap_steps)
        if self._steps_waiting > patience and team not in self._idle_teams:
            self._warn(
                f"Team {team}{self._behaviors_of(team)} has not acted during {self._steps_waiting:,} steps "
                "of the others, so it loses its turn to learn. Check that its agents are active and ask "
                "for decisions."
            )
            self._idle_teams.add(team)
        if team in self._idle_teams:
            return self._pass_turn(team)
        playing = [roster for roster in rosters if team in roster.teams]
        if not self._has_warned_of_no_rival and self._steps_learned > _MIN_PATIENCE:
            self._has_warned_of_no_rival = True
            if self._teams(lambda roster: True) == {team}:
                self._warn(
                    f"Self-play has no opponent: only team {team}{self._behaviors_of(team)} has acted. Give "
                    "the other side another Team Id in its Behavior Parameters, and self_play in the config."
                )
        if playing and all(roster.is_finished for roster in playing):
            return self._pass_turn(team)
        if any(roster.steps_in_turn >= roster.settings.team_change for roster in playing):
            return self._pass_turn(team)
        return False

    def _pass_turn(self, team: int) -> bool:
        waiting = self._teams(lambda roster: not roster.is_finished) - self._idle_teams - {team}
        if not waiting:
            return False
        self.learning_team = min(waiting, key=lambda other: (other < team, other))
        self._steps_waiting = 0
        for roster in self.rosters.values():
            roster.steps_in_turn = 0
            roster.swap()
        self._emit(Notice(f"Team {self.learning_team}{self._behaviors_of(self.learning_team)} learns now."))
        return True

    def _teams(self, counts: Callable[[Roster], bool]) -> set[int]:
        return {team for roster in self.rosters.values() if counts(roster) for team in roster.teams}

    def _behaviors_of(self, team: int) -> str:
        names = [name for name, roster in self.rosters.items() if team in roster.teams]
        return f" ({', '.join(names)})" if names else ""

    def _warn(self, text: str) -> None:
        self._emit(Notice(text, is_warning=True))
