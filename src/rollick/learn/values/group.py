"""The critic of MA-POCA (Cohen et al., 2022), which credits each agent for its group's success.

Unlike the paper, it lets a group's agents decide at different times: see `group_steps.py`.
"""

from collections.abc import Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from rollick.core.state import Stateful
from rollick.core.steps import Array, Ints
from rollick.learn.compute.optimizer import Loss, mean
from rollick.learn.data.batches import Rows, TrajectoryBatch
from rollick.learn.data.group_steps import NOBODY, GroupSteps, find_group_steps, pooled
from rollick.learn.data.ram import RamBudget
from rollick.learn.data.recurrent import RecurrentStates, chunks
from rollick.learn.data.tree import as_tensors, extended, row_size, take
from rollick.learn.values.estimator import (
    Experience,
    PolicyFeatures,
    ValueEstimates,
)
from rollick.nn.distribution import Action, encode_action
from rollick.nn.encoders.attention import HEADS
from rollick.nn.group_critic import GroupCritic
from rollick.nn.policy import Policy

T = TypeVar("T")
_GROUP_STEPS_ROUNDED_TO = 8
"""So that most updates have batches of the same shape, and share a tape."""
_ATTENTION_VALUES = 2**22
"""Attention runs on about this many values at once, so that a group of hundreds fits in RAM."""
_ATTENTION_BYTES = 64 * _ATTENTION_VALUES
"""With its backward pass, it holds about 16 tensors of that size."""


class GroupInputs(NamedTuple, Generic[T]):
    """The groups of n rows, as `GroupCritic.encode` takes them, but as they are stored."""

    observations: tuple[T, ...]
    action: Action[T]
    present: T
    group_step: T
    is_self: T


def gather_groups(
    stored: Rows[Array], own: Ints, group_steps: Ints, members: Ints, size: int = 0
) -> GroupInputs[Array]:
    """Gather the groups of the rows `own` (n,), each group step once, padded to `size` steps."""
    distinct, group_step = np.unique(group_steps, return_inverse=True)
    seats = members[np.resize(distinct, max(size, len(distinct)))]
    present = seats != NOBODY
    mates = np.where(present, seats, seats[:, :1]).ravel()
    is_self = seats[group_step] == own[:, None]
    return GroupInputs(
        *take((stored.observations, stored.action), mates), present, group_step, is_self
    )


def select_rows(group: GroupInputs[Tensor], rows: Tensor) -> GroupInputs[Tensor]:
    """Give the inputs of these rows alone, without the group steps that they do not need."""
    distinct, group_step = group.group_step[rows].unique(return_inverse=True)
    seats = torch.arange(group.present.numel(), device=rows.device).view_as(group.present)
    members = take((group.observations, group.action), seats[distinct].flatten())
    return GroupInputs(*members, group.present[distinct], group_step, group.is_self[rows])


def clipped_error(estimates: Tensor, old: Tensor, returns: Tensor, epsilon: Tensor) -> Tensor:
    """Give the squared error. Moving over `epsilon` from the old estimate earns nothing."""
    near = old + (estimates - old).clamp(-epsilon, epsilon)
    return torch.maximum((returns - estimates).square(), (returns - near).square())


