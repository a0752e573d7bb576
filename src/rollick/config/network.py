"""The `network_settings` section."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from rollick.config.section import Section
from rollick.config.values import AnyCase, Count, Int, Positive

EncoderName = Literal["simple", "nature_cnn", "resnet", "match3", "fully_connected"]


class MemorySettings(Section):
    home = "under `memory`, inside `network_settings`"
    lenient = True

    sequence_length: Positive = 64
    memory_size: Annotated[Int, Field(ge=2, multiple_of=2)] = 128


class NetworkSettings(Section):
    home = "under `network_settings`"
    lenient = True
    synonyms: ClassVar = {"use_recurrent": "memory"}

    normalize: bool = False
    hidden_units: Positive = 128
    num_layers: Count = 2
    vis_encode_type: Annotated[EncoderName, AnyCase] = "simple"
    memory: MemorySettings | None = None
    goal_conditioning_type: Annotated[Literal["hyper", "none"], AnyCase] = "hyper"
    deterministic: bool = False

    @property
    def sequence_length(self) -> int:
        return self.memory.sequence_length if self.memory else 1

    @property
    def memory_size(self) -> int:
        return self.memory.memory_size if self.memory else 0
