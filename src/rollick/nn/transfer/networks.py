"""Carrying all of a learner's networks over. Each is known by its tensors, whatever its trainer."""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from rollick.nn.distribution import Distribution
from rollick.nn.normalizer import entities_in
from rollick.nn.policy import ACTOR, Policy
from rollick.nn.transfer.backbones import (
    BackboneTransfer,
    Tensors,
    copy_all,
    have_same_shapes,
    under,
)
from rollick.nn.transfer.heads import (
    LOG_DEVIATION,
    LOGITS,
    MEAN,
    carry_actions,
    carry_values,
    choice_columns,
)
from rollick.nn.transfer.layers import Affine, Units
from rollick.nn.transfer.matching import Matching
from rollick.nn.transfer.scales import Sample, carry_scales

POLICY, _ADAM = "policy", "adam"
_FIRST_LAYER = re.compile(r"(.*\.)?0(\.weight)?")
_GROUP_INPUTS = ("observation_embedding.0", "action_embedding.0")


class Outcome(NamedTuple):
    """What became of the networks.

    Attributes:
        kept: For each new network's name, whether it was carried over or starts afresh.
        losses: A phrase for each thing that makes the policy act otherwise than it did.
    """

    kept: dict[str, bool]
    losses: list[str]


class Transfer:
    """From an old policy and all tensors of its learner, to a new learner's tensors."""

    def __init__(self, policy: Policy, old: Tensors, matching: Matching) -> None:
        self._old, self.matching, self._usual = _without_actor(old), matching, _usual(policy)
        self._samples: dict[int, Sample] = {}
        self._inputs: dict[int, Units] = {}

    def observe(self, observations: Sequence[Tensor]) -> None:
        """Note the size of the game's values, for the normaliser that the next `into` writes."""
        for index, seen in enumerate(observations):
            rows = entities_in(seen) if self.matching.new.sensors[index].is_entities else seen
            if rows.ndim == 2 and rows.numel():
                self._samples.setdefault(index, Sample(rows.shape[1])).add(rows)

    def check_guesses(self) -> None:
        """Raise `AmbiguousError` if what was observed shows that a vector was matched wrongly."""
        for pair in self.matching.sensors:
            if sample := self._samples.get(pair.new.index):
                sample.check(pair, under(self._old, POLICY))

    @torch.no_grad()
    def into(self, live: Tensors) -> Outcome:
        """Write all that has a past. What has none keeps its values, so this can be done again."""
        tensors = {name: x.cpu() for name, x in live.items()}
        names = dict.fromkeys(map(_network_of, tensors))
        networks = {x: under(tensors, x) for x in names if x not in (_ADAM, ACTOR)}
        old_policy, policy = under(self._old, POLICY), networks[POLICY]
        self._inputs = carry_scales(old_policy, policy, self.matching.sensors, self._samples)
        # A critic that shares the policy's backbone is only some further heads of the policy.
        shared = [name for name in networks if name != POLICY and _shares_backbone(live, name)]
        outcome = Outcome(dict.fromkeys(networks, False), [])
        for name in networks.keys() - shared:
            own = [name, *shared] if name == POLICY else [name]
            if all(self._is_unchanged(x, networks[x]) for x in own):
                self._copy(own, tensors)
                outcome.kept.update(dict.fromkeys(own, True))
            elif name == POLICY:
                critics = {x: networks[x] for x in shared if _shares_backbone(self._old, x)}
                has_heads = self._carry_policy(old_policy, policy, critics, outcome.losses)
                outcome.kept.update({POLICY: True} | dict.fromkeys(critics, has_heads))
            else:
                outcome.kept[name] = self._carry(name, networks[name])
        for name, tensor in live.items():
            if _network_of(name) not in shared or ".backbone." not in name:
                tensor.copy_(tensors[name])
        for name, tensor in under(live, ACTOR).items():
            tensor.copy_(policy[name])
        return outcome._replace(losses=list(dict.fromkeys(outcome.losses)))

    def _is_unchanged(self, name: str, new: Tensors) -> bool:
        """A network with a normaliser of its own is not affected by the policy's."""
        same_scales = all((x.scale == 1).all() for x in self._inputs.values())
        same_inputs = same_scales or (_has_own_normalizer(new) and name != POLICY)
        goals = [[x.goal for x in spec.sensors] for spec in (self.matching.old, self.matching.new)]
        is_same_game = self.matching.is_unchanged and goals[0] == goals[1]
        return is_same_game and same_inputs and have_same_shapes(under(self._old, name), new)

    def _copy(self, networks: Sequence[str], tensors: Tensors) -> None:
        """Copy whole networks, with what their optimisers know of them."""
        for name in tensors.keys() & self._old.keys():
            owner = name.split(".")[2 if _network_of(name) == _ADAM else 0]
            if owner in networks and not name.startswith(f"{POLICY}.normalizer."):
                tensors[name].copy_(self._old[name])

    def _carry(self, name: str, new: Tensors) -> bool:
        old = under(self._old, name)
        if _is_critic(new):
            names = (name, "critic", "value")
            donor = next(filter(_is_critic, (under(self._old, other) for other in names)), None)
            return bool(donor and self._carry_critic(donor, new))
        if _is_policy(new):
            return _is_policy(old) and self._carry_policy(old, new, {}, [])
        if _is_group_critic(new):
            return _is_group_critic(old) and self._carry_group_critic(old, new)
        return self._carry_other(old, new)

    def _carry_policy(
        self, old: Tensors, new: Tensors, critics: Mapping[str, Tensors], losses: list[str]
    ) -> bool:
        heads = {x: Affine.at(old, x) for x in (MEAN, LOG_DEVIATION, LOGITS) if f"{x}.bias" in old}
        for critic in critics:
            heads |= {f"{critic}.{k}": x for k, x in _value_heads(under(self._old, critic)).items()}
        if carried := self._carry_backbone(old, new, heads, losses):
            carry_actions(carried, new, self.matching, self._usual)
            for critic, tensors in critics.items():
                self._write_values(under(carried, critic), tensors)
        return bool(carried)

    def _carry_critic(self, old: Tensors, new: Tensors) -> bool:
        carried = self._carry_backbone(old, new, _value_heads(old), [])
        self._write_values(carried, new)
        return bool(carried)

    def _carry_backbone(
        self, old: Tensors, new: Tensors, heads: Mapping[str, Affine], losses: list[str]
    ) -> dict[str, Affine]:
        """Give the heads as they must be to read the new backbone, or none if they cannot."""
        backbones = (under(old, "backbone"), under(new, "backbone"))
        transfer = BackboneTransfer(*backbones, self.matching, self._inputs, losses)
        if not (carried := transfer.carry(Affine.stacked(heads.values()))):
            return {}
        sizes = [len(head.bias) for head in heads.values()]
        return dict(zip(heads, map(Affine, *(x.split(sizes) for x in carried)), strict=True))

    def _write_values(self, heads: Mapping[str, Affine], new: Tensors) -> None:
        for name, head in heads.items():
            if f"{name}.bias" in new:
                carry_values(head, new[f"{name}.weight"], new[f"{name}.bias"], self.matching)

    def _carry_group_critic(self, old: Tensors, new: Tensors) -> bool:
        """Its attention normalises over its whole width, so only its inputs can change."""
        inputs = ("observation_encoder.", *_GROUP_INPUTS)
        rest = [{k: x for k, x in own.items() if not k.startswith(inputs)} for own in (old, new)]
        if not have_same_shapes(*rest):
            return False
        copy_all(*rest)
        transfer = BackboneTransfer(old, new, self.matching, self._inputs, [])
        seen, actions = transfer.carry_encoders()[0], self.matching.old.actions
        choices = Units.of(choice_columns(self.matching), actions.choices)
        with_actions = Units.joined(seen, self._continuous, choices)
        for name, units in zip(_GROUP_INPUTS, (seen, with_actions), strict=True):
            transfer.write(name, Affine.at(old, name).reading(units))
        return True

    def _carry_other(self, old: Tensors, new: Tensors) -> bool:
        """Carry plain numbers over, or a network whose first layers read all vectors joined."""
        if not old or old.keys() != new.keys() or _has_own_normalizer(new):
            return False
        moved, firsts, names = dict(old), 0, filter(_FIRST_LAYER.fullmatch, old)
        for units, name in itertools.product(self._vector_inputs(), names):
            sizes = (old[name].shape[1:2], new[name].shape[1:2])
            if sizes == ((units.before,), (len(units.source),)):
                moved[name], firsts = units.read(old[name]), firsts + 1
        is_network = any(tensor.ndim > 1 for tensor in new.values())
        if fits := have_same_shapes(moved, new) and bool(firsts or not is_network):
            copy_all(moved, new)
        return fits

    @property
    def _continuous(self) -> Units:
        return Units.of(self.matching.continuous.columns, self.matching.old.actions.continuous)

    def _vector_inputs(self) -> list[Units]:
        """Give the units of all sensors, without and with the actions, if all are vectors."""
        sensors = (*self.matching.old.sensors, *self.matching.new.sensors)
        if not all(sensor.is_vector or sensor.is_empty for sensor in sensors):
            return []
        seen = BackboneTransfer({}, {}, self.matching, self._inputs, []).carry_encoders()[0]
        return [seen, Units.joined(seen, self._continuous)]


