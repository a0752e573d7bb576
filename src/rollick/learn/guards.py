"""What keeps PPO from wrecking a policy that is already good, such as a clone."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor

from rollick.core.state import Stateful
from rollick.nn.heads import ClippedGaussian
from rollick.nn.policy import Policy

WARM_UP_UPDATES, WARM_UP_SHARE = 5, 0.2
"""A new critic learns alone for this many updates, but for no more than this share of the run."""
FULL_STEP_DEVIATION = 0.2
"""Learning rates are chosen for a deviation near 1. Below this one, their steps are too long."""
MAX_PROBABILITY_DROP = 0.5


def collapse_loss(log_probs: Tensor, old_log_probs: Tensor) -> Tensor:
    """Pull back each discrete choice (n, branches) that has lost too much of its probability.

    The clip stops pushing a choice down, but Adam's momentum carries on. Once a task is solved,
    the standardised advantages are only the critic's errors, and so one update can take a right
    choice from certain to impossible. It is then never tried again, and cannot be learnt back.
    """
    least = (old_log_probs.exp() - MAX_PROBABILITY_DROP).relu().log()
    return (least - log_probs).relu()


class PolicyDamping(Stateful):
    """Shortens the policy's part of each gradient step, and leaves the critic's as it is.

    A trained policy waits for a critic that starts from nothing, whose advantages are noise. And a
    policy with little noise in its actions takes short steps, since Adam's are of one length,
    however precise the policy is. A clone's continuous actions have never met a gradient of reward,
    and a few steps of full length wreck them. Its steps lengthen over `easing_updates`.
    """

    state_attributes = ("_warm_up_left", "_easing_left")

    def __init__(self, policy: Policy, easing_updates: int) -> None:
        self._head = policy.continuous if isinstance(policy.continuous, ClippedGaussian) else None
        self._weights = [x.detach() for k, x in policy.named_parameters() if "deviation" not in k]
        self._easing_updates = easing_updates if self._head else 0
        self._warm_up_left, self._easing_left, self._share = 0, 0, 1.0

    def warm_up(self, is_clone: bool) -> None:
        """Hold the policy still for the next few updates."""
        self._warm_up_left = WARM_UP_UPDATES
        self._easing_left = self._easing_updates if is_clone else 0

    def begin_update(self, progress: float) -> None:
        """Choose the length of this update's steps, when this fraction of the run is done."""
        deviation = self._head.log_deviation.mean().exp().item() if self._head else 1
        self._share = min(1, deviation / FULL_STEP_DEVIATION) ** 2
        if self._warm_up_left and progress < WARM_UP_SHARE:
            self._share, self._warm_up_left = 0, self._warm_up_left - 1
        elif self._easing_left:
            self._easing_left -= 1
            self._share *= (1 - self._easing_left / self._easing_updates) ** 2

    @contextmanager
    def damped(self) -> Iterator[None]:
        """Keep only the chosen share of what the policy learns inside this block."""
        before: list[Tensor] = [x.clone() for x in self._weights] if self._share < 1 else []
        yield
        for weight, old in zip(self._weights, before, strict=False):
            weight.lerp_(old, 1 - self._share)
