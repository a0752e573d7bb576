"""Lists of entities, of any length up to a maximum, as one vector."""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from rollick.core.specs import SensorSpec
from rollick.nn.graph import Value, concat
from rollick.nn.layers import LayerNorm, Stack, Swish, small_linear
from rollick.nn.model_file import ELEMENTS

WIDTH, HEADS = 128, 4
PADDING_BELOW = 0.01
"""A row with a smaller sum of squares holds no entity."""
UNSEEN_SCORE = -1e6


class Attention(nn.Module):
    """Self-attention with a residual connection, averaged over the entities that are there."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.norm = LayerNorm()
        self.query, self.key, self.value, self.out = (small_linear(width, width) for _ in range(4))

    def forward(self, entities: Tensor, present: Tensor) -> Tensor:
        """(n, count, width) and flags (n, count) to (n, width)."""
        return self.mix(self.project(entities), present)

    def project(self, entities: Tensor) -> list[Tensor]:
        """The part that depends on no other entity: itself normalised, its query, key and value."""
        x = self.norm(entities)
        return [x, self.query(x), self.key(x), self.value(x)]

    def mix(self, projections: Sequence[Tensor], present: Tensor) -> Tensor:
        query, key, value = (x.unflatten(2, (HEADS, -1)).transpose(1, 2) for x in projections[1:])
        scores = query @ key.mT / math.sqrt(self.width)
        weights = torch.where(present[:, None, None], scores, UNSEEN_SCORE).softmax(-1)
        heads = (weights @ value).transpose(1, 2).flatten(2)
        y: Tensor = self.norm(self.out(heads) + projections[0])
        return (y * present[..., None]).sum(1) / (present.sum(1, keepdim=True) + 1e-7)

    def emit(self, entities: Value, absent: Value, count: int) -> Value:
        x = self.norm.emit(entities)
        query, key, value = (
            layer.emit(x).rows(count, HEADS, self.width // HEADS).permute(0, 2, 1, 3)
            for layer in (self.query, self.key, self.value)
        )
        # Doing nothing in between keeps two transposes from merging into one that Unity misreads.
        scores = query @ (key - 1 + 1).permute(0, 1, 3, 2) / math.sqrt(self.width)
        unseen = absent.rows(1, 1, count)
        weights = (scores * (1 - unseen) + unseen * UNSEEN_SCORE).softmax()
        heads = (weights @ value).permute(0, 2, 1, 3).rows(count, self.width)
        y = self.norm.emit(self.out.emit(heads) + x)
        present = (1 - absent).rows(count, 1)
        return (y * present).sum(1) / (present.sum(1) + 1e-7)


class EntityEncoder(nn.Module):
    """All entity lists of an agent, each entity seen together with the agent's other sensors."""

    def __init__(self, sensors: Mapping[int, SensorSpec], own_width: int) -> None:
        super().__init__()
        self._counts = [sensor.shape[0] for sensor in sensors.values()]
        prefix = WIDTH if own_width else 0
        self.own = _embedding(own_width) if own_width else None
        self._embeddings = [_embedding(prefix + sensor.shape[1]) for sensor in sensors.values()]
        self.embeddings = nn.ModuleDict(dict(zip(map(str, sensors), self._embeddings, strict=True)))
        self.attention = Attention(WIDTH)

    def forward(self, lists: Sequence[Tensor], others: Sequence[Tensor]) -> Tensor:
        """Lists (n, count, features) and the other sensors' encodings to (n, WIDTH)."""
        present = torch.cat([x.square().sum(2) >= PADDING_BELOW for x in lists], 1)
        if self.own:
            own = self.own(torch.cat(list(others), 1))[:, None]
            lists = [torch.cat([own.expand(-1, x.shape[1], -1), x], 2) for x in lists]
        entities = [embed(x) for embed, x in zip(self._embeddings, lists, strict=True)]
        return self.attention.forward(torch.cat(entities, 1), present)

    def emit(self, lists: Sequence[Value], others: Sequence[Value]) -> Value:
        padding = [(x**2).sum(2).op("Less", PADDING_BELOW) for x in lists]
        absent = concat([x.op("Cast", to=ELEMENTS["float32"]) for x in padding], 1)
        if self.own:
            own = self.own.emit(concat(others, 1)).rows(1, WIDTH)
            copies = [concat([own] * count, 1) for count in self._counts]
            lists = [concat(pair, 2) for pair in zip(copies, lists, strict=True)]
        entities = [embed.emit(x) for embed, x in zip(self._embeddings, lists, strict=True)]
        return self.attention.emit(concat(entities, 1), absent, sum(self._counts))


def _embedding(inputs: int) -> Stack:
    return Stack(small_linear(inputs, WIDTH), Swish())
