"""Stands in for a behavior's brain, in a collector that is in another process."""

import dataclasses
from collections import Counter
from collections.abc import Iterator

from communicator.game import Steps
from trainer.collect.acting import Acting, Traits
from trainer.collect.chunks import Brief, Chunk, Played
from trainer.collect.episodes import Census, Tracked
from trainer.collect.policy import Player, Policy
from trainer.events import Emit
from trainer.experience import pictures
from trainer.experience.rollout import Choices


class Deputy:
    def __init__(
        self, name: str, policy: Policy, traits: Traits, brief: Brief, serials: Iterator[int], emit: Emit
    ) -> None:
        self.acting = Acting(name, policy, traits, self, emit, serials)
        self._policy, self._opponent = policy, policy.twin()
        self._lists_mates = traits.lists_mates
        self._played: list[Played] = []
        self._team_steps: Counter[int] = Counter()
        self._planes: pictures.Planes = {}
        self.follow(brief)

    @property
    def has_a_chunk(self) -> bool:
        return max(self._team_steps.values(), default=0) >= self._chunk_steps and not self.is_finished

    def follow(self, brief: Brief) -> None:
        """Only between two chunks."""
        graph, opponent_graph, self._version, self._learning_team, self.is_finished, self._chunk_steps = brief
        if graph and graph is not self._policy.graph:
            self._policy.load(graph)
        if opponent_graph:
            self._opponent.load(opponent_graph)

    def opponent_for(self, team: int, decision_count: int) -> Player | None:
        self._team_steps[0 if self._learning_team is None else team] += decision_count
        return None if self._learning_team in (None, team) else self._opponent

    def count(self, steps: Steps, tracked: Tracked, choices: Choices | None) -> None:
        assert choices
        if any(seen.ndim == 4 for seen in steps.observations):
            steps = dataclasses.replace(steps, observations=pictures.stored(steps.observations, self._planes))
        company = tracked.company_or_alone() if self._lists_mates else None
        self._played.append(Played(steps, tracked._replace(company=company), choices))

    def take_chunk(self) -> Chunk:
        chunk = Chunk(
            Played.joined(self._played) if self._played else None,
            self.acting.exchange_count,
            self._team_steps,
            Census.of(self.acting.trackers(self._learning_team)),
            self._version,
        )
        self._played, self._team_steps, self._planes, self.acting.exchange_count = [], Counter(), {}, 0
        return chunk
