"""The `network_settings` section."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from rollick.config.sections.section import Section
from rollick.config.sections.values import AnyCase, Count, Int, Positive, name_among
from rollick.core.system.plugins import ENCODER

ENCODERS = ("simple", "nature_cnn", "resnet", "match3", "grid", "coarse", "fully_connected")


class MemorySettings(Section):
    """The `memory` section: the size of a network's LSTM, and the sequences that train it."""

    home = "under `memory`, inside `network_settings`"
    lenient = True

    sequence_length: Positive = Field(default=64, description="steps trained on in a row")
    memory_size: Annotated[Int, Field(ge=2, multiple_of=2)] = Field(
        default=128, description="values remembered; even"
    )


class NetworkSettings(Section):
    """The `network_settings` section: the shape of a network, and how its inputs are scaled."""

    home = "under `network_settings`"
    lenient = True
    synonyms: ClassVar = {"use_recurrent": "memory"}

    normalize: bool = Field(default=False, description="scale vectors by their mean and spread")
    normalize_pictures: bool | None = Field(
        default=None,
        description="scale pictures by the brightness and contrast of the first; auto does",
        exclude_if=lambda value: value is None,
    )
    normalize_entities: bool | None = Field(
        default=None,
        description="rescale an entity list's very large or small features; auto does",
        exclude_if=lambda value: value is None,
    )
    pool_entities: bool | None = Field(
        default=None,
        description="read entity lists with a small, quick encoder; auto does",
        exclude_if=lambda value: value is None,
    )
    hidden_units: Positive = Field(default=128, description="the width of each layer")
    num_layers: Count = Field(default=2, description="after the sensors")
    layer_norm: bool | None = Field(
        default=None,
        description="normalise those layers, and add skips; auto does, for many joints",
        exclude_if=lambda value: value is None,
    )
    vis_encode_type: Annotated[str, name_among(ENCODERS, ENCODER)] = Field(
        default="simple",
        description=f"{', '.join(ENCODERS)}, or a plugin's",
    )
    memory: MemorySettings | None = None
    goal_conditioning_type: Annotated[Literal["hyper", "none"], AnyCase] = Field(
        default="hyper", description="with hyper, goals choose the last layer"
    )
    deterministic: bool = Field(default=False, description="always take the likeliest action")

    @property
    def sequence_length(self) -> int:
        return self.memory.sequence_length if self.memory else 1

    @property
    def memory_size(self) -> int:
        return self.memory.memory_size if self.memory else 0
