"""Tallies of what a behavior's agents see, do and earn, from its batches."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np
import torch

from rollick.core.steps import Array, Floats, Ints
from rollick.learn.data.batches import TrajectoryBatch
from rollick.learn.data.tree import stacked, take
from rollick.monitor.diagnosis.evidence import Branch, SensorSummary
from rollick.monitor.recorder.tallies import SensorTally
from rollick.nn.policy import Policy, PolicyDesign

ACTION_BINS = 20
_LEAST_ACTIONS, _MOST_ACTIONS = 2000, 20_000
"""Within these bounds, the latest actions are those of the latest fifth of the run."""
_SAMPLED_ROWS, _SAMPLED_PICTURES = 256, 48
_STEPS_PER_SAMPLE, _STEPS_PER_PICTURE = 16, 64


class StepTally:
    """Has the range of every observation, the latest actions, and a sample of the latest inputs."""

    def __init__(self, design: PolicyDesign) -> None:
        self._design, sensors = design, design.spec.sensors
        self._sensors = {i: SensorTally(x) for i, x in enumerate(sensors) if not x.is_empty}
        has_pictures = any(sensor.is_picture for sensor in sensors)
        self._stride = _STEPS_PER_PICTURE if has_pictures else _STEPS_PER_SAMPLE
        self._inputs = _Latest(_SAMPLED_PICTURES if has_pictures else _SAMPLED_ROWS)
        self._actions, self._count = _Latest(_LEAST_ACTIONS), 0
        self._rng = np.random.default_rng(0)

    def __bool__(self) -> bool:
        return bool(self._inputs)

    def add(self, batch: TrajectoryBatch) -> None:
        rows, steps = batch.rows, np.flatnonzero(batch.is_step)
        count = min(math.ceil(len(steps) / self._stride), self._inputs.most)
        chosen = steps[self._rng.integers(len(steps), size=count)]
        self._inputs.add(take((rows.allowed, rows.memory, *rows.observations), chosen))
        self._count += len(steps)
        self._actions.most = min(max(_LEAST_ACTIONS, self._count // 5), _MOST_ACTIONS)
        self._actions.add((batch.is_step, *rows.action, rows.allowed))
        for index, tally in self._sensors.items():
            seen = rows.observations[index]
            tally.add(seen[chosen] if tally.sensor.is_picture else seen)

    def inputs(self) -> tuple[Array, ...]:
        """Give some of the latest masks and memories, and then their observations."""
        return self._inputs.columns()

    def sensors(self) -> dict[int, SensorSummary]:
        """Give each sensor that is not empty, by its index."""
        _, _, *latest = self.inputs()
        normalizes = self._design.network.normalize
        return {
            index: tally.summary(latest[index], normalizes and tally.sensor.is_vector)
            for index, tally in self._sensors.items()
        }

    def continuous(self, policy: Policy) -> list[Array]:
        is_step, sampled, _, _ = self._actions.columns()
        squashed = policy.squash(torch.from_numpy(sampled[is_step])).numpy()
        bins = ((squashed + 1) * ACTION_BINS / 2).astype(int).clip(0, ACTION_BINS - 1)
        return [np.bincount(column, minlength=ACTION_BINS).astype(np.float32) for column in bins.T]

    def branches(self) -> Iterator[Branch]:
        is_step, _, discrete, allowed = self._actions.columns()
        sizes = self._design.spec.actions.branches
        per_branch = np.split(allowed[is_step].sum(0), np.cumsum(sizes, dtype=int)[:-1])
        for choices, counts in zip(discrete[is_step].T, per_branch, strict=False):
            taken = np.bincount(choices, minlength=len(counts))
            yield Branch(taken.astype(np.float32), counts.astype(np.float32))


class _Latest:
    """The latest rows of some columns."""

    def __init__(self, most: int) -> None:
        self.most, self._size = most, 0
        self._parts = deque[tuple[Array, ...]]()

    def __bool__(self) -> bool:
        return bool(self._parts)

    def add(self, columns: tuple[Array, ...]) -> None:
        self._parts.append(columns)
        self._size += len(columns[0])
        while self._size - len(self._parts[0][0]) >= self.most:
            self._size -= len(self._parts.popleft()[0])

    def columns(self) -> tuple[Array, ...]:
        return take(stacked(self._parts), slice(-self.most, None))


class RewardTally:
    """Has the range of all rewards, and looks at each episode's rewards before its last one."""

    def __init__(self, known_range: tuple[float, float] | None) -> None:
        self.range = known_range
        self._open: dict[int, tuple[float, int]] = {}

    def add(self, batch: TrajectoryBatch) -> tuple[Floats, Ints]:
        """Give `highest_rewards` and `idle_steps`, as in `Episodes`, for those that end here."""
        rewards = batch.rows.reward + batch.rows.group_reward
        earned, (low, high) = rewards[1:][batch.is_step[:-1]], self.range or (math.inf, -math.inf)
        self.range = (min(low, float(earned.min())), max(high, float(earned.max())))
        rewards[batch.starts] = rewards[batch.ends[batch.ended]] = -np.inf
        highest = np.maximum.reduceat(rewards, batch.starts)
        last_paid = np.maximum.reduceat(np.arange(len(rewards)) * (rewards > 0), batch.starts)
        idle = batch.ends - batch.ended - np.maximum(last_paid, batch.starts)
        for index in np.flatnonzero(~(batch.first & batch.ended)).tolist():
            slot = int(batch.slots[index])
            if not batch.first[index] and slot in self._open:
                highest_before, idle_before = self._open[slot]
                idle[index] += idle_before * (highest[index] <= 0)
                highest[index] = max(highest[index], highest_before)
            self._open[slot] = (highest[index], idle[index])
        ended = highest[batch.ended]
        return np.where(np.isinf(ended), 0, ended), idle[batch.ended]
