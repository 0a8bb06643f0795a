"""What every kind of stepped game has in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from communicator.bridges.frames import Frames
from communicator.game import Actions, Aggregation, Orders, Stat, Steps, Verdict
from communicator.parameters import Parameters


class Exchange(NamedTuple):
    steps: Sequence[Steps]
    stats: Sequence[Stat] = ()
    verdicts: Sequence[Verdict] = ()
    notices: Sequence[tuple[str, bool]] = ()  # the text, and whether it is a warning


class World(ABC):
    """Some instances of one environment, which step together."""

    def __init__(self, instances: Sequence[Any], seed: int, frames: Frames) -> None:
        self._instances, self._frames = instances, frames
        self._parameters = Parameters()
        self._stats: list[Stat] = []
        # Not the seed plus the index, which the next game's instances would share.
        self._first_seeds = dict(enumerate(np.random.SeedSequence(seed).generate_state(len(instances)) // 2))

    def advance(self, actions: Sequence[Actions] | None, orders: Orders | None) -> Exchange:
        """`actions` answer the latest exchange. With none, every episode begins anew."""
        for name, parameter in orders.parameters.items() if orders else ():
            self._parameters.set(name, parameter)
        self._stats = []
        steps = self._begin() if actions is None or (orders and orders.reset) else self._step(actions)
        return Exchange(steps, self._stats)

    @abstractmethod
    def _begin(self) -> list[Steps]: ...

    @abstractmethod
    def _step(self, actions: Sequence[Actions]) -> list[Steps]: ...

    def _reset(self, index: int) -> tuple[Any, Any]:
        seed, options = self._first_seeds.pop(index, None), self._parameters.draw_all()
        arguments: dict[str, Any] = {"options": options} if options else {}
        return self._instances[index].reset(seed=None if seed is None else int(seed), **arguments)

    def _note_success(self, info: Mapping[str, Any]) -> None:
        if "is_success" in info:
            self._stats.append(Stat("is_success", float(info["is_success"]), Aggregation.AVERAGE))
