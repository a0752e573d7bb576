"""Carrying the layers before a network's heads over: its encoders, its trunk and its memory."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import torch
from torch import Tensor

from rollick.checkpoints.transfer.layers import Affine, Units, deepened
from rollick.checkpoints.transfer.matching import Matching
from rollick.checkpoints.transfer.parts import NEW
from rollick.core.specs import SensorSpec
from rollick.nn.encoders.attention import WIDTH

_ENCODER, _ENTITIES = "observation_encoder.encoders", "observation_encoder.entities"
_GOAL_LAYERS, _GENERATOR = ("hyper.weights.0", "hyper.weights.2"), "hyper.weights.5"
_LSTM_GATES = 4

T = TypeVar("T")
Tensors: TypeAlias = Mapping[str, Tensor]


def under(tensors: Mapping[str, T], prefix: str) -> dict[str, T]:
    """Give the tensors of one module, by their names within it."""
    start = f"{prefix}."
    return {name.removeprefix(start): x for name, x in tensors.items() if name.startswith(start)}


def have_same_shapes(old: Tensors, new: Tensors) -> bool:
    return {k: x.shape for k, x in old.items()} == {k: x.shape for k, x in new.items()}


def copy_all(old: Tensors, new: Tensors) -> None:
    for name, tensor in old.items():
        new[name].copy_(tensor)


@dataclass
class BackboneTransfer:
    """Writes an old backbone's tensors into a new one's.

    Attributes:
        inputs: For each new sensor, the units that the normaliser gives.
        losses: A list to which it adds a phrase for each thing that changes the outputs.
    """

    old: Tensors
    new: Tensors
    matching: Matching
    inputs: Mapping[int, Units]
    losses: list[str]

    def carry(self, heads: Affine) -> Affine | None:
        """Carry the backbone over. Give the old `heads` refitted to it, or None if lost."""
        encodings, goals = self.carry_encoders()
        inputs = self._with_actions(encodings)
        had_memory, has_memory = ("memory.lstm.weight_ih_l0" in x for x in (self.old, self.new))
        reader = self._carry_trunk(inputs, goals, self._lstm("ih") if had_memory else heads)
        if had_memory != has_memory:
            self.losses.append("`memory` was switched on or off, so the last layer starts afresh")
            return None
        return self._carry_memory(reader, heads) if reader and has_memory else reader

    def carry_encoders(self) -> tuple[Units, Units]:
        """Carry the encoders over. Give the `Units` of all encodings, and of the goals' alone."""
        encodings = {
            pair.new.index: self._carry_picture(pair.old.index, pair.new.index)
            for pair in self.matching.sensors
            if pair.old and self.matching.new.sensors[pair.new.index].is_picture
        }
        own, goals = (self._join({**self.inputs, **encodings}, goals) for goals in (False, True))
        before, now = (WIDTH if under(x, _ENTITIES) else 0 for x in (self.old, self.new))
        pools = [under(x, f"{_ENTITIES}.attention") for x in (self.old, self.new)]
        if before and now and not have_same_shapes(*pools):
            self.losses.append("`pool_entities` has changed, so entities are learnt afresh")
            return Units.joined(own, Units.of([NEW] * now, before)), goals
        if before and now:
            copy_all(*pools)
            self._carry_entities(own)
        return Units.joined(own, Units.resized(before, now)), goals

    def write(self, name: str, layer: Affine, outputs: Units | None = None) -> Units:
        bias = self.new[f"{name}.bias"]
        if len(bias) < len(layer.bias):
            self.losses.append("the network is narrower, so some of its units are dropped")
        return layer.write(self.new[f"{name}.weight"], bias, outputs)

    def _join(self, units: Mapping[int, Units], only_goals: bool) -> Units:
        before = _widths(self.matching.old.sensors, self.old, only_goals)
        offsets = dict(zip(before, itertools.accumulate(before.values(), initial=0), strict=False))
        pasts = {x.new.index: offsets.get(x.old.index) for x in self.matching.sensors if x.old}
        parts = [
            (units[index], pasts[index]) if index in pasts else (Units.resized(0, width), None)
            for index, width in _widths(self.matching.new.sensors, self.new, only_goals).items()
        ]
        return Units.placed(parts, sum(before.values()))

    def _carry_picture(self, old_index: int, index: int) -> Units:
        old, new = (
            under(self.old, f"{_ENCODER}.{old_index}"),
            under(self.new, f"{_ENCODER}.{index}"),
        )
        convolutions, live, channels = under(old, "0"), under(new, "0"), self.inputs[index]
        last = Affine.at(old, "2")
        if first := next(iter(convolutions), None):
            convolutions[first] = channels.read(convolutions[first])
        else:
            last = last.reading(channels.repeated(last.weight.shape[1] // channels.before))
        if (
            not have_same_shapes(convolutions, live)
            or last.weight.shape[1] != new["2.weight"].shape[1]
        ):
            self.losses.append("`vis_encode_type` has changed, so pictures are learnt afresh")
            return Units.resized(0, len(new["2.bias"]))
        copy_all(convolutions, live)
        return self.write(f"{_ENCODER}.{index}.2", last)

    def _carry_entities(self, own: Units) -> None:
        before, now = (len(x.get(f"{_ENTITIES}.own.0.bias", ())) for x in (self.old, self.new))
        if before and now:
            self.write(f"{_ENTITIES}.own.0", Affine.at(self.old, f"{_ENTITIES}.own.0").reading(own))
        for pair in self.matching.sensors:
            if not self.matching.new.sensors[pair.new.index].is_entities:
                continue
            if not pair.old:
                self.losses.append(f"`{pair.new.name}` shares attention with the other entities")
                continue
            layer = Affine.at(self.old, f"{_ENTITIES}.embeddings.{pair.old.index}.0")
            inputs = Units.joined(Units.resized(before, now), self.inputs[pair.new.index])
            self.write(f"{_ENTITIES}.embeddings.{pair.new.index}.0", layer.reading(inputs))

    def _with_actions(self, encodings: Units) -> Units:
        """Add the units of the continuous actions, which a Q network reads after the encodings."""
        before, now = _first_layer_inputs(self.old), _first_layer_inputs(self.new)
        old_extra, extra = before - encodings.before, now - len(encodings.source)
        columns = self.matching.continuous.columns if old_extra and extra else [NEW] * extra
        return Units.joined(encodings, Units.of(columns, old_extra))

    def _carry_trunk(self, units: Units, goals: Units, reader: Affine) -> Affine | None:
        """Carry the dense layers over. Give the next layer, `reader`, refitted to them, or None."""
        layers = [Affine.at(self.old, name) for name in _trunk(self.old)]
        had_hyper, has_hyper = ("hyper.bias" in x for x in (self.old, self.new))
        if had_hyper:
            layers.append(_hyper_as_layer(self.old, with_goals=has_hyper))
            if not has_hyper:
                self.losses.append("the last layer no longer depends on a goal")
        names, chain = _trunk(self.new), layers if has_hyper else [*layers, reader]
        if (extra := len(names) + 1 - len(chain)) > 0:
            width = len(self.new[f"{names[0]}.bias"])
            chain = deepened(chain, extra, width, last_shifts=not (had_hyper and has_hyper))
        for name, layer in zip(names, chain, strict=False):
            units = self.write(name, layer.reading(units))
        if extra < 0:
            self.losses.append("the network has fewer layers, so the last ones start afresh")
            return None
        last = chain[-1].reading(units)
        return reader.reading(self._carry_hyper(last, goals)) if has_hyper else last

    def _carry_hyper(self, layer: Affine, goals: Units) -> Units:
        """Write the hypernetwork, from a layer of `_hyper_as_layer` or one that has no goal."""
        width, features = len(self.new["hyper.bias"]), Units.resized(0, len(self.new["hyper.bias"]))
        if before := len(self.old.get("hyper.bias", ())):
            first, second = (Affine.at(self.old, name) for name in _GOAL_LAYERS)
            second = second.reading(self.write(_GOAL_LAYERS[0], first.reading(goals)))
            # Layer normalisation follows, and only whole copies leave its statistics as they were.
            copies = Units.of((index % before for index in range(width)), before)
            features = self.write(_GOAL_LAYERS[1], second, copies)
        weight, bias = (x.unflatten(0, (-1, before + 1)) for x in layer)
        if (before and width % before) or bias[:, :-1].any():
            self.losses.append("the layer that depends on the goal can only come close")
        kept = min(width, len(weight))
        generated = self.new[f"{_GENERATOR}.weight"].view(-1, width, width)
        generated[:, :kept] = features.read(weight[:kept, :-1]).permute(2, 0, 1)
        self.new[f"{_GENERATOR}.bias"].view(-1, width)[:, :kept] = weight[:kept, -1].T
        self.new["hyper.bias"][:kept] = bias[:kept, -1]
        if kept < len(weight):
            self.losses.append("the network is narrower, so some of its units are dropped")
        return Units.resized(len(weight), width)

    def _carry_memory(self, from_inputs: Affine, heads: Affine) -> Affine:
        before, now = (x["memory.lstm.weight_hh_l0"].shape[1] for x in (self.old, self.new))
        if now < before:
            self.losses.append("the memory is smaller, so some of it is dropped")
        hidden = Units.resized(before, now)
        gates = Units.joined(*[hidden] * _LSTM_GATES)
        for kind, layer in (("ih", from_inputs), ("hh", self._lstm("hh").reading(hidden))):
            weight, bias = (self.new[f"memory.lstm.{x}_{kind}_l0"] for x in ("weight", "bias"))
            layer.write(weight, bias, gates)
        return heads.reading(hidden)

    def _lstm(self, kind: str) -> Affine:
        return Affine(
            *(self.old[f"memory.lstm.{x}_{kind}_l0"].double() for x in ("weight", "bias"))
        )


def _widths(sensors: Sequence[SensorSpec], tensors: Tensors, only_goals: bool) -> dict[int, int]:
    """Give the width of the encoding of each vector and each picture."""
    return {
        index: sensor.shape[0] if sensor.is_vector else len(tensors[f"{_ENCODER}.{index}.2.bias"])
        for index, sensor in enumerate(sensors)
        if not (sensor.is_empty or sensor.is_entities) and (sensor.goal or not only_goals)
    }


def _trunk(tensors: Tensors) -> list[str]:
    found = (re.fullmatch(r"trunk\.(\d+)\.weight", name) for name in tensors)
    return [f"trunk.{index}" for index in sorted(int(x[1]) for x in found if x)]


def _first_layer_inputs(tensors: Tensors) -> int:
    if "trunk.0.weight" in tensors:
        return tensors["trunk.0.weight"].shape[1]
    return len(tensors[f"{_GENERATOR}.bias"]) // len(tensors["hyper.bias"])


def _hyper_as_layer(tensors: Tensors, with_goals: bool) -> Affine:
    """Give the generated layer as a dense one, so that its inputs can be moved like any other's.

    Each of its units has a row for each feature of the goal, and a last row for what is constant.
    """
    generator, bias = Affine.at(tensors, _GENERATOR), tensors["hyper.bias"].double()
    features = generator.weight.shape[1] if with_goals else 0
    weight = torch.cat([generator.weight[:, :features], generator.bias[:, None]], 1)
    biases = torch.cat([bias.new_zeros(len(bias), features), bias[:, None]], 1)
    return Affine(weight.view(-1, biases.numel()).T, biases.flatten())
