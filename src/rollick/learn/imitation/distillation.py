"""Teaching one policy to act as another does, by DAgger (Ross et al., 2011).

The student plays, and the teacher says what it would have done in each state that comes of that.
So the student also learns to recover from its own mistakes, which the teacher never makes.
"""

import math
from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from rollick.core.statistics import Statistic
from rollick.core.steps import Array, Flags, Ints
from rollick.learn.compute.optimizer import Loss, Optimizer, mean
from rollick.learn.data.batches import TrajectoryBatch, ramps
from rollick.learn.data.recurrent import RecurrentStates, in_chunks
from rollick.learn.data.tree import as_arrays, as_tensors, stacked, take
from rollick.learn.learner import Learner, LearnerContext
from rollick.nn.layers import join
from rollick.nn.policy import Policy
from rollick.nn.roles import POLICY

T = TypeVar("T")

BATCH_SIZE, ROUNDS = 256, 20
"""The student plays, and then learns, this many times."""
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
        choices: (n, choices) how likely the teacher is to take each choice of each branch.
    """

    observations: tuple[T, ...]
    allowed: T
    memory: T
    continuous: T
    noise: T
    choices: T


class Student:
    """A policy, with the examples that it has gathered and an optimiser to learn from them.

    Attributes:
        steps: How many examples it has been given.
    """

    def __init__(self, policy: Policy, learning_rate: float, rng: np.random.Generator) -> None:
        self.policy, self.steps = policy, 0
        self._rate, self._rng = learning_rate, rng
        self._length = policy.design.network.sequence_length
        self.optimizer = Optimizer("student", self._loss, nn.ModuleDict({POLICY: policy}))
        self._parts: list[Examples[Array]] = []
        self._latest: dict[int, int] = {}
        self._previous: list[int] = []
        """For each example, the number of the one before it in its episode."""

    def add(self, examples: Examples[Array], slots: Ints, first: Flags) -> None:
        """Keep n examples, in the order of their play. `first` (n,) marks the episodes' starts."""
        self._parts.append(examples)
        for slot, is_first in zip(slots.tolist(), first.tolist(), strict=True):
            self._previous.append(_NO_ROW if is_first else self._latest.get(slot, _NO_ROW))
            self._latest[slot] = self.steps
            self.steps += 1

    def fit_normalizer(self) -> None:
        """Scale the inputs by all examples so far, and ignore those that have been constant."""
        seen = as_tensors(self._gathered()[0].observations, torch.device("cpu"))
        self.policy.backbone.ignore(self.policy.normalizer.fit(seen))

    def learn(self, gradient_steps: int, start: float, end: float) -> Iterator[float]:
        """Learn, while the learning rate falls from `start` to `end` of the way along a cosine.

        Yields:
            After each gradient step, the fraction of them that is done.
        """
        examples, following = self._gathered()
        if head := self.policy.continuous:
            deviation = np.sqrt(np.square(examples.noise).mean(0)).clip(_LEAST_DEVIATION)
            head.set_deviation(torch.tensor(deviation))
        for done, progress in enumerate(np.linspace(start, end, gradient_steps, endpoint=False), 1):
            rows = [self._rng.integers(len(following), size=max(1, BATCH_SIZE // self._length))]
            while len(rows) < self._length:
                rows.append(np.where(rows[-1] == _NO_ROW, _NO_ROW, following[rows[-1]]))
            chosen = np.stack(rows, 1).ravel()
            rate = self._rate * (1 + math.cos(math.pi * progress)) / 2
            self.optimizer.step(rate, chosen != _NO_ROW, take(examples, chosen))
            yield done / gradient_steps

    def _gathered(self) -> tuple[Examples[Array], Ints]:
        """Join the newest examples. Give them, and the row that follows each in its episode."""
        examples, count = stacked(self._parts), len(self._previous)
        size = sum(column.nbytes for column in examples.observations)
        kept = slice(-max(1, count * MOST_BYTES // max(size, MOST_BYTES)), None)
        self._parts, self._previous = [take(examples, kept)], self._previous[kept]
        rows = np.array(self._previous) - (self.steps - len(self._previous))
        following = np.full(len(rows), _NO_ROW)
        following[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        return self._parts[0], following

    def _loss(self, weights: Tensor, batch: Examples[Tensor]) -> Loss:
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
        error = mean(torch.stack(parts).sum(0), weights)
        return Loss(error, {"Losses/Distillation Loss": error})


class Distillation(Learner):
    """The first steps of a run whose new network could not be given the old policy's weights.

    It stands in for the run's learner, and teaches that one's policy, until it `is_done`.
    """

    LEARNING_RATE, GRADIENT_STEPS = 2e-3, 200

    def __init__(
        self, teacher: Policy, policy: Policy, steps: int, context: LearnerContext
    ) -> None:
        self.policy, self.context, self._steps = policy, context, steps
        self._teacher = teacher.to(context.device)
        self._memories = RecurrentStates(
            teacher.backbone.memory, teacher.design.network.sequence_length
        )
        self._student = Student(policy, self.LEARNING_RATE, context.rng)
        self.optimizers = [self._student.optimizer]
        self._progress = 0.0

    def for_learner(self, learner: Learner) -> "Distillation":
        """Give a new distillation from the same teacher, for another learner."""
        return Distillation(self._teacher, learner.policy, self._steps, learner.context)

    @property
    def is_done(self) -> bool:
        return self._progress == 1

    @property
    def steps_wanted(self) -> int:
        return max(0, math.ceil(self._steps / ROUNDS - self.steps_unused))

    @torch.no_grad()
    def add_batch(self, batch: TrajectoryBatch) -> list[Statistic]:
        rows, is_step = as_tensors((batch.rows, batch.is_step), self.context.device)
        self.policy.normalizer.update(rows.observations, is_step)
        teacher = self._teacher
        encoded = in_chunks(
            lambda x: teacher.backbone.encode(teacher.normalizer(x)), rows.observations
        )
        taught = teacher.distribution(self._memories(encoded, batch)[0], rows.allowed)
        normal = self.context.rng.standard_normal(tuple(taught.mean.shape), np.float32)
        sampled = teacher.squash(taught.sample_continuous(as_tensors(normal, self.context.device)))
        likeliest = teacher.squash(taught.mean)
        choices = join([likeliest[:, :0], *taught.branches]).exp()
        answers = as_arrays((likeliest, sampled - likeliest, choices))

        examples = Examples(
            batch.rows.observations, batch.rows.allowed, batch.rows.memory, *answers
        )
        first = batch.first.repeat(batch.lengths) & (ramps(batch.lengths) == 0)
        slots = batch.slots.repeat(batch.lengths)
        self._student.add(take(examples, batch.is_step), slots, first)
        self.steps_unused += batch.steps
        return []

    def update(self, step: int) -> Iterator[float]:
        # Many agents bring several rounds' steps at once.
        start, self._progress = self._progress, min(1, self._student.steps / self._steps)
        count = math.ceil(ROUNDS * self.GRADIENT_STEPS * (self._progress - start))
        self.steps_unused = 0
        return self._student.learn(count, start, self._progress)
