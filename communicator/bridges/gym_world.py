"""Gymnasium environments. Each instance is one agent."""

from collections.abc import Sequence
from typing import Any

from communicator.bridges.cast import Cast
from communicator.bridges.frames import Frames
from communicator.bridges.interface import MASK_KEY, Interface
from communicator.bridges.world import World
from communicator.game import Actions, Steps


class GymWorld(World):
    def __init__(self, instances: Sequence[Any], seed: int, frames: Frames) -> None:
        super().__init__(instances, seed, frames)
        first = instances[0]
        name = first.spec.id.rpartition("/")[2] if first.spec else type(first.unwrapped).__name__
        self._cast = Cast(name, Interface.of_spaces(first.observation_space, first.action_space, frames))
        # The method that sb3-contrib's MaskablePPO calls.
        self._maskers = [
            env.get_wrapper_attr("action_masks") if env.has_wrapper_attr("action_masks") else None
            for env in instances
        ]

    def _begin(self) -> list[Steps]:
        for index in range(len(self._instances)):
            self._begin_episode(index)
        return self._taken()

    def _step(self, actions: Sequence[Actions]) -> list[Steps]:
        for index, action in enumerate(self._cast.translator.for_game(actions[0])):
            observation, reward, terminated, truncated, info = self._instances[index].step(action)
            if terminated or truncated:
                self._cast.end(index, observation, _number(reward), terminated)
                self._note_success(info)
                self._begin_episode(index)
            else:
                self._decide(index, observation, _number(reward), info)
        return self._taken()

    def _begin_episode(self, index: int) -> None:
        self._cast.translator.forget(index)
        observation, info = self._reset(index)
        self._decide(index, observation, 0.0, info)

    def _decide(self, index: int, observation: Any, reward: float, info: dict[str, Any]) -> None:
        masker = self._maskers[index]
        self._cast.decide(index, observation, reward, masker() if masker else info.get(MASK_KEY))

    def _taken(self) -> list[Steps]:
        steps = self._cast.take()
        assert steps
        return [steps]


def _number(reward: Any) -> float:
    """Arithmetic on a Box action often leaves it in an array of one."""
    return reward.item() if hasattr(reward, "item") else float(reward)
