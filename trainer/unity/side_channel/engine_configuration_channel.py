"""The window, the quality level and the speed of time."""

from typing import NamedTuple

from mlagents_envs.exception import UnitySideChannelException

from communicator.unity import side_channels
from trainer.unity.side_channel.side_channel import IncomingMessage, SideChannel


class EngineConfig(NamedTuple):
    width: int | None
    height: int | None
    quality_level: int | None
    time_scale: float | None
    target_frame_rate: int | None
    capture_frame_rate: int | None

    @staticmethod
    def default_config() -> "EngineConfig":
        return EngineConfig(80, 80, 1, 20.0, -1, 60)


class EngineConfigurationChannel(SideChannel):
    def __init__(self) -> None:
        super().__init__(side_channels.ENGINE)

    def on_message_received(self, msg: IncomingMessage) -> None:
        """Unity sends none."""

    def set_configuration_parameters(
        self,
        width: int | None = None,
        height: int | None = None,
        quality_level: int | None = None,
        time_scale: float | None = None,
        target_frame_rate: int | None = None,
        capture_frame_rate: int | None = None,
    ) -> None:
        self.set_configuration(
            EngineConfig(width, height, quality_level, time_scale, target_frame_rate, capture_frame_rate)
        )

    def set_configuration(self, config: EngineConfig) -> None:
        if (config.width is None) != (config.height is None):
            raise UnitySideChannelException("Give both width and height, or neither.")
        self._queue_framed(side_channels.engine_settings(**config._asdict()))
