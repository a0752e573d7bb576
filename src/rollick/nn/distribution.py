"""A policy's action distribution: c independent normals, and k independent categoricals."""

import math
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from rollick.core.specs import ActionSpec
from rollick.core.steps import Array
from rollick.nn.layers import join

T = TypeVar("T")
_HALF_LOG_TAU = math.log(math.tau) / 2


class Action(NamedTuple, Generic[T]):
    """Continuous actions (n, c) before squashing into the game's range, and indices (n, k)."""

    continuous: T
    discrete: T


def encode_action(action: Action[Tensor], spec: ActionSpec) -> Tensor:
    """Return actions as a network's input (n, c + choices), in which each branch is one-hot."""
    one_hots = [
        action.discrete[:, index, None] == torch.arange(size, device=action.discrete.device)
        for index, size in enumerate(spec.branches)
    ]
    return join([action.continuous, *(flags.float() for flags in one_hots)])


class Noise(NamedTuple, Generic[T]):
    """The noise for n samples, (n, c) and (n, choices). Zeros give the likeliest action."""

    normal: T
    gumbel: T


def draw_noise(rng: np.random.Generator, count: int, actions: ActionSpec) -> Noise[Array]:
    normal = rng.standard_normal((count, actions.continuous), np.float32)
    return Noise(normal, rng.gumbel(size=(count, actions.choices)).astype(np.float32))


def no_noise(count: int, actions: ActionSpec) -> Noise[Array]:
    widths = (actions.continuous, actions.choices)
    return Noise(*(np.zeros((count, width), np.float32) for width in widths))


class Distribution(NamedTuple):
    """Normals' parameters (n, c), and each branch's log-probabilities (n, size). c may be 0."""

    mean: Tensor
    log_deviation: Tensor
    branches: list[Tensor]

    def sample(self, noise: Noise[Tensor]) -> Action[Tensor]:
        gumbels = noise.gumbel.split([branch.shape[1] for branch in self.branches] or [0], 1)
        choices = [
            (branch + gumbel).argmax(1, keepdim=True)
            for branch, gumbel in zip(self.branches, gumbels, strict=False)
        ]
        none = self.mean.new_empty(len(self.mean), 0, dtype=torch.int64)
        return Action(self.sample_continuous(noise.normal), join([none, *choices]))

    def sample_continuous(self, normal: Tensor) -> Tensor:
        return self.mean.addcmul(self.log_deviation.exp(), normal)

    def log_probs(self, action: Action[Tensor]) -> Tensor:
        """Return the log-probability of each column of the action, as (n, c + k)."""
        normal = (action.continuous - self.mean) / self.log_deviation.exp()
        return join([self.log_density(normal), *self.chosen(action.discrete)])

    def chosen(self, discrete: Tensor) -> list[Tensor]:
        """Return the log-probability (n, 1) of the choice in each branch."""
        return [branch.gather(1, discrete[:, i, None]) for i, branch in enumerate(self.branches)]

    def log_density(self, normal: Tensor) -> Tensor:
        """Return the log-density (n, c) at the sample that this standard normal noise gives."""
        return -(self.log_deviation + _HALF_LOG_TAU).addcmul(normal, normal, value=0.5)

    def entropy(self) -> Tensor:
        """Return (n,), the mean over continuous actions plus the branches' sum, as in ML-Agents."""
        parts = self.branch_entropies()
        if count := self.mean.shape[1]:
            parts.append(self.log_deviation.sum(1) / count + (0.5 + _HALF_LOG_TAU))
        return sum(parts[1:], parts[0])

    def branch_entropies(self) -> list[Tensor]:
        return [-(branch.exp() * branch).sum(1) for branch in self.branches]
