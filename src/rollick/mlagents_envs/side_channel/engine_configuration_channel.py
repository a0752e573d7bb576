"""The side channel that sets Unity's window size, speed and quality."""

from enum import IntEnum
from uuid import UUID

from rollick.mlagents_envs.exception import UnityCommunicationException, UnitySideChannelException
from rollick.mlagents_envs.side_channel import IncomingMessage, SideChannel
from rollick.unity.side_channels import ENGINE, write_engine
from rollick.unity.side_channels import EngineConfig as EngineConfig


class EngineConfigurationChannel(SideChannel):
    """The channel that sets Unity's window, quality and clock."""

    class ConfigurationType(IntEnum):
        """The number at the start of each message, which says what it sets."""

        SCREEN_RESOLUTION, QUALITY_LEVEL, TIME_SCALE = 0, 1, 2
        TARGET_FRAME_RATE, CAPTURE_FRAME_RATE = 3, 4

    def __init__(self) -> None:
        super().__init__(UUID(bytes_le=ENGINE))

    def on_message_received(self, msg: IncomingMessage) -> None:
        raise UnityCommunicationException(
            "The game wrote to the engine's channel, which it only reads."
        )

    def set_configuration_parameters(
        self,
        width: int | None = None,
        height: int | None = None,
        quality_level: int | None = None,
        time_scale: float | None = None,
        target_frame_rate: int | None = None,
        capture_frame_rate: int | None = None,
    ) -> None:
        if (width is None) != (height is None):
            raise UnitySideChannelException("Give both `width` and `height`, or neither.")
        config = EngineConfig(
            width, height, quality_level, time_scale, target_frame_rate, capture_frame_rate
        )
        self._queue_frames(write_engine(config))

    def set_configuration(self, config: EngineConfig) -> None:
        self.set_configuration_parameters(*config)
