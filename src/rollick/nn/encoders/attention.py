"""Attention, which encodes lists of entities of any length up to a maximum as one vector."""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from rollick.nn.layers import LayerNorm, ReLU, Stack, Swish, he_linear, small_linear
from rollick.nn.onnx.fields import ELEMENTS
from rollick.nn.onnx.graph import Value, concat

WIDTH, HEADS = 128, 4
PADDING_BELOW = 0.01
"""A row whose sum of squares is below this is padding, and holds no entity."""
MASKED_SCORE, MAX_SCORE = -1e6, 30


class Attention(nn.Module):
    """Self-attention with a residual connection, averaged over the entities that are there."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.norm = LayerNorm()
        self.query, self.key, self.value, self.out = (small_linear(width, width) for _ in range(4))

    def forward(self, entities: Tensor, present: Tensor) -> Tensor:
        """Pool entities (n, count, width) to (n, width), using those `present` (n, count)."""
        return self.attend(self.project(entities), present)

    def project(self, entities: Tensor) -> list[Tensor]:
        """Return each entity normalised, and its query, key and value. None depends on another."""
        x = self.norm(entities)
        return [x, self.query(x), self.key(x), self.value(x)]

    def attend(self, projections: Sequence[Tensor], present: Tensor) -> Tensor:
        query, key, value = (x.unflatten(2, (HEADS, -1)).transpose(1, 2) for x in projections[1:])
        scores = query @ key.mT / math.sqrt(self.width)
        weights = torch.where(present[:, None, None], scores, MASKED_SCORE).softmax(-1)
        heads = (weights @ value).transpose(1, 2).flatten(2)
        y: Tensor = self.norm(self.out(heads) + projections[0])
        return (y * present[..., None]).sum(1) / (present.sum(1, keepdim=True) + 1e-7)

    def emit(self, entities: Value, absent: Value, count: int) -> Value:
        x = self.norm.emit(entities)
        query, key, value = (
            layer.emit(x).rows(count, HEADS, self.width // HEADS).permute(0, 2, 1, 3)
            for layer in (self.query, self.key, self.value)
        )
        # Subtracting and adding 1 keeps two transposes from merging into one that Unity misreads.
        scores = query @ (key - 1 + 1).permute(0, 1, 3, 2) / math.sqrt(self.width)
        masked = absent.rows(1, 1, count)
        weights = (scores * (1 - masked) + masked * MASKED_SCORE).softmax()
        heads = (weights @ value).permute(0, 2, 1, 3).rows(count, self.width)
        y = self.norm.emit(self.out.emit(heads) + x)
        present = (1 - absent).rows(count, 1)
        return (y * present).sum(1) / (present.sum(1) + 1e-7)


class Pooling(nn.Module):
    """Attention by one learnt query for each head, at a small part of self-attention's cost.

    A head can single out one entity, such as the nearest enemy, which a mean would dilute. Its
    softmax has a further, empty place, so that it can also tell few entities from many, or none.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.features = Stack(he_linear(width, width), LayerNorm(), ReLU())
        self.queries = he_linear(width, HEADS)

    def forward(self, entities: Tensor, present: Tensor) -> Tensor:
        """Pool entities (n, count, width) to (n, HEADS * width). `present` is (n, count)."""
        x: Tensor = self.features(entities)
        weights: Tensor = self.queries(x).clamp(max=MAX_SCORE).exp() * present[..., None]
        return ((weights / (1 + weights.sum(1, keepdim=True))).mT @ x).flatten(1)

    def emit(self, entities: Value, absent: Value, count: int) -> Value:
        """Emit each head by itself: Unity's oldest importer may misread new shapes of rank 4."""
        x, present, heads = self.features.emit(entities), (1 - absent).rows(count, 1), []
        for query, bias in zip(self.queries.weight, self.queries.bias, strict=True):
            scores = (x @ query[:, None] + bias[None]).clip(MASKED_SCORE, MAX_SCORE)
            weights = scores.op("Exp") * present
            heads.append((x * weights).sum(1) / (weights.sum(1) + 1))
        return concat(heads, 1)


class EntityEncoder(nn.Module):
    """Encodes all of an agent's entity lists, with its other sensors joined to each entity."""

    def __init__(self, shapes: Mapping[int, tuple[int, int]], own_width: int, pools: bool) -> None:
        """Build the layers.

        Args:
            shapes: Each list's places and features, by its sensor's index.
            pools: Use `Pooling`, and not self-attention.
        """
        super().__init__()
        self._counts = [places for places, _ in shapes.values()]
        width, linear = (WIDTH // HEADS, he_linear) if pools else (WIDTH, small_linear)
        self.own_columns = width if own_width else 0
        self.own = Stack(linear(own_width, width), Swish()) if own_width else None
        self._embeddings = [
            Stack(linear(self.own_columns + features, width), Swish())
            for _, features in shapes.values()
        ]
        self.embeddings = nn.ModuleDict(dict(zip(map(str, shapes), self._embeddings, strict=True)))
        self.attention = Pooling(width) if pools else Attention(width)

    def forward(self, lists: Sequence[Tensor], others: Sequence[Tensor]) -> Tensor:
        """Encode lists (n, count, features) and the other sensors' encodings as (n, WIDTH)."""
        present = torch.cat([x.square().sum(2) >= PADDING_BELOW for x in lists], 1)
        if self.own:
            own = self.own(torch.cat(list(others), 1))[:, None]
            lists = [torch.cat([own.expand(-1, x.shape[1], -1), x], 2) for x in lists]
        entities = [embed(x) for embed, x in zip(self._embeddings, lists, strict=True)]
        return self.attention.forward(torch.cat(entities, 1), present)

    def emit(self, lists: Sequence[Value], others: Sequence[Value]) -> Value:
        absent = concat([emit_padding(x, PADDING_BELOW) for x in lists], 1)
        if self.own:
            own = self.own.emit(concat(others, 1)).rows(1, self.own_columns)
            copies = [concat([own] * count, 1) for count in self._counts]
            lists = [concat(pair, 2) for pair in zip(copies, lists, strict=True)]
        entities = [embed.emit(x) for embed, x in zip(self._embeddings, lists, strict=True)]
        return self.attention.emit(concat(entities, 1), absent, sum(self._counts))


def emit_padding(entities: Value, below: float) -> Value:
    """Give (n, count): 1 where a row's sum of squares is below this, and 0 elsewhere."""
    return (entities**2).sum(2).op("Less", below).op("Cast", to=ELEMENTS["float32"])
