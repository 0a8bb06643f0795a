"""For a game that knows only later what a step was worth: holds its records until their verdicts come."""

import dataclasses
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from communicator.game import DROPPED, Actions, Array, Steps, Verdict
from trainer.collect.policy import Player
from trainer.experience.rollout import Choices


class Made(NamedTuple):
    """Stands in for a player whose choice has been made already."""

    actions: Actions
    choices: Choices | None
    memory_size: int = 0

    def act(self, steps: Steps, memories: Array) -> tuple[Actions, Choices | None, None]:
        return self.actions, self.choices, None


class Hindsight:
    """For one game. It has one agent, whose id is new in each episode."""

    def __init__(self, player: Player) -> None:
        self._player = player
        self._waiting: deque[tuple[Steps, Made]] = deque()
        self._agent_ids: list[int] = []
        self._memories: Array | None = None

    def act(self, steps: Steps) -> Actions:
        if self._memories is None or steps.agent_ids != self._agent_ids:
            self._agent_ids = steps.agent_ids
            self._memories = np.zeros((1, self._player.memory_size), np.float32)
        actions, choices, self._memories = self._player.act(steps, self._memories)
        self._waiting.append((steps, Made(actions, choices)))
        return actions

    def settle(self, verdicts: Sequence[Verdict]) -> Iterator[tuple[Steps, Made]]:
        for kind, reward in verdicts:
            steps, made = self._waiting.popleft()
            if kind != DROPPED:
                kinds, rewards = np.array([kind], np.int8), np.array([reward], np.float32)
                yield dataclasses.replace(steps, kinds=kinds, rewards=rewards, is_provisional=False), made
