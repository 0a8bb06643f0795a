"""A Unity behavior's sensors and actions as Gymnasium's spaces."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from mlagents_envs.base_env import ActionTuple, BehaviorSpec

from communicator.game import Array
from trainer.config.sensors import IMAGE


class Spaces:
    """Several sensors make a Dict of obs_0, obs_1 and so on. Both kinds of action make a Dict of the two."""

    def __init__(self, spec: BehaviorSpec, uint8_visual: bool) -> None:
        self._size, self._branches = spec.action_spec
        self._is_bytes = [uint8_visual and len(sensor.shape) == IMAGE for sensor in spec.observation_specs]
        sensors = {
            f"obs_{index}": spaces.Box(0, 255, sensor.shape, np.uint8)
            if self._is_bytes[index]
            else spaces.Box(-np.inf, np.inf, sensor.shape, np.float32)
            for index, sensor in enumerate(spec.observation_specs)
        }
        kinds: dict[str, spaces.Space[Any]] = {}
        if self._size:
            kinds["continuous"] = spaces.Box(-1, 1, (self._size,), np.float32)
        if branches := self._branches:
            kinds["discrete"] = (
                spaces.MultiDiscrete(branches) if branches[1:] else spaces.Discrete(branches[0])
            )
        self.observation, self.action = (
            next(iter(parts.values())) if len(parts) == 1 else spaces.Dict(dict(parts))
            for parts in (sensors, kinds)
        )

    def observed(self, sensors: Sequence[Array]) -> Any:
        """For one agent, or for a batch."""
        values = [
            np.rint(seen.clip(0, 1) * 255).astype(np.uint8) if is_bytes else seen.copy()
            for seen, is_bytes in zip(sensors, self._is_bytes, strict=True)
        ]
        return values[0] if len(values) == 1 else {f"obs_{index}": seen for index, seen in enumerate(values)}

    def for_unity(self, actions: Any, count: int) -> ActionTuple:
        if not (self._size and self._branches):
            actions = {"continuous" if self._size else "discrete": actions}
        widths = {"continuous": self._size, "discrete": len(self._branches)}
        return ActionTuple(
            **{kind: np.reshape(actions.get(kind, ()), (count, width)) for kind, width in widths.items()}
        )

    def allowed(self, forbidden: Sequence[Array], row: int) -> Any:
        """One agent's mask, as the action space's `sample` takes it."""
        masks = tuple((branch[row] == 0).astype(np.int8) for branch in forbidden)
        discrete = masks if masks[1:] else masks[0]
        return {"continuous": None, "discrete": discrete} if self._size else discrete
