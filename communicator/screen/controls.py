"""Between the policy's actions and what is held."""

import numpy as np
from mlagents_envs.base_env import ActionSpec

from communicator.game import Actions, Array
from communicator.screen.inputs import Inputs
from communicator.screen.plan import Plan


class Controls:
    """Choice 0 of each branch holds nothing."""

    def __init__(self, plan: Plan) -> None:
        self._branches: list[list[Inputs]] = [[Inputs(), *choices] for choices in plan.actions.values()]
        self._axes = plan.continuous
        sizes = tuple(map(len, self._branches))
        self.spec = ActionSpec(len(self._axes), sizes)
        self.width = len(self._axes) + sum(sizes)
        self._starts = len(self._axes) + np.cumsum(sizes, dtype=int) - sizes
        self.idle = Actions(np.zeros((1, len(self._axes)), np.float32), np.zeros((1, len(sizes)), np.int64))

    def inputs(self, actions: Actions) -> Inputs:
        amounts = actions.continuous[0].clip(-1, 1) * list(self._axes.values())
        chosen = (branch[choice] for branch, choice in zip(self._branches, actions.discrete[0], strict=True))
        return Inputs.together([Inputs(axes=tuple(zip(self._axes, amounts.tolist(), strict=True))), *chosen])

    def nearest(self, held: Inputs) -> Actions:
        """The actions that come closest to what a person did."""
        moved = dict(held.axes)

        def distance(branch: list[Inputs], choice: Inputs) -> tuple[int, int, float]:
            amounts = dict(choice.axes)
            axes = {name for other in branch for name, _ in other.axes}
            missed = sum(abs(amounts.get(name, 0) - moved.get(name, 0)) for name in axes)
            return len(choice.buttons - held.buttons), -len(choice.buttons), missed

        discrete = [
            branch.index(min(branch, key=lambda one: distance(branch, one))) for branch in self._branches
        ]
        continuous = [moved.get(name, 0) / full for name, full in self._axes.items()]
        return Actions(np.array([continuous], np.float32).clip(-1, 1), np.array([discrete], np.int64))

    def as_observation(self, actions: Actions) -> Array:
        """The continuous actions, then a one-hot row for each branch."""
        values = np.zeros(self.width, np.float32)
        values[: len(self._axes)] = actions.continuous[0]
        values[self._starts.astype(int) + actions.discrete[0]] = 1
        return values

    def from_observation(self, values: Array) -> Actions:
        count = len(self._axes)
        discrete = np.flatnonzero(values[count:]) + count - self._starts.astype(int)
        return Actions(values[None, :count], discrete[None])
