"""What a collector in another process and a behavior's brain tell each other."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from communicator.game import Array, Steps
from trainer.collect.episodes import Census, Tracked
from trainer.experience.rollout import Choices, Company


class Played(NamedTuple):
    """Records that count. Their images are packed."""

    steps: Steps
    tracked: Tracked
    choices: Choices

    @classmethod
    def joined(cls, parts: Sequence["Played"]) -> "Played":
        """As if they had come in one exchange. What only acting needs is left out."""
        all_steps, all_tracked, all_choices = zip(*parts, strict=True)

        def column(owners: Sequence[object], name: str) -> Array:
            return np.concatenate([getattr(owner, name) for owner in owners])

        names = "kinds", "rewards", "group_rewards", "group_ids", "allowed_actions"
        steps = dataclasses.replace(
            all_steps[0],
            agent_ids=[agent_id for one in all_steps for agent_id in one.agent_ids],
            observations=list(
                map(np.concatenate, zip(*(one.observations for one in all_steps), strict=True))
            ),
            **{name: column(all_steps, name) for name in names},
        )
        companies = [one.company for one in all_tracked if one.company]
        tracked = Tracked(
            column(all_tracked, "serials"),
            column(all_tracked, "positions"),
            np.zeros(0),
            np.zeros(0),
            [episode for one in all_tracked for episode in one.completed],
            Company.joined(companies) if companies else None,
        )
        return cls(steps, tracked, Choices(*map(np.concatenate, zip(*all_choices, strict=True))))


class Chunk(NamedTuple):
    """One behavior's play since its last chunk, all of it under one brief."""

    played: Played | None
    exchange_count: int
    team_steps: Mapping[int, int]  # with those of opponents
    census: Census
    policy_version: int


class Brief(NamedTuple):
    """How a behavior is to be played."""

    graph: bytes | None  # None if it has not changed
    opponent_graph: bytes | None
    policy_version: int  # how many updates it has had
    learning_team: int | None  # None without self-play
    is_finished: bool
    chunk_steps: int