class GroupValueEstimator(Stateful):
    """MA-POCA's critic. It credits an agent with its group's future, even after it has left."""

    state_attributes = ("_recurrent_states", "_group_step_at", "_members")

    def __init__(self, policy: Policy, streams: Sequence[str], ram: RamBudget | None) -> None:
        if ram:
            ram.reserve(_ATTENTION_BYTES)
        design, self._policy = policy.design, policy
        self.network = GroupCritic(design.spec, design.network, streams)
        self.memory_size = 2 * design.network.memory_size  # The value's, and the baseline's.
        self._length = design.network.sequence_length
        self._recurrent_states = [
            RecurrentStates(self.network.memory, self._length) for _ in range(2)
        ]
        # These give the group step of each place in the buffer, and each group step's members.
        self._group_step_at = np.zeros(0, np.int64)
        self._members: list[Ints] = []

    def credited(self, batch: TrajectoryBatch, rows: Rows[Tensor]) -> Rows[Tensor]:
        own = pooled(batch, find_group_steps(batch))
        columns = as_tensors((own.reward, own.group_reward, own.terminal), rows.reward.device)
        return rows._replace(reward=columns[0], group_reward=columns[1], terminal=columns[2])

    def estimate(self, batch: TrajectoryBatch, rows: Rows[Tensor], places: Ints) -> ValueEstimates:
        group_steps, device = find_group_steps(batch), rows.reward.device
        self._keep(batch, group_steps, places)
        sizes = torch.as_tensor(group_steps.sizes, device=device)
        self.network.largest_group.clamp_(min=sizes.max())
        embeddings = self._encode_batch(batch, group_steps, device)
        pairs = zip(self._recurrent_states, embeddings, strict=True)
        features, memories = zip(*(recurrent(x, batch) for recurrent, x in pairs), strict=True)
        values, baselines = (self.network.estimate(x, sizes) for x in features)
        metrics = {"Value Estimate": values, "Baseline Estimate": baselines}
        return ValueEstimates(values, baselines, torch.cat(memories, 1), metrics)

    def values(self, batch: TrajectoryBatch, rows: Rows[Tensor]) -> Tensor:
        group_steps, device = find_group_steps(batch), rows.reward.device
        embeddings, _ = self._encode_batch(batch, group_steps, device)
        features, _ = RecurrentStates(self.network.memory, self._length)(embeddings, batch)
        return self.network.estimate(features, torch.as_tensor(group_steps.sizes, device=device))

    def minibatch_keys(self, starts: Ints) -> Ints:
        return self._group_step_at[starts]

    def group_inputs(self, stored: Rows[Array], batches: Ints) -> Iterator[GroupInputs[Array]]:
        seats = max(members.shape[1] for members in self._members)
        widened = [
            np.pad(members, [(0, 0), (0, seats - members.shape[1])], constant_values=NOBODY)
            for members in self._members
        ]
        members, group_steps = np.concatenate(widened), self._group_step_at[batches]
        self._members = []
        most = max(len(np.unique(batch)) for batch in group_steps)
        size = most + -most % _GROUP_STEPS_ROUNDED_TO
        return (
            gather_groups(stored, *pair, members, size)
            for pair in zip(batches, group_steps, strict=True)
        )

    def loss(
        self,
        weights: Tensor,
        batch: Experience[Tensor],
        acted: PolicyFeatures,
        group: GroupInputs[Tensor],
        epsilon: Tensor,
    ) -> Loss:
        features = self._encode(group)
        if memory := self.network.memory:
            states = batch.memory[:: self._length].chunk(2, 1)
            features = [memory(*pair)[0] for pair in zip(features, states, strict=True)]
        sizes = group.present.sum(1).index_select(0, group.group_step)
        values, baselines = (self.network.estimate(x, sizes) for x in features)
        value_loss = mean((batch.returns - values).square(), weights)
        baseline_loss = mean(
            clipped_error(baselines, batch.baselines, batch.returns, epsilon), weights
        )
        metrics = {"Losses/Value Loss": value_loss, "Losses/Baseline Loss": baseline_loss}
        return Loss(0.5 * value_loss + 0.25 * baseline_loss, metrics)

    def _encode(self, group: GroupInputs[Tensor]) -> Sequence[Tensor]:
        """Give the features (n, width) for the value, and those for the baseline."""
        count, seats = group.is_self.shape
        size = max(1, _ATTENTION_VALUES // (seats * (self.network.attention.width + HEADS * seats)))
        if count <= size:
            return self._encode_at_once(group)

        def encode(rows: Tensor) -> Sequence[Tensor]:
            return self._encode_at_once(select_rows(group, rows))

        # The backward pass computes each chunk again, so only one is ever in memory.
        order = group.group_step.argsort(stable=True)
        chunked = [checkpoint(encode, rows, use_reentrant=False) for rows in order.split(size)]
        return [torch.cat(pieces)[order.argsort()] for pieces in zip(*chunked, strict=True)]

    def _encode_at_once(self, group: GroupInputs[Tensor]) -> Sequence[Tensor]:
        seen = self._policy.normalizer(group.observations)
        actions = encode_action(group.action, self._policy.design.spec.actions)
        return self.network.encode(seen, actions, group.present, group.group_step, group.is_self)

    def _encode_batch(
        self, batch: TrajectoryBatch, group_steps: GroupSteps, device: torch.device
    ) -> list[Tensor]:
        of_row, members = group_steps
        order = np.argsort(of_row, kind="stable")  # So that a chunk holds whole group steps.
        values_each = members.shape[1] * (row_size(batch.rows) + self.network.attention.width)
        parts = chunks(len(order), values_each, device)
        groups = (gather_groups(batch.rows, order[p], of_row[order[p]], members) for p in parts)
        embeddings = zip(
            *(self._encode(as_tensors(group, device)) for group in groups), strict=True
        )
        return [torch.cat(pieces)[np.argsort(order)] for pieces in embeddings]

    def _keep(self, batch: TrajectoryBatch, group_steps: GroupSteps, places: Ints) -> None:
        if places.max() >= len(self._group_step_at):
            self._group_step_at = extended(self._group_step_at, 2 * int(places.max()) + 1)
        earlier = sum(map(len, self._members))
        self._group_step_at[places[batch.is_step]] = earlier + group_steps.of_row[batch.is_step]
        self._members.append(
            np.where(group_steps.members == NOBODY, NOBODY, places[group_steps.members])
        )
