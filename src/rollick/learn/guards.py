"""Slowing PPO's policy where full steps would wreck one that is already good, such as a clone."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from rollick.core.state import Stateful
from rollick.nn.heads import ClippedGaussian
from rollick.nn.policy import Policy

WARM_UP_UPDATES, WARM_UP_SHARE = 5, 0.2
"""A new critic learns alone for this many updates, but for no more than this share of the run."""
FULL_STEP_DEVIATION = 0.2
"""Learning rates are chosen for a deviation near 1. Below this one, their steps are too long."""


class PolicyDamping(Stateful):
    """Shortens the policy's part of each gradient step, and leaves the critic's as it is.

    A trained policy waits for a critic that starts from nothing, whose advantages are noise. And a
    policy with little noise in its actions takes short steps, since Adam's are of one length,
    however precise the policy is.
    """

    state_attributes = ("_warm_up_left",)

    def __init__(self, policy: Policy, critic: nn.Module) -> None:
        self._head = policy.continuous if isinstance(policy.continuous, ClippedGaussian) else None
        self._weights = [x.detach() for k, x in policy.named_parameters() if "deviation" not in k]
        self._last_biases = [[*network.parameters()][-1].detach() for network in (policy, critic)]
        self._as_built = [bias.clone() for bias in self._last_biases]
        self._warm_up_left: int | None = None
        self._share = 1.0

    def begin_update(self, progress: float) -> None:
        """Choose the length of this update's steps, when this fraction of the run is done."""
        if self._warm_up_left is None:
            # A network that has changed since it was built came from a checkpoint.
            new_policy, new_critic = map(torch.equal, self._last_biases, self._as_built)
            self._warm_up_left = WARM_UP_UPDATES if new_critic and not new_policy else 0
        deviation = self._head.log_deviation.mean().exp().item() if self._head else 1
        self._share = min(1, deviation / FULL_STEP_DEVIATION) ** 2
        if self._warm_up_left and progress < WARM_UP_SHARE:
            self._share, self._warm_up_left = 0, self._warm_up_left - 1

    @contextmanager
    def damped(self) -> Iterator[None]:
        """Keep only the chosen share of what the policy learns inside this block."""
        before: list[Tensor] = [x.clone() for x in self._weights] if self._share < 1 else []
        yield
        for weight, old in zip(self._weights, before, strict=False):
            weight.lerp_(old, 1 - self._share)
