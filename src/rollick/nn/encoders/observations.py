"""The observation encoder, which gives each kind of sensor its own kind of layers."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from rollick.config.sections.network import NetworkSettings
from rollick.core.errors import GameError
from rollick.core.specs import SensorSpec
from rollick.nn.encoders.attention import WIDTH, EntityEncoder
from rollick.nn.layers import Stack
from rollick.nn.onnx.graph import Value
from rollick.nn.pictures import picture_encoder

T = TypeVar("T")


class Encodings(NamedTuple, Generic[T]):
    """The sensors' encodings, (n, width) each. A goal's encoding is in both lists."""

    encodings: list[T]
    goals: list[T]

    def detach(self: "Encodings[Tensor]") -> "Encodings[Tensor]":
        return Encodings([x.detach() for x in self.encodings], [x.detach() for x in self.goals])


class ObservationEncoder(nn.Module):
    """Encodes normalised observations: vectors as they are, pictures by convolutions, and entity
    lists by attention.

    Attributes:
        width: That of all encodings, joined.
        goal_columns: Those of the joined encodings that come from goal sensors.
    """

    def __init__(self, sensors: Sequence[SensorSpec], settings: NetworkSettings) -> None:
        super().__init__()
        used = [(index, sensor) for index, sensor in enumerate(sensors) if not sensor.is_empty]
        self._lists = [index for index, sensor in used if sensor.is_entities]
        self._goals = [index for index, sensor in used if sensor.goal]
        self._encoders: dict[int, Stack] = {}
        widths: dict[int, int] = {}
        for index, sensor in used:
            if sensor.is_vector:
                self._encoders[index], widths[index] = Stack(), sensor.shape[0]
            elif sensor.is_picture:
                widths[index] = width = settings.hidden_units
                self._encoders[index] = picture_encoder(sensor, settings.vis_encode_type, width)
            elif sensor.goal or not sensor.is_entities:
                raise GameError(
                    f"The sensor `{sensor.name}` has the shape {sensor.shape}. A sensor must be a "
                    "vector, a picture, or a list of entities that is not a goal."
                )
        self.encoders = nn.ModuleDict({str(i): encoder for i, encoder in self._encoders.items()})
        own_width, flag = sum(widths.values()), 1 if settings.normalize_entities else 0
        lists = {i: (sensors[i].shape[0], sensors[i].shape[1] + flag) for i in self._lists}
        pools = bool(settings.pool_entities)
        self.entities = EntityEncoder(lists, own_width, pools) if lists else None
        self.width = own_width + (WIDTH if lists else 0)
        self._owners = [index for index, width in widths.items() for _ in range(width)]
        self.goal_columns = [x for x, owner in enumerate(self._owners) if owner in self._goals]

    @torch.no_grad()
    def ignore(self, columns: Sequence[list[int]], reader: Tensor) -> None:
        """Zero the weights that read these columns of each sensor, unless it is a goal.

        Args:
            reader: (units, width or more) the weights of the layer that reads the encodings.
        """
        for index, own in enumerate(columns):
            if own and self.entities and index in self._lists:
                weight = next(self.entities.embeddings[str(index)].parameters())
                weight[:, [self.entities.own_columns + x for x in own]] = 0
            elif own and index not in self._goals:
                joined = [self._owners.index(index) + x for x in own]
                reader[:, joined] = 0
                if self.entities and self.entities.own:
                    next(self.entities.own.parameters())[:, joined] = 0

    def forward(self, observations: Sequence[Tensor]) -> Encodings[Tensor]:
        encoded = {i: encoder(observations[i]) for i, encoder in self._encoders.items()}
        encodings = list(encoded.values())
        if self.entities:
            encodings.append(self.entities([observations[i] for i in self._lists], encodings))
        return Encodings(encodings, [encoded[i] for i in self._goals])

    def emit(self, observations: Sequence[Value]) -> Encodings[Value]:
        encoded = {i: encoder.emit(observations[i]) for i, encoder in self._encoders.items()}
        encodings = list(encoded.values())
        if self.entities:
            encodings.append(self.entities.emit([observations[i] for i in self._lists], encodings))
        return Encodings(encodings, [encoded[i] for i in self._goals])
