"""The `Actor` for a policy's weights. It acts for as many agents as ask at once."""

import math

import numpy as np
import torch
from torch import Tensor

from rollick.core.errors import TrainingError
from rollick.core.state import Stateful
from rollick.core.steps import Actions, Array, Decisions
from rollick.core.style import PlayStyle
from rollick.learn.compute.capture import Captured
from rollick.learn.data.batches import Rows, no_floats
from rollick.learn.data.tree import extended, take
from rollick.nn import styling
from rollick.nn.distribution import Action, Noise, draw_noise, no_noise
from rollick.nn.layers import Linear, join
from rollick.nn.policy import Policy, PolicyDesign, Weights

_NOISE_ROWS = 1024


class PolicyActor(Stateful):
    """Chooses actions with a policy's weights, and keeps each agent's memory."""

    state_attributes = ("_weights", "_style", "_memories", "_last_actions", "_noise", "_noise_used")

    def __init__(
        self, name: str, design: PolicyDesign, rng: np.random.Generator, device: torch.device
    ) -> None:
        self._name, self._design, self._rng = name, design, rng
        self._policy = Policy(design).requires_grad_(False).to(device)
        for layer in self._policy.modules():
            if isinstance(layer, Linear):  # A product reads its weights by columns.
                layer.weight.data = layer.weight.data.T.contiguous().T
        self._weights = dict(self._policy.state_dict())
        self._decide = Captured(self._forward, device)
        self._memories = no_floats(design.network.memory_size)
        self._style, actions = design.style, design.spec.actions
        self._last_actions = no_floats(actions.continuous + actions.choices)
        self._noise, self._noise_used = no_noise(0, actions), 0

    def load(self, weights: Weights, style: PlayStyle | None = None) -> None:
        self._style = style or self._style
        for name, tensor in self._weights.items():
            tensor.copy_(torch.tensor(weights[name]))

    def __call__(self, decisions: Decisions) -> Actions:
        return self.act(decisions)[1]

    def act(self, decisions: Decisions) -> tuple[Rows[Array], Actions]:
        """Choose actions. Give the rows to learn from, and the actions in the game's units."""
        count, style, spec = len(decisions.slots), self._style, self._design.spec.actions
        self._memories, memory = _rows_for(decisions, self._memories)
        normal, gumbel = self._next_noise(count)
        if style.smoothness:
            self._last_actions, last = _rows_for(decisions, self._last_actions)
            gumbel = gumbel + styling.choice_bonus(style, last, spec)
        inputs = (*decisions.observations, decisions.allowed, memory, normal, gumbel)
        if (size := _padded(count)) > count:
            inputs = take(inputs, np.arange(size) % count)
        outputs = self._decide.arrays(*inputs)
        if size > count:
            outputs = take(outputs, slice(count))
        sampled, discrete, squashed, log_probs, entropy, next_memory = outputs
        if not math.isfinite(log_probs.sum()):
            raise TrainingError(
                f"The network of `{self._name}` overflowed. Keep its observations within a few "
                "units of 0, or set `normalize: true` under `network_settings`."
            )
        if memory.size:
            self._memories[decisions.slots] = next_memory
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
        actions = Actions(squashed, discrete)
        if style.smoothness:  # A learner sees the filter as a part of the game.
            actions, self._last_actions[decisions.slots] = styling.smoothed(
                style, actions, last, spec
            )
        return rows, actions

    def _next_noise(self, count: int) -> tuple[Array, Array]:
        """Give the noise for so many actions. It is drawn in bulk, since the game waits."""
        if self._noise_used + count > len(self._noise.normal):
            size, self._noise_used = (max(count, _NOISE_ROWS), self._design.spec.actions), 0
            deterministic = self._design.network.deterministic
            self._noise = no_noise(*size) if deterministic else draw_noise(self._rng, *size)
        rows = slice(self._noise_used, self._noise_used + count)
        self._noise_used += count
        normal, gumbel = self._noise.normal[rows], self._noise.gumbel[rows]
        return (
            np.zeros_like(normal) if self._style.likeliest_continuous else normal,
            np.zeros_like(gumbel) if self._style.likeliest_choices else gumbel,
        )

    def _forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        *seen, allowed, memory, normal, gumbel = inputs
        distribution, memory = self._policy(seen, allowed, memory)
        action = distribution.sample(Noise(normal, gumbel))
        log_probs = join([distribution.log_density(normal), *distribution.chosen(action.discrete)])
        squashed = self._policy.squash(action.continuous)
        return *action, squashed, log_probs, distribution.entropy(), memory


def _rows_for(decisions: Decisions, by_slot: Array) -> tuple[Array, Array]:
    """Give a table by slot with room for these agents, and their rows. An episode's first is 0."""
    if not by_slot.shape[1]:
        return by_slot, np.empty((len(decisions.slots), 0), np.float32)
    if (highest := int(decisions.slots.max())) >= len(by_slot):
        by_slot = extended(by_slot, 2 * highest + 1)
    by_slot[decisions.slots[decisions.first]] = 0
    return by_slot, by_slot[decisions.slots]


def _padded(count: int) -> int:
    """Round a count up to three significant bits, so that few tapes serve all numbers of agents."""
    unit = 1 << max(0, count.bit_length() - 3)
    return -(-count // unit) * unit
