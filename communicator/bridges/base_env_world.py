"""Any `BaseEnv` of mlagents_envs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mlagents_envs.base_env import (
    ActionSpec,
    ActionTuple,
    BehaviorSpec,
    DimensionProperty,
    ObservationSpec,
    ObservationType,
)

from communicator.bridges.frames import Frames
from communicator.bridges.world import Exchange, World
from communicator.errors import GameError
from communicator.game import DECISION, DONE, INTERRUPTED, Actions, Array, Orders, Steps
from communicator.unity.images import shape_is_hwc
from communicator.unity.records import split_wire_name


class BaseEnvWorld(World):
    def __init__(self, instances: Sequence[Any], seed: int, frames: Frames) -> None:
        super().__init__(instances, seed, frames)
        if frames != Frames():
            raise GameError("A BaseEnv stacks and sizes its own sensors. Leave out the settings for frames.")
        self._asking: list[tuple[Any, str]] = []
        self._specs: dict[str, BehaviorSpec] = {}

    def advance(self, actions: Sequence[Actions] | None, orders: Orders | None) -> Exchange:
        if orders and orders.parameters:
            raise GameError(
                "A BaseEnv has no way to take environment parameters. Remove them, or for a Unity game give "
                "the path of its build."
            )
        return super().advance(actions, orders)

    def _begin(self) -> list[Steps]:
        for env in self._instances:
            env.reset()
        return self._taken()

    def _step(self, actions: Sequence[Actions]) -> list[Steps]:
        for (env, name), (continuous, discrete) in zip(self._asking, actions, strict=True):
            if len(continuous):
                env.set_actions(name, ActionTuple(continuous, discrete))
        for env in self._instances:
            env.step()
        return self._taken()

    def _taken(self) -> list[Steps]:
        self._asking, taken = [], []
        for index, env in enumerate(self._instances):
            for name, spec in env.behavior_specs.items():
                decisions, endings = env.get_steps(name)
                if len(decisions) or len(endings):
                    self._asking.append((env, name))
                    taken.append(self._steps(index, name, spec, decisions, endings))
        return taken

    def _steps(self, index: int, name: str, spec: Any, decisions: Any, endings: Any) -> Steps:
        parts, instance_count = [part for part in (endings, decisions) if len(part)], len(self._instances)

        def joined(field: str, dtype: type) -> Array:
            return np.concatenate([getattr(part, field) for part in parts]).astype(dtype)

        kinds = np.append(np.where(endings.interrupted, INTERRUPTED, DONE), [DECISION] * len(decisions))
        allowed = np.ones((len(kinds), sum(spec.action_spec.discrete_branches)), np.bool_)
        if len(decisions) and decisions.action_mask:
            allowed[len(endings) :] = np.hstack(decisions.action_mask) == 0
        observations = []
        for sensor, *values in zip(spec.observation_specs, *(part.obs for part in parts), strict=True):
            seen = np.concatenate(values, dtype=np.float32)
            observations.append(seen.transpose(0, 3, 1, 2) if _has_channels_last(sensor) else seen)
        if name not in self._specs:
            size, branches = spec.action_spec
            actions = ActionSpec(int(size), tuple(map(int, branches)))
            self._specs[name] = BehaviorSpec([_own(sensor) for sensor in spec.observation_specs], actions)
        groups = joined("group_id", np.int32)
        return Steps(
            *split_wire_name(name),
            spec=self._specs[name],
            agent_ids=(joined("agent_id", np.int64) * instance_count + index).tolist(),
            kinds=kinds.astype(np.int8),
            observations=observations,
            rewards=joined("reward", np.float32),
            group_rewards=joined("group_reward", np.float32),
            group_ids=(groups * instance_count + index) * (groups != 0),
            allowed_actions=allowed,
        )


def _has_channels_last(sensor: Any) -> bool:
    """Releases before 1.0 have them last, and say so only through the axes' properties."""
    return len(sensor.shape) == 3 and shape_is_hwc(
        sensor.dimension_property, sensor.shape[2] < sensor.shape[0]
    )


def _own(sensor: Any) -> ObservationSpec:
    order = (2, 0, 1) if _has_channels_last(sensor) else range(len(sensor.shape))
    return ObservationSpec(
        tuple(int(sensor.shape[axis]) for axis in order),
        tuple(DimensionProperty(sensor.dimension_property[axis]) for axis in order),
        ObservationType(sensor.observation_type.value),
        sensor.name,
    )
