"""Experience as it passes from a collector to a learner: columns, and no object for a step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from rollick.core.steps import Array, Flags, Ints
from rollick.learn.data.tree import extended, put, stacked, take
from rollick.nn.distribution import Action
from rollick.nn.policy import PolicyDesign

T = TypeVar("T")


class Rows(NamedTuple, Generic[T]):
    """One row for each report of an agent: what it said, and what the policy answered.

    Attributes:
        observations: (n, *shape) for each sensor, not normalised.
        reward: (n,) came with this report, and so was earned by the action of the row before.
        group_reward: (n,) likewise.
        terminal: (n,) the episode came to its own end here, and was not cut short.
        allowed: (n, choices).
        action: Zero in an episode's last row, like the columns below.
        log_probs: (n, continuous + branches) of that action.
        entropy: (n,).
        memory: (n, size) of the actor, before it saw this row.
    """

    observations: tuple[T, ...]
    reward: T
    group_reward: T
    terminal: T
    allowed: T
    action: Action[T]
    log_probs: T
    entropy: T
    memory: T


def no_rows(design: PolicyDesign) -> Rows[Array]:
    """Empty columns, of the right types and widths."""
    actions, branches = design.spec.actions, len(design.spec.actions.branches)
    return Rows(
        tuple(np.empty((0, *sensor.shape), sensor.dtype) for sensor in design.spec.sensors),
        reward=no_floats(),
        group_reward=no_floats(),
        terminal=np.empty(0, np.bool_),
        allowed=np.empty((0, actions.choices), np.bool_),
        action=Action(no_floats(actions.continuous), np.empty((0, branches), np.int64)),
        log_probs=no_floats(actions.continuous + branches),
        entropy=no_floats(),
        memory=no_floats(design.network.memory_size),
    )


def no_floats(*row: int) -> Array:
    return np.empty((0, *row), np.float32)


class Sequences(NamedTuple):
    """Runs of steps within a batch: the first row, length and trajectory of each."""

    starts: Ints
    lengths: Ints
    trajectories: Ints


@dataclass(frozen=True)
class TrajectoryBatch:
    """Trajectories, one after another, in the order in which they closed.

    A trajectory of T steps has T + 1 rows, so the outcome of every step is the row after it.

    Attributes:
        times: (rows,) the order of their arrival. Agents that reported together have the same.
        lengths: (trajectories,) the number of steps. One of 0 is only there as a groupmate.
        slots: (trajectories,) whose each one is.
        first: (trajectories,) starts an episode. If not, it goes on from the slot's last one.
        ended: (trajectories,) ends an episode, in any way.
        groups: (trajectories,) equal for those that a group's agents played side by side.
        began: (trajectories,) how many decisions the behavior had made when its episode began.
    """

    rows: Rows[Array]
    times: Ints
    lengths: Ints
    slots: Ints
    first: Flags
    ended: Flags
    groups: Ints
    began: Ints

    @cached_property
    def steps(self) -> int:
        return int(self.lengths.sum())

    @cached_property
    def ends(self) -> Ints:
        """(trajectories,) the last row of each, which is no step."""
        return np.cumsum(self.lengths + 1) - 1

    @cached_property
    def starts(self) -> Ints:
        return self.ends - self.lengths

    @cached_property
    def is_step(self) -> Flags:
        """(rows,) whether each row has an action, and so is not the last of its trajectory."""
        flags = np.ones(len(self.rows.reward), np.bool_)
        flags[self.ends] = False
        return flags

    @cached_property
    def group_ranks(self) -> Ints:
        """(trajectories,) the groups, numbered from 0."""
        return np.unique(self.groups, return_inverse=True)[1]

    @cached_property
    def ended_with_group(self) -> Flags:
        """(trajectories,) ends an episode, and no groupmate decided after that."""
        last_decisions = np.zeros(len(self.lengths), np.int64)
        np.maximum.at(last_decisions, self.group_ranks, self.times[self.ends - self.ended])
        return self.ended & (self.times[self.ends] > last_decisions[self.group_ranks])

    @cached_property
    def goes_on(self) -> Flags:
        """(rows,) ends a trajectory, and the next row is the same report of the same agent."""
        flags = np.zeros_like(self.is_step)
        flags[self.ends[:-1]] = (self.slots[1:] == self.slots[:-1]) & ~self.first[1:]
        return flags

    def padded_sequences(self, length: int) -> tuple[Ints, Flags]:
        """Give the rows (sequences, length) of `sequences`, and which of them are no padding."""
        starts, lengths, _ = take(self.sequences(length), np.s_[:, None])
        times = np.arange(length)
        return starts + np.minimum(times, lengths - 1), times < lengths

    def sequences(self, length: int) -> Sequences:
        """Cut each trajectory, from its start, into pieces of at most this length."""
        counts = -(-self.lengths // length)
        trajectories = np.repeat(np.arange(len(counts)), counts)
        starts = self.starts[trajectories] + length * ramps(counts)
        return Sequences(starts, np.minimum(length, self.ends[trajectories] - starts), trajectories)


class OpponentsBatch(TrajectoryBatch):
    """Trajectories that a behavior's own snapshots have played. They do not count as its steps."""


def merged(batches: Sequence[TrajectoryBatch]) -> TrajectoryBatch:
    """Join batches. Their agents must have different slots, unless they are the same agents."""
    offsets = np.cumsum([0, *(len(batch.groups) for batch in batches)])
    parts = [
        (x.rows, x.times, x.lengths, x.slots, x.first, x.ended, x.group_ranks + offset, x.began)
        for x, offset in zip(batches, offsets, strict=False)
    ]
    return TrajectoryBatch(*stacked(parts))


def merged_by_slot(batches: Sequence[TrajectoryBatch]) -> TrajectoryBatch:
    """Join batches, with each agent's trajectories one after another. Its oldest is a `first`."""
    # Pictures are large, so each row is copied only once, straight to its place.
    whole = merged([replace(x, rows=x.rows._replace(observations=())) for x in batches])
    order = np.argsort(whole.slots, kind="stable")
    lengths, slots = whole.lengths[order], whole.slots[order]
    sources = np.repeat(whole.starts[order], lengths + 1) + ramps(lengths + 1)
    rows = extended(take(batches[0].rows, slice(0)), len(sources))
    bounds = np.cumsum([len(batch.times) for batch in batches])
    for batch, places in zip(batches, np.split(np.argsort(sources), bounds[:-1]), strict=True):
        put(rows, places, batch.rows)
    first = whole.first[order] | (np.diff(slots, prepend=-1) != 0)
    others = take((whole.ended, whole.groups, whole.began), order)
    return TrajectoryBatch(rows, whole.times[sources], lengths, slots, first, *others)


def ramps(lengths: Ints) -> Ints:
    """Count from 0 up to each length in turn: [3, 2] gives [0, 1, 2, 0, 1]."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
