"""Carrying all of a learner's networks over. Each is known by its role, whatever its trainer."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from rollick.checkpoints.transfer.backbones import (
    BackboneTransfer,
    Tensors,
    copy_all,
    have_same_shapes,
    under,
)
from rollick.checkpoints.transfer.heads import (
    LOG_DEVIATION,
    LOGITS,
    MEAN,
    carry_actions,
    carry_values,
    choice_columns,
)
from rollick.checkpoints.transfer.layers import Affine, Units
from rollick.checkpoints.transfer.matching import Matching
from rollick.checkpoints.transfer.scales import Sample, carry_scales
from rollick.nn.distribution import Distribution
from rollick.nn.normalizer import entities_in
from rollick.nn.policy import Policy
from rollick.nn.roles import CRITICS, POLICY, Role, Roles

_ADAM, _ENCODER = "adam", "observation_encoder."
_TWIN_INPUTS, _TWIN_OUTPUTS = "weights.0", ("weights.2", "biases.2")
_GROUP_INPUTS = ("observation_embedding.0", "action_embedding.0")


class Carried(NamedTuple):
    """The outcome of a transfer: which networks were carried over, and what was lost.

    Attributes:
        kept: For each new network's name, whether it was carried over or starts afresh.
        losses: A phrase for each thing that makes the policy act otherwise than it did.
        has_critic: Every critic was carried over, and its values are in the units of the new run.
    """

    kept: dict[str, bool]
    losses: list[str]
    has_critic: bool


class Transfer:
    """Carries an old learner's tensors over into a new learner's."""

    def __init__(self, policy: Policy, old: Tensors, roles: Roles, matching: Matching) -> None:
        self._old, self._roles, self.matching = dict(old), roles, matching
        self._usual = _usual(policy)
        # A new run starts from the policy, and so does a critic that sat on the actor's backbone.
        for name in (x for x in roles if roles[x] == Role.SHARED_CRITIC):
            backbone = under(old, f"{POLICY}.backbone")
            self._old |= {f"{name}.backbone.{key}": x for key, x in backbone.items()}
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
    def into(self, live: Tensors, roles: Roles) -> Carried:
        """Write the old learner's weights into the `live` tensors, wherever they still apply.

        All other weights keep their values, so this can be done again.
        """
        tensors = {name: x.cpu() for name, x in live.items()}
        networks = {x: under(tensors, x) for x in roles if roles[x] not in (Role.ACTOR, Role.RUN)}
        old_policy, policy = under(self._old, POLICY), networks[POLICY]
        self._inputs = carry_scales(old_policy, policy, self.matching.sensors, self._samples)
        # A critic that shares the policy's backbone is only some further heads of the policy.
        shared = [name for name in networks if roles[name] == Role.SHARED_CRITIC]
        kept, losses = dict.fromkeys(networks, False), list[str]()
        for name in networks.keys() - shared:
            own = [name, *shared] if name == POLICY else [name]
            if all(self._is_unchanged(x, roles[x], networks[x]) for x in own):
                self._copy(own, tensors)
                kept |= dict.fromkeys(own, True)
            elif name == POLICY:
                critics = {x: networks[x] for x in shared if self._roles.get(x) == roles[x]}
                has_heads = self._carry_policy(old_policy, policy, critics, losses)
                kept |= {POLICY: True} | dict.fromkeys(critics, has_heads)
            else:
                kept[name] = self._carry(name, roles[name], networks[name])
        for name, tensor in live.items():
            if _network_of(name) not in shared or ".backbone." not in name:
                tensor.copy_(tensors[name])
        for actor in (name for name in roles if roles[name] == Role.ACTOR):
            for name, tensor in under(live, actor).items():
                tensor.copy_(policy[name])
        has_same_units = (Role.RUN in roles.values()) == (Role.RUN in self._roles.values())
        has_critic = has_same_units and all(kept[x] for x in kept if roles[x] in CRITICS)
        return Carried(kept, list(dict.fromkeys(losses)), has_critic)

    def _is_unchanged(self, name: str, role: Role, new: Tensors) -> bool:
        """Say whether a network can be copied whole. A signal does not read the policy's scales."""
        same_inputs = role == Role.SIGNAL or all(
            (x.scale == 1).all() for x in self._inputs.values()
        )
        goals = [[x.goal for x in spec.sensors] for spec in (self.matching.old, self.matching.new)]
        is_same_game = self.matching.is_unchanged and goals[0] == goals[1]
        # Heads that were trained on a backbone of their own mean nothing on the policy's.
        fits = role != Role.SHARED_CRITIC or self._roles.get(name) == role
        return (
            is_same_game and same_inputs and fits and have_same_shapes(under(self._old, name), new)
        )

    def _copy(self, networks: Sequence[str], tensors: Tensors) -> None:
        """Copy whole networks, with what their optimisers know of them."""
        for name in tensors.keys() & self._old.keys():
            owner = name.split(".")[2 if _network_of(name) == _ADAM else 0]
            if owner in networks and not name.startswith(f"{POLICY}.normalizer."):
                tensors[name].copy_(self._old[name])

    def _carry(self, name: str, role: Role, new: Tensors) -> bool:
        """Fit one network to the changes, and say whether that could be done."""
        old = under(self._old, name)
        if role == Role.CRITIC:  # PPO's critic and SAC's value network can stand in for each other.
            for donor in (name, "critic", "value"):
                if self._roles.get(donor) in (Role.CRITIC, Role.SHARED_CRITIC):
                    return self._carry_critic(under(self._old, donor), new)
        if not old or self._roles.get(name) != role:
            return False
        if role == Role.POLICY:
            return self._carry_policy(old, new, {}, [])
        if role == Role.GROUP_CRITIC:
            return self._carry_group_critic(old, new)
        if role == Role.TWIN_CRITIC:
            return self._carry_twin_critic(old, new)
        is_numbers = role == Role.OTHER and all(tensor.ndim <= 1 for tensor in new.values())
        return is_numbers and _copy_if_alike(old, new)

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
        """Carry a backbone over. Give the heads refitted to it, or none if they are lost."""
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
        """Carry a group critic over, if only its inputs have changed.

        It cannot be widened, since its attention normalises over its whole width.
        """
        inputs = (_ENCODER, *_GROUP_INPUTS)
        rest = [{k: x for k, x in own.items() if not k.startswith(inputs)} for own in (old, new)]
        if not _copy_if_alike(*rest):
            return False
        transfer = BackboneTransfer(old, new, self.matching, self._inputs, [])
        seen = transfer.carry_encoders()[0]
        with_actions = Units.joined(seen, self._continuous, self._choices)
        for name, units in zip(_GROUP_INPUTS, (seen, with_actions), strict=True):
            transfer.write(name, Affine.at(old, name).reading(units))
        return True

    def _carry_twin_critic(self, old: Tensors, new: Tensors) -> bool:
        """Carry a twin critic over, if only its sensors and actions have changed.

        A new choice starts with an advantage of 0.
        """
        if old[_TWIN_INPUTS].shape[::2] != new[_TWIN_INPUTS].shape[::2]:  # Members, and width.
            return False
        losses: list[str] = []
        seen = BackboneTransfer(old, new, self.matching, self._inputs, losses).carry_encoders()[0]
        outputs = Units.joined(Units.resized(1, 1), self._choices)
        layers = {name: x for name, x in old.items() if not name.startswith(_ENCODER)}
        layers[_TWIN_INPUTS] = Units.joined(seen, self._continuous).read(old[_TWIN_INPUTS])
        layers |= {name: outputs.read(old[name].mT).mT for name in _TWIN_OUTPUTS}
        copy_all(layers, new)
        return not losses

    @property
    def _choices(self) -> Units:
        return Units.of(choice_columns(self.matching), self.matching.old.actions.choices)

    @property
    def _continuous(self) -> Units:
        return Units.of(self.matching.continuous.columns, self.matching.old.actions.continuous)


def _network_of(name: str) -> str:
    return name.partition(".")[0]


def _copy_if_alike(old: Tensors, new: Tensors) -> bool:
    if is_alike := have_same_shapes(old, new):
        copy_all(old, new)
    return is_alike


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
