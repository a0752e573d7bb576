"""MA-POCA: PPO with a critic that judges each agent's part in what its group achieves."""

from collections.abc import Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from rollick.core.steps import Array, Ints
from rollick.learn.appraisal import Acted, Appraisal, Experience
from rollick.learn.blocks import Block, Rows
from rollick.learn.moments import NOBODY, Moments, find_moments, pooled
from rollick.learn.optimizer import Loss, mean
from rollick.learn.recall import Recall, chunks
from rollick.learn.tree import as_tensors, extended, row_size, take
from rollick.nn.distribution import Action, encode_action
from rollick.nn.group_critic import GroupCritic
from rollick.nn.policy import Policy

T = TypeVar("T")
_MOMENTS_ROUNDED_TO = 8
"""So that most updates have batches of the same shape, and share a tape."""


class Company(NamedTuple, Generic[T]):
    """The groups of n rows, as `GroupCritic.think` takes them, but as they are stored."""

    observations: tuple[T, ...]
    action: Action[T]
    present: T
    moment: T
    is_self: T


def company(
    stored: Rows[Array], own: Ints, moments: Ints, members: Ints, size: int = 0
) -> Company[Array]:
    """For the rows `own` (n,) at `moments` (n,), each moment once, and padded to `size` of them."""
    distinct, moment = np.unique(moments, return_inverse=True)
    seats = members[np.resize(distinct, max(size, len(distinct)))]
    present = seats != NOBODY
    mates = np.where(present, seats, seats[:, :1]).ravel()
    is_self = seats[moment] == own[:, None]
    return Company(*take((stored.observations, stored.action), mates), present, moment, is_self)


def clipped_error(estimates: Tensor, old: Tensor, returns: Tensor, epsilon: Tensor) -> Tensor:
    """Moving further than `epsilon` from the old estimate earns nothing."""
    near = old + (estimates - old).clamp(-epsilon, epsilon)
    return torch.maximum((returns - estimates).square(), (returns - near).square())


class GroupJudge:
    """A `Judge`. An agent is credited with its group's future, even after it has left the game."""

    kept = ("_recalls", "_moment_at", "_members")

    def __init__(self, policy: Policy, streams: Sequence[str]) -> None:
        design, self._policy = policy.design, policy
        self.network = GroupCritic(design.spec, design.network, streams)
        self.memory_size = 2 * design.network.memory_size  # The value's, and the baseline's.
        self._length = design.network.sequence_length
        self._recalls = [Recall(self.network.memory, self._length) for _ in range(2)]
        # For the buffer: each step's moment, by its place, and each block's members of moments.
        self._moment_at = np.zeros(0, np.int64)
        self._members: list[Ints] = []

    def appraise(self, block: Block, rows: Rows[Tensor], places: Ints) -> Appraisal:
        moments, device = find_moments(block), rows.reward.device
        self._keep(block, moments, places)
        sizes = torch.as_tensor((moments.members != NOBODY).sum(1)[moments.of_row], device=device)
        self.network.largest_group.clamp_(min=sizes.max())
        thoughts = self._think_over(block, moments, device)
        features, memories = zip(
            *(recall(x, block) for recall, x in zip(self._recalls, thoughts, strict=True)),
            strict=True,
        )
        values, baselines = (self.network.estimate(x, sizes) for x in features)
        charted = {"Value Estimate": values, "Baseline Estimate": baselines}
        rows = as_tensors(pooled(block, moments), device)
        return Appraisal(rows, values, baselines, torch.cat(memories, 1), charted)

    def bundles(self, starts: Ints) -> Ints:
        return self._moment_at[starts]

    def contexts(self, stored: Rows[Array], batches: Ints) -> Iterator[Company[Array]]:
        seats = max(members.shape[1] for members in self._members)
        widened = [
            np.pad(members, [(0, 0), (0, seats - members.shape[1])], constant_values=NOBODY)
            for members in self._members
        ]
        members, moments, self._members = np.concatenate(widened), self._moment_at[batches], []
        most = max(len(np.unique(batch)) for batch in moments)
        size = most + -most % _MOMENTS_ROUNDED_TO
        return (
            company(stored, *pair, members, size) for pair in zip(batches, moments, strict=True)
        )

    def loss(
        self,
        shares: Tensor,
        batch: Experience[Tensor],
        acted: Acted,
        context: Company[Tensor],
        epsilon: Tensor,
    ) -> Loss:
        features = self._think(context)
        if memory := self.network.memory:
            states = batch.memory[:: self._length].chunk(2, 1)
            features = [memory(*pair)[0] for pair in zip(features, states, strict=True)]
        sizes = context.present.sum(1)[context.moment]
        values, baselines = (self.network.estimate(x, sizes) for x in features)
        value_loss = mean((batch.returns - values).square(), shares)
        baseline_loss = mean(
            clipped_error(baselines, batch.baselines, batch.returns, epsilon), shares
        )
        charted = {"Losses/Value Loss": value_loss, "Losses/Baseline Loss": baseline_loss}
        return Loss(0.5 * value_loss + 0.25 * baseline_loss, charted)

    def _think(self, group: Company[Tensor]) -> Sequence[Tensor]:
        seen = self._policy.normalizer(group.observations)
        actions = encode_action(group.action, self._policy.design.spec.actions)
        return self.network.think(seen, actions, group.present, group.moment, group.is_self)

    def _think_over(self, block: Block, moments: Moments, device: torch.device) -> list[Tensor]:
        of_row, members = moments
        order = np.argsort(of_row, kind="stable")  # So that a chunk holds whole moments.
        parts = chunks(
            len(order), members.shape[1] * (row_size(block.rows) + self.network.attention.width)
        )
        groups = (company(block.rows, order[p], of_row[order[p]], members) for p in parts)
        thoughts = zip(*(self._think(as_tensors(group, device)) for group in groups), strict=True)
        return [torch.cat(pieces)[np.argsort(order)] for pieces in thoughts]

    def _keep(self, block: Block, moments: Moments, places: Ints) -> None:
        if places.max() >= len(self._moment_at):
            self._moment_at = extended(self._moment_at, 2 * int(places.max()) + 1)
        earlier = sum(map(len, self._members))
        self._moment_at[places[block.is_step]] = earlier + moments.of_row[block.is_step]
        self._members.append(np.where(moments.members == NOBODY, NOBODY, places[moments.members]))
