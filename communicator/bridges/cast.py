"""Gathers the records of one behavior's agents into `Steps`."""

from typing import Any

import numpy as np

from communicator.bridges.interface import Interface
from communicator.bridges.translator import Translator
from communicator.game import DECISION, DONE, INTERRUPTED, Array, Steps

_Record = tuple[int, int, float, Array, list[Array]]  # agent, kind, reward, allowed actions, observations


class Cast:
    def __init__(self, behavior: str, interface: Interface) -> None:
        self.behavior, self.translator = behavior, Translator(interface)
        self.deciding: list[int] = []  # the agents that the latest steps ask actions for
        self._interface = interface.model_dump_json()
        self._endings: list[_Record] = []
        self._decisions: list[_Record] = []

    def decide(self, agent: int, observation: Any, reward: float, mask: Any) -> None:
        translator = self.translator
        allowed = translator.allowed(observation, mask)
        self._decisions.append((agent, DECISION, reward, allowed, translator.observe(agent, observation)))

    def end(self, agent: int, observation: Any, reward: float, terminated: bool) -> None:
        """An episode that is both terminated and truncated has truly ended."""
        translator, kind = self.translator, DONE if terminated else INTERRUPTED
        allowed = translator.allowed(observation)
        self._endings.append((agent, kind, reward, allowed, translator.observe(agent, observation)))
        translator.forget(agent)

    def take(self) -> Steps | None:
        records, self.deciding = self._endings + self._decisions, [record[0] for record in self._decisions]
        self._endings, self._decisions = [], []
        if not records:
            return None
        agents, kinds, rewards, allowed, seen = zip(*records, strict=True)
        return Steps(
            behavior=self.behavior,
            team=0,
            spec=self.translator.spec,
            agent_ids=list(agents),
            kinds=np.array(kinds, np.int8),
            observations=[np.array(values) for values in zip(*seen, strict=True)],
            rewards=np.array(rewards, np.float32),
            group_rewards=np.zeros(len(agents), np.float32),
            group_ids=np.zeros(len(agents), np.int32),
            allowed_actions=np.array(allowed),
            interface=self._interface,
        )
