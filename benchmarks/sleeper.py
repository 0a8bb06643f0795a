"""A Python game that takes 10 ms a step, and next to none of the processor."""

import time
from typing import Any

import gymnasium


class Sleeper(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self) -> None:
        super().__init__(gymnasium.make("CartPole-v1").unwrapped)

    def step(self, action: Any) -> Any:
        time.sleep(0.01)
        return self.env.step(action)
