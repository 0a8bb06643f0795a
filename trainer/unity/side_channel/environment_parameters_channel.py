"""What C# reads from Academy.Instance.EnvironmentParameters."""

from collections.abc import Sequence

from communicator.game import Parameter
from communicator.unity import side_channels
from trainer.unity.side_channel.side_channel import IncomingMessage, SideChannel


class EnvironmentParametersChannel(SideChannel):
    def __init__(self) -> None:
        super().__init__(side_channels.PARAMETERS)

    def on_message_received(self, msg: IncomingMessage) -> None:
        """Unity sends none."""

    def set_float_parameter(self, key: str, value: float) -> None:
        self._set(key, Parameter("constant", (value,)))

    def set_uniform_sampler_parameters(self, key: str, min_value: float, max_value: float, seed: int) -> None:
        self._set(key, Parameter("uniform", (min_value, max_value), seed))

    def set_gaussian_sampler_parameters(self, key: str, mean: float, st_dev: float, seed: int) -> None:
        self._set(key, Parameter("gaussian", (mean, st_dev), seed))

    def set_multirangeuniform_sampler_parameters(
        self, key: str, intervals: Sequence[tuple[float, float]], seed: int
    ) -> None:
        self._set(key, Parameter("multirangeuniform", tuple(end for pair in intervals for end in pair), seed))

    def _set(self, key: str, parameter: Parameter) -> None:
        self._queue_framed(side_channels.pack_parameter(key, parameter))
