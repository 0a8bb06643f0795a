"""An exchange and its actions as plain bytes. Pickling arrays takes longer than a small game's step."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from communicator.game import Actions, Array, Steps

_Key = tuple[str, int]  # behavior and team


class Packer:
    """At the game's end. What never changes is sent once."""

    def __init__(self) -> None:
        self._sent: set[_Key] = set()
        self._latest: Sequence[Steps] = ()

    def pack_steps(self, exchange: Sequence[Steps]) -> list[Any]:
        self._latest, packed = exchange, []
        for steps in exchange:
            key = steps.behavior, steps.team
            first = None if key in self._sent else steps
            packed.append((key, first, steps.agent_ids, [column.tobytes() for column in _columns(steps)]))
            self._sent.add(key)
        return packed

    def unpack_actions(self, packed: list[Any]) -> list[Actions]:
        return [
            Actions(
                np.ndarray(
                    (steps.decision_count, steps.spec.action_spec[0]), np.float32, bytearray(continuous)
                ),
                np.ndarray(
                    (steps.decision_count, len(steps.spec.action_spec[1])), np.int64, bytearray(discrete)
                ),
            )
            for steps, (continuous, discrete) in zip(self._latest, packed, strict=True)
        ]


class Unpacker:
    """At the trainer's end."""

    def __init__(self) -> None:
        self._firsts: dict[_Key, tuple[Steps, list[Array]]] = {}

    def unpack_steps(self, packed: list[Any]) -> list[Steps]:
        exchange = []
        for key, first, agent_ids, contents in packed:
            if first:
                self._firsts[key] = first, _columns(first)
            first, examples = self._firsts[key]
            kinds, rewards, group_rewards, group_ids, allowed, *seen = (
                np.ndarray((len(agent_ids), *example.shape[1:]), example.dtype, content)
                for example, content in zip(examples, contents, strict=True)
            )
            columns = kinds, seen, rewards, group_rewards, group_ids, allowed
            steps = Steps(key[0], key[1], first.spec, agent_ids, *columns)
            steps.interface, steps.is_provisional = first.interface, first.is_provisional
            exchange.append(steps)
        return exchange


def pack_actions(answers: Sequence[Actions]) -> list[Any]:
    return [
        (np.asarray(continuous, np.float32).tobytes(), np.asarray(discrete, np.int64).tobytes())
        for continuous, discrete in answers
    ]


def _columns(steps: Steps) -> list[Array]:
    columns = steps.kinds, steps.rewards, steps.group_rewards, steps.group_ids, steps.allowed_actions
    return [*columns, *steps.observations]
