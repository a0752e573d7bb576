"""What is kept of a run's batches: the latest inputs and actions, and episodes' rewards."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np
import torch

from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Array, Floats, Ints
from rollick.learn.data.batches import TrajectoryBatch
from rollick.learn.data.tree import stacked, take
from rollick.monitor.diagnosis.evidence import Branch
from rollick.nn.policy import Policy

ACTION_BINS = 20
_LEAST_ACTIONS, _MOST_ACTIONS = 2000, 20_000
"""Within these bounds, the latest actions are those of the latest fifth of the run."""
_SAMPLED_ROWS, _SAMPLED_PICTURES = 256, 48
_STEPS_PER_SAMPLE, _STEPS_PER_PICTURE = 16, 64


class LatestSteps:
    """Keeps the latest actions, and a sample of the policy's latest inputs."""

    def __init__(self, spec: BehaviorSpec) -> None:
        self._spec = spec
        has_pictures = any(sensor.is_picture for sensor in spec.sensors)
        self._stride = _STEPS_PER_PICTURE if has_pictures else _STEPS_PER_SAMPLE
        self._inputs = _Latest(_SAMPLED_PICTURES if has_pictures else _SAMPLED_ROWS)
        self._actions = _Latest(_LEAST_ACTIONS)
        self.count = 0
        self._rng = np.random.default_rng(0)

    def add(self, batch: TrajectoryBatch) -> Ints:
        """Add a batch, and give those of its rows that were drawn for the sample."""
        rows, steps = batch.rows, np.flatnonzero(batch.is_step)
        count = min(math.ceil(len(steps) / self._stride), self._inputs.most)
        sampled = steps[self._rng.integers(len(steps), size=count)]
        self._inputs.add(take((rows.allowed, rows.memory, *rows.observations), sampled))
        self.count += len(steps)
        self._actions.most = min(max(_LEAST_ACTIONS, self.count // 5), _MOST_ACTIONS)
        self._actions.add((batch.is_step, *rows.action, rows.allowed))
        return sampled

    def inputs(self) -> tuple[Array, ...]:
        """Give the sample of the policy's inputs: masks, memories, and then observations."""
        return self._inputs.columns()

    def continuous(self, policy: Policy) -> list[Array]:
        """Give a histogram over -1..1 for each continuous action."""
        is_step, sampled, _, _ = self._actions.columns()
        squashed = policy.squash(torch.from_numpy(sampled[is_step])).numpy()
        bins = ((squashed + 1) * ACTION_BINS / 2).astype(int).clip(0, ACTION_BINS - 1)
        return [np.bincount(column, minlength=ACTION_BINS).astype(np.float32) for column in bins.T]

    def branches(self) -> Iterator[Branch]:
        """Count how often each discrete choice was taken, and was allowed."""
        is_step, _, discrete, allowed = self._actions.columns()
        sizes = self._spec.actions.branches
        per_branch = np.split(allowed[is_step].sum(0), np.cumsum(sizes, dtype=int)[:-1])
        for choices, counts in zip(discrete[is_step].T, per_branch, strict=False):
            taken = np.bincount(choices, minlength=len(counts))
            yield Branch(taken.astype(np.float32), counts.astype(np.float32))


class _Latest:
    """A queue of arrays' rows, which keeps at least the latest `most`."""

    def __init__(self, most: int) -> None:
        self.most = most
        self._size = 0
        self._parts = deque[tuple[Array, ...]]()

    def add(self, columns: tuple[Array, ...]) -> None:
        self._parts.append(columns)
        self._size += len(columns[0])
        while self._size - len(self._parts[0][0]) >= self.most:
            self._size -= len(self._parts.popleft()[0])

    def columns(self) -> tuple[Array, ...]:
        return take(stacked(self._parts), slice(-self.most, None))


class RewardTally:
    """Follows each episode's rewards before its last one, over the batches that hold it."""

    def __init__(self) -> None:
        self._open: dict[int, tuple[float, int]] = {}

    def add(self, batch: TrajectoryBatch) -> tuple[Floats, Ints]:
        """Add a batch. Give `highest_rewards` and `idle_steps` of the `Episodes` that end in it."""
        rewards = batch.rows.reward + batch.rows.group_reward
        rewards[batch.starts] = rewards[batch.ends[batch.ended]] = -np.inf
        highest = np.maximum.reduceat(rewards, batch.starts)
        paid_rows = np.where(rewards > 0, np.arange(len(rewards)), 0)
        last_paid = np.maximum.reduceat(paid_rows, batch.starts)
        idle = batch.ends - batch.ended - np.maximum(last_paid, batch.starts)
        for index in np.flatnonzero(~(batch.first & batch.ended)).tolist():
            slot = int(batch.slots[index])
            if not batch.first[index] and slot in self._open:
                highest_before, idle_before = self._open[slot]
                if highest[index] <= 0:
                    idle[index] += idle_before
                highest[index] = max(highest[index], highest_before)
            self._open[slot] = (highest[index], idle[index])
        ended = highest[batch.ended]
        return np.where(np.isinf(ended), 0, ended), idle[batch.ended]
