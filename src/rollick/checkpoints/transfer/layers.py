"""Moving dense layers into wider and deeper networks that compute the same function.

The idea is Net2Net's (Chen et al., 2016). Here, new units keep their random weights and nothing
reads them at first, and new layers pass values through the Swish activation as pairs.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from rollick.checkpoints.transfer.parts import NEW

_LINEAR_ABOVE = 14
"""Above this, Swish is the identity to within a millionth."""
_LEAST_SWISH, _LEAST_ANYTHING = -0.3, -30


class Units(NamedTuple):
    """Says how to get an old network's values from the new one's, at one place in both.

    Old value i is the sum of `scale[j]` times each new value j whose `source[j]` is i.

    Attributes:
        before: How many old values there are.
    """

    source: Tensor
    scale: Tensor
    before: int

    @classmethod
    def of(cls, columns: Iterable[int], before: int) -> "Units":
        """Build units from each new value's old index, or `NEW`. Copies get equal shares."""
        source = torch.tensor(list(columns), dtype=torch.int64)
        copies = torch.bincount(source + 1, minlength=before + 1).double()
        return cls(source, (source != NEW) / copies[source + 1], before)

    @classmethod
    def resized(cls, before: int, now: int) -> "Units":
        return cls.of((index if index < before else NEW for index in range(now)), before)

    @classmethod
    def placed(cls, parts: Iterable[tuple["Units", int | None]], before: int) -> "Units":
        """Put units side by side. Each has its offset among the old values, if it had one."""
        source, scale, _ = cls.of([], before)
        for part, offset in parts:
            is_kept = (part.source != NEW) & (offset is not None)
            source = torch.cat([source, (part.source + (offset or 0)).where(is_kept, NEW)])
            scale = torch.cat([scale, part.scale * is_kept])
        return cls(source, scale, before)

    @classmethod
    def joined(cls, *parts: "Units") -> "Units":
        """Put units side by side that were in the same order before."""
        *offsets, before = itertools.accumulate((part.before for part in parts), initial=0)
        return cls.placed(zip(parts, offsets, strict=True), before)

    def repeated(self, count: int) -> "Units":
        """Give the units of a vector in which each of these is `count` values in a row."""
        source = (count * self.source[:, None] + torch.arange(count)).clamp(min=NEW).flatten()
        return Units(source, self.scale.repeat_interleave(count), self.before * count)

    def read(self, weight: Tensor) -> Tensor:
        """Turn weights (a, old values, ...) into (a, new values, ...) with the same effect."""
        padded = torch.cat([weight, weight.new_zeros(len(weight), 1, *weight.shape[2:])], 1)
        return padded[:, self.source] * self.scale.view(-1, *[1] * (weight.ndim - 2))


class Affine(NamedTuple):
    """A dense layer's weight (outputs, inputs) and bias (outputs,), in float64."""

    weight: Tensor
    bias: Tensor

    @classmethod
    def at(cls, tensors: Mapping[str, Tensor], name: str) -> "Affine":
        return cls(tensors[f"{name}.weight"].double(), tensors[f"{name}.bias"].double())

    @classmethod
    def identity(cls, size: int) -> "Affine":
        return cls(torch.eye(size).double(), torch.zeros(size).double())

    @classmethod
    def stacked(cls, layers: Iterable["Affine"]) -> "Affine":
        return cls(*map(torch.cat, zip(*layers, strict=True)))

    def reading(self, inputs: Units) -> "Affine":
        """Give the layer that has the same outputs, from the new network's values."""
        return Affine(inputs.read(self.weight), self.bias)

    def after(self, first: "Affine") -> "Affine":
        return Affine(self.weight @ first.weight, self.weight @ first.bias + self.bias)

    def write(self, weight: Tensor, bias: Tensor, outputs: Units | None = None) -> Units:
        """Copy this layer into a live one's rows: those that `outputs` maps, or else the first."""
        outputs = outputs or Units.resized(len(self.bias), len(bias))
        kept = outputs.source != NEW
        for live, own in zip((weight, bias), self, strict=True):
            live[kept] = own[outputs.source[kept]].to(live.dtype)
        return outputs


def deepened(layers: Sequence[Affine], extra: int, width: int, last_shifts: bool) -> list[Affine]:
    """Insert layers of at most `width` units that change nothing, where the fewest values pass.

    As swish(x) - swish(-x) = x, two units pass on one value. If there is no room for pairs, a
    value is raised to where Swish is linear, and lowered again by the next layer.

    Args:
        layers: Swish comes between each two of them.
        last_shifts: Whether the last one has a bias with which to lower values.
    """
    index = min(reversed(range(len(layers))), key=lambda i: min(layers[i].weight.shape))
    outputs, inputs = layers[index].weight.shape
    passes_outputs = outputs < inputs
    if 2 * min(outputs, inputs) > width:
        index = max(0, len(layers) - 1 - (not last_shifts))
        outputs, inputs = layers[index].weight.shape
        passes_outputs = not index and outputs < inputs
    count = outputs if passes_outputs else inputs
    same, pairs = Affine.identity(count), max(0, min(count, width - count))
    before, after = (layers[index], same) if passes_outputs else (same, layers[index])

    least = _LEAST_SWISH if index and not passes_outputs else _LEAST_ANYTHING
    raised = (torch.arange(count) >= pairs).double() * (_LINEAR_ABOVE - least)
    signs = torch.cat([same.weight, -same.weight[:pairs]])
    encode, decode = Affine(signs, torch.cat([raised, raised[:pairs]])), Affine(signs.T, -raised)
    inserted = [encode.after(before), *[encode.after(decode)] * (extra - 1), after.after(decode)]
    return [*layers[:index], *inserted, *layers[index + 1 :]]