def _network_of(name: str) -> str:
    return name.partition(".")[0]


def _is_policy(tensors: Tensors) -> bool:
    return bool(tensors.keys() & {f"{MEAN}.bias", f"{LOGITS}.bias"})


def _is_critic(tensors: Tensors) -> bool:
    return bool(under(tensors, "backbone") and under(tensors, "heads"))


def _is_group_critic(tensors: Tensors) -> bool:
    return all(f"{name}.weight" in tensors for name in _GROUP_INPUTS)


def _has_own_normalizer(tensors: Tensors) -> bool:
    """Reward signals read raw observations, through an `Encoder` that may or may not normalise."""
    return any(re.match(r"(encoder|predictor)\.backbone\.", name) for name in tensors)


def _shares_backbone(tensors: Tensors, name: str, owner: str = POLICY) -> bool:
    own, other = (under(tensors, f"{network}.backbone") for network in (name, owner))
    is_critic = _is_critic(under(tensors, name)) and have_same_shapes(own, other)
    return is_critic and all(torch.equal(x, other[key]) for key, x in own.items())


def _without_actor(tensors: Tensors) -> Tensors:
    """A new run starts from the policy, and so does a critic that sat on the actor's backbone."""
    kept = {name: x for name, x in tensors.items() if _network_of(name) != ACTOR}
    if _shares_backbone(tensors, "critic", ACTOR):
        backbone = under(tensors, f"{POLICY}.backbone")
        kept |= {f"critic.backbone.{name}": x for name, x in backbone.items()}
    return kept


def _value_heads(tensors: Tensors) -> dict[str, Affine]:
    names = dict.fromkeys(f"heads.{name.rpartition('.')[0]}" for name in under(tensors, "heads"))
    return {name: Affine.at(tensors, name) for name in names}


@torch.no_grad()
def _usual(policy: Policy) -> Distribution:
    """Give what the policy does when every normalised observation is 0."""
    spec = policy.design.spec
    blank = [torch.zeros(1, *sensor.shape) for sensor in spec.sensors]
    seen = list(map(torch.zeros_like, policy.normalizer(blank)))
    features, _ = policy.backbone(seen, torch.zeros(1, policy.backbone.memory_size))
    return policy.distribution(features, torch.ones(1, spec.actions.choices, dtype=torch.bool))
