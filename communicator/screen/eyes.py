"""From frames to the agent's records."""

import numpy as np

from communicator.bridges.cast import Cast
from communicator.bridges.frames import Frames
from communicator.bridges.interface import Interface, Part
from communicator.game import Actions, Array, Steps
from communicator.screen.controls import Controls
from communicator.screen.plan import Plan


class Eyes:
    """The agent also sees its last action, whose effect the picture may not show yet."""

    def __init__(self, plan: Plan, controls: Controls) -> None:
        self._frames, self._controls = plan.frames, controls
        sensors = [
            Part(("screen",), "image", plan.frames.shape_of((3, 1, 1)), "uint8"),
            Part(("last_action",), "values", (controls.width,)),
        ]
        parts = Interface.of_unity([], controls.spec).controls
        self._cast = Cast(
            plan.name, Interface(sensors=sensors, controls=parts, frames=Frames(plan.frame_stack))
        )
        self._agent = 0

    def begin_episode(self) -> None:
        self._cast.translator.forget(self._agent)
        self._agent += 1

    def record(self, pixels: Array, last_actions: Actions) -> Steps:
        screen = self._frames.shrunk(np.moveaxis(pixels, 2, 0))
        seen = {"screen": screen, "last_action": self._controls.as_observation(last_actions)}
        self._cast.decide(self._agent, seen, 0.0, None)
        steps = self._cast.take()
        assert steps
        steps.is_provisional = True
        return steps
