"""A copy of a policy that only acts, for as many agents as ask at once."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from rollick.core.steps import Actions, Array, Decisions
from rollick.learn.blocks import Rows, no_floats
from rollick.learn.tape import Captured
from rollick.learn.tree import extended, take
from rollick.nn.distribution import Action, Noise, draw_noise, no_noise
from rollick.nn.policy import Policy, PolicyDesign


class Actor:
    def __init__(self, design: PolicyDesign, rng: np.random.Generator) -> None:
        self._design, self._rng = design, rng
        self._policy = Policy(design).requires_grad_(False)
        self._weights = self._policy.state_dict()
        self._decide = Captured(self._forward, torch.device("cpu"))
        self._memories = no_floats(design.network.memory_size)

    def load(self, weights: Mapping[str, Tensor]) -> None:
        for name, tensor in self._weights.items():
            tensor.copy_(weights[name])

    def act(self, decisions: Decisions) -> tuple[Rows[Array], Actions]:
        """The arrays are overwritten by the next call."""
        count, memory = len(decisions.slots), self._recall(decisions)
        inputs = (decisions.observations, decisions.allowed, memory, self._noise(count))
        if (size := _padded(count)) > count:
            inputs = take(inputs, np.arange(size) % count)
        sampled, discrete, squashed, log_probs, entropy, self._memories[decisions.slots] = [
            output.numpy()[:count] for output in self._decide(*inputs)
        ]
        rows = Rows(
            decisions.observations,
            decisions.reward,
            decisions.group_reward,
            np.zeros(count, np.bool_),
            decisions.allowed,
            Action(sampled, discrete),
            log_probs,
            entropy,
            memory,
        )
        return rows, Actions(squashed, discrete)

    def _recall(self, decisions: Decisions) -> Array:
        if decisions.first.any():
            if (highest := int(decisions.slots.max())) >= len(self._memories):
                self._memories = extended(self._memories, 2 * highest + 1)
            self._memories[decisions.slots[decisions.first]] = 0
        return self._memories[decisions.slots]

    def _noise(self, count: int) -> Noise[Array]:
        if self._design.network.deterministic:
            return no_noise(count, self._design.spec.actions)
        return draw_noise(self._rng, count, self._design.spec.actions)

    def _forward(
        self, seen: tuple[Tensor, ...], allowed: Tensor, memory: Tensor, noise: Noise[Tensor]
    ) -> tuple[Tensor, ...]:
        distribution, memory = self._policy(seen, allowed, memory)
        action = distribution.sample(noise)
        squashed = self._policy.squash(action.continuous)
        return *action, squashed, distribution.log_probs(action), distribution.entropy(), memory


def _padded(count: int) -> int:
    """Rounded up to three significant bits, so that few tapes serve all numbers of agents."""
    unit = 1 << max(0, count.bit_length() - 3)
    return -(-count // unit) * unit
