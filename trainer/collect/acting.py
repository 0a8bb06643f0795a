"""One behavior's agents in the games of one collector: their episodes, and the choice of their actions."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from communicator.game import DECISION, Actions, Steps, Verdict
from trainer.collect.episodes import EpisodeTracker, Tracked
from trainer.collect.hindsight import Hindsight
from trainer.collect.lookout import Lookout
from trainer.collect.nan_filter import NanFilter
from trainer.collect.policy import Player
from trainer.config.behavior import BehaviorSettings
from trainer.events import Emit
from trainer.experience.rollout import Choices


class Traits(NamedTuple):
    """All that acting needs of a behavior's settings."""

    normalizes: bool
    lists_mates: bool
    is_deterministic: bool

    @classmethod
    def of(cls, settings: BehaviorSettings) -> "Traits":
        normalizes = all(network.normalize for network in settings.networks.values())
        return cls(normalizes, settings.learns_from_teammates, settings.network_settings.deterministic)


class Books(Protocol):
    """Keeps count of what is played: the brain, or in another process its deputy."""

    @property
    def is_finished(self) -> bool: ...

    def opponent_for(self, team: int, decision_count: int) -> Player | None:
        """None if the team is learning."""

    def count(self, steps: Steps, tracked: Tracked, choices: Choices | None) -> None: ...


class Acting:
    def __init__(
        self,
        name: str,
        policy: Player,
        traits: Traits,
        books: Books,
        emit: Emit,
        serials: Iterator[int] | None = None,
    ) -> None:
        self.lookout = Lookout(name, emit)
        self.exchange_count = 0
        self.games_in_exchange: set[int] = set()  # two teams in one exchange count as one
        self._policy, self._traits, self._books = policy, traits, books
        self._serials = serials or itertools.count()
        self._nan_filter = NanFilter(traits.normalizes, emit)
        self._trackers: dict[tuple[int, int], EpisodeTracker] = {}  # by game and team
        self._hindsights: dict[int, Hindsight] = {}  # by game

    def respond(self, game: int, steps: Steps) -> Actions:
        if not steps.is_provisional:
            return self._play(game, steps, self._policy)
        if game not in self._hindsights:
            self._hindsights[game] = Hindsight(self._policy)
        return self._hindsights[game].act(steps)

    def settle(self, game: int, verdicts: Sequence[Verdict]) -> None:
        for steps, made in self._hindsights[game].settle(verdicts) if game in self._hindsights else ():
            self.games_in_exchange.discard(game)  # each came in an exchange of its own
            self._play(game, steps, made)

    def forget_agents(self, game: int) -> None:
        self._trackers = {key: tracker for key, tracker in self._trackers.items() if key[0] != game}
        self._hindsights.pop(game, None)

    def trackers(self, only_team: int | None = None) -> list[EpisodeTracker]:
        return [tracker for (_, team), tracker in self._trackers.items() if only_team in (None, team)]

    def oldest_open_serial(self) -> int:
        """Every episode with a lower number is over."""
        serials = (tracker.open_episodes() for tracker in self._trackers.values())
        return int(np.concatenate([*serials, [next(self._serials)]]).min())

    def _play(self, game: int, steps: Steps, policy: Player) -> Actions:
        steps, broken = self._nan_filter.clean(game, steps)
        tracker = self._trackers.get((game, steps.team)) or self._add_tracker(game, steps.team)
        opponent = self._books.opponent_for(steps.team, steps.decision_count)
        tracked = tracker.track(steps, broken)
        actions, choices, memories = (opponent or policy).act(steps, tracked.memories)
        if memories is not None:
            tracker.remember(tracked, memories)
        if not (opponent or self._books.is_finished or (broken is not None and broken.all())):
            if game not in self.games_in_exchange:
                self.games_in_exchange.add(game)
                self.exchange_count += 1
            self.lookout.see(game, steps, actions)
            self._books.count(steps, tracked, choices)
        if steps.decision_count < len(steps.agent_ids):
            deciding = steps.kinds == DECISION
            return Actions(actions.continuous[deciding], actions.discrete[deciding])
        return actions

    def _add_tracker(self, game: int, team: int) -> EpisodeTracker:
        tracker = EpisodeTracker(self._serials, self._policy.memory_size, self._traits.lists_mates)
        self._trackers[game, team] = tracker
        return tracker
