"""A small policy that learns to act as a teacher does, by DAgger (Ross et al., 2011).

The student plays, and the teacher says what it would have done in each state that comes of that.
So the student also learns to recover from its own mistakes, which the teacher never makes.
"""

import math
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from rollick.core.actor import Actor
from rollick.core.specs import ActionSpec
from rollick.core.steps import Actions, Array, Decisions, Ints
from rollick.learn.compute.optimizer import Loss, Optimizer, mean
from rollick.learn.data.tree import as_tensors, stacked, take
from rollick.nn.heads import ClippedGaussian
from rollick.nn.policy import Policy, PolicyDesign
from rollick.run.collect.actor import PolicyActor

T = TypeVar("T")

BATCH_SIZE, LEARNING_RATE = 256, 5e-3
MOST_BYTES = 10**9
"""Beyond this many bytes of examples, the oldest are dropped."""
_LEAST_DEVIATION = 1e-3
_NO_ROW = -1


class Examples(NamedTuple, Generic[T]):
    """States, with the teacher's answers.

    Attributes:
        memory: (n, size) the student's, before each state.
        continuous: (n, c) the teacher's likeliest actions, in the game's units.
        noise: (n, c) how far from those an action was that the teacher sampled.
        choices: (n, choices) how often it sampled each choice of each branch, as shares of 1.
    """

    observations: tuple[T, ...]
    allowed: T
    memory: T
    continuous: T
    noise: T
    choices: T


class Teacher(NamedTuple):
    """Actors for one model. It is only asked for actions, so any ONNX model can be a teacher."""

    likeliest: Actor | None
    sampling: Sequence[Actor]

    def label(self, decisions: Decisions, spec: ActionSpec) -> tuple[Actions, Array, Array, Array]:
        """Give an action that it would take, and then the last three fields of `Examples`."""
        samples = [actor(decisions) for actor in self.sampling]
        likeliest = (self.likeliest(decisions) if self.likeliest else samples[0]).continuous
        choices = np.zeros(decisions.allowed.shape, np.float32)
        rows, offsets = np.arange(len(choices))[:, None], np.cumsum([0, *spec.branches])[:-1]
        for sample in samples:
            choices[rows, sample.discrete + offsets] += 1 / len(samples)
        return samples[0], likeliest, samples[0].continuous - likeliest, choices


class Student:
    """Gathers examples through its `actor`s, and learns from all of them in `learn`.

    Attributes:
        steps: How many examples it has gathered.
    """

    def __init__(self, name: str, design: PolicyDesign, rng: np.random.Generator) -> None:
        self.policy, self.steps = Policy(design), 0
        self._name, self._rng, self._length = name, rng, design.network.sequence_length
        self._optimizer = Optimizer("student", self._loss, nn.ModuleDict({"policy": self.policy}))
        self._actors: list[PolicyActor] = []
        self._parts: list[Examples[Array]] = []
        self._previous: list[Ints] = []
        """For each example, the number of the one before it in its episode."""

    @property
    def has_learnt(self) -> bool:
        return self._optimizer.steps > 0

    def actor(self, teacher: Teacher) -> Actor:
        """Give an actor for one team. Until the student has learnt anything, the teacher acts."""
        design, latest = self.policy.design, dict[int, int]()
        own = PolicyActor(self._name, design, self._rng, torch.device("cpu"))
        own.load(self.policy.weights())
        self._actors.append(own)

        def act(decisions: Decisions) -> Actions:
            taught, *labels = teacher.label(decisions, design.spec.actions)
            rows, actions = own.act(decisions)
            self._parts.append(Examples(rows.observations, rows.allowed, rows.memory, *labels))
            slots = decisions.slots.tolist()
            previous = np.array([latest.get(slot, _NO_ROW) for slot in slots])
            self._previous.append(np.where(decisions.first, _NO_ROW, previous))
            latest.update(zip(slots, range(self.steps, self.steps + len(slots)), strict=True))
            self.steps += len(slots)
            return actions if self.has_learnt else taught

        return act

    def learn(self, gradient_steps: int, start: float, end: float) -> None:
        """Learn, while the learning rate falls from `start` to `end` of the way along a cosine."""
        examples, following = self._gathered()
        if not self.has_learnt:
            seen = as_tensors(examples.observations, torch.device("cpu"))
            self.policy.normalizer.update(seen, torch.arange(len(following)))
        for progress in np.linspace(start, end, gradient_steps, endpoint=False):
            rows = [self._rng.integers(len(following), size=max(1, BATCH_SIZE // self._length))]
            while len(rows) < self._length:
                rows.append(np.where(rows[-1] == _NO_ROW, _NO_ROW, following[rows[-1]]))
            chosen = np.stack(rows, 1).ravel()
            rate = LEARNING_RATE * (1 + math.cos(math.pi * progress)) / 2
            self._optimizer.step(rate, chosen != _NO_ROW, take(examples, chosen))
        self._optimizer.take_statistics()
        if isinstance(head := self.policy.continuous, ClippedGaussian):
            deviation = np.sqrt(np.square(examples.noise).mean(0)).clip(_LEAST_DEVIATION)
            head.log_deviation.detach().copy_(torch.tensor(np.log(head.LIMIT * deviation)))
        for actor in self._actors:
            actor.load(self.policy.weights())

    def _gathered(self) -> tuple[Examples[Array], Ints]:
        """Join the newest examples. Give them, and the row that follows each in its episode."""
        examples, previous = stacked(self._parts), np.concatenate(self._previous)
        size = sum(column.nbytes for column in examples.observations)
        kept = slice(-max(1, len(previous) * MOST_BYTES // max(size, MOST_BYTES)), None)
        examples, previous = take(examples, kept), previous[kept]
        self._parts, self._previous = [examples], [previous]
        rows, following = previous - (self.steps - len(previous)), np.full(len(previous), _NO_ROW)
        following[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        return examples, following

    def _loss(self, shares: Tensor, batch: Examples[Tensor]) -> Loss:
        memory = batch.memory[:: self._length]
        distribution, _ = self.policy(batch.observations, batch.allowed, memory)
        parts = []
        if head := self.policy.continuous:
            miss = head.scale(distribution.mean) - batch.continuous
            # An action at its limit is matched by any output beyond that limit.
            is_beyond = (batch.continuous.abs() >= 1) & (miss * batch.continuous > 0)
            parts.append(torch.where(is_beyond, 0, miss).square().sum(1))
        if distribution.branches:
            log_probs = torch.where(batch.allowed, torch.cat(distribution.branches, 1), 0)
            parts.append(-(batch.choices * log_probs).sum(1))
        return Loss(mean(torch.stack(parts).sum(0), shares), {})
