"""What each of a learner's networks is for, which decides what a new run takes over of it."""

from collections.abc import Mapping
from enum import StrEnum
from typing import TypeAlias

from torch import nn

POLICY, ACTOR, PRIOR = "policy", "actor", "prior"
"""Names in checkpoints. The actor learns and plays, where the policy is only its average. The prior
is a shorter average, near which the off-policy learner keeps its actor."""


class Role(StrEnum):
    """What a network is for. Its class declares one as its `role`, and checkpoints hold it.

    Attributes:
        ACTOR: It starts as a copy of the policy.
        CRITIC: A backbone with value heads.
        SHARED_CRITIC: Value heads on the policy's or the actor's backbone.
        SIGNAL: It reads raw observations, and is kept only while the game stays as it was.
        RUN: It is true of one run only, as the scale of its rewards is, and is never kept.
        OTHER: It is kept while the game stays as it was, or if it is no more than a few numbers.
    """

    POLICY = "policy"
    ACTOR = "actor"
    CRITIC = "critic"
    SHARED_CRITIC = "shared critic"
    GROUP_CRITIC = "group critic"
    TWIN_CRITIC = "twin critic"
    SIGNAL = "signal"
    RUN = "run"
    OTHER = "other"


CRITICS = (Role.CRITIC, Role.SHARED_CRITIC, Role.GROUP_CRITIC, Role.TWIN_CRITIC)
Roles: TypeAlias = Mapping[str, Role]
"""By the network's name, with which the names of its tensors begin."""


def roles_of(networks: Mapping[str, nn.Module]) -> Roles:
    roles = {name: getattr(network, "role", Role.OTHER) for name, network in networks.items()}
    roles |= {name: Role.ACTOR for name in (ACTOR, PRIOR) if name in networks}
    acting = networks.get(ACTOR, networks[POLICY])
    for name, network in networks.items():
        if roles[name] == Role.CRITIC and network.backbone is acting.backbone:
            roles[name] = Role.SHARED_CRITIC
    return roles
