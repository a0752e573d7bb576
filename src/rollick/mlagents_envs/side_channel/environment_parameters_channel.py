"""Environment parameters: constants, and samplers that the game draws from."""

from collections.abc import Sequence
from enum import IntEnum
from uuid import UUID

from rollick.core.parameters import Sampler
from rollick.mlagents_envs.exception import UnityCommunicationException
from rollick.mlagents_envs.side_channel import IncomingMessage, SideChannel
from rollick.unity.side_channels import PARAMETERS, write_parameters


class EnvironmentParametersChannel(SideChannel):
    """The channel that sets environment parameters, to numbers or to samplers."""

    class EnvironmentDataTypes(IntEnum):
        """The number in each message that says whether it holds a constant or a sampler."""

        FLOAT, SAMPLER = 0, 1

    class SamplerTypes(IntEnum):
        """The number in a sampler's message that says which distribution it draws from."""

        UNIFORM, GAUSSIAN, MULTIRANGEUNIFORM = 0, 1, 2

    def __init__(self) -> None:
        super().__init__(UUID(bytes_le=PARAMETERS))

    def on_message_received(self, msg: IncomingMessage) -> None:
        raise UnityCommunicationException(
            "The game wrote to the parameters' channel, which it only reads."
        )

    def set_float_parameter(self, key: str, value: float) -> None:
        self._set(key, Sampler("constant", (value,)))

    def set_uniform_sampler_parameters(
        self, key: str, min_value: float, max_value: float, seed: int
    ) -> None:
        self._set(key, Sampler("uniform", (min_value, max_value), seed))

    def set_gaussian_sampler_parameters(
        self, key: str, mean: float, st_dev: float, seed: int
    ) -> None:
        self._set(key, Sampler("gaussian", (mean, st_dev), seed))

    def set_multirangeuniform_sampler_parameters(
        self, key: str, intervals: Sequence[tuple[float, float]], seed: int
    ) -> None:
        ends = tuple(end for interval in intervals for end in interval)
        self._set(key, Sampler("multirangeuniform", ends, seed))

    def _set(self, key: str, sampler: Sampler) -> None:
        self._queue_frames(write_parameters({key: sampler}))
