"""Fitting what is new in a carried-over policy to the play before its first update."""

from collections.abc import Iterable
from typing import Self

import torch

from rollick.checkpoints.checkpoint import Checkpoint
from rollick.checkpoints.transfer.heads import fit_new_choices
from rollick.checkpoints.transfer.networks import Transfer
from rollick.checkpoints.transfer.scales import has_unmeasured
from rollick.core.steps import Array
from rollick.learn.data.batches import TrajectoryBatch
from rollick.learn.data.tree import as_tensors, row_size, stacked, take
from rollick.nn.policy import Policy

_MOST_VALUES = 2**22


class Calibration:
    """Measures the inputs that the normaliser has no statistics for, and spreads new choices."""

    def __init__(self, policy: Policy, live: Checkpoint, transfer: Transfer) -> None:
        self._policy, self._live, self._transfer = policy, live, transfer
        self._has_new_inputs = has_unmeasured(live.only("policy.normalizer.").tensors)
        self._has_new_choices = any(x.added for x in transfer.matching.branches)
        self._seen: list[tuple[Array, ...]] = []

    @classmethod
    def if_needed(cls, policy: Policy, live: Checkpoint, transfer: Transfer) -> Self | None:
        calibration = cls(policy, live, transfer)
        return calibration if calibration._has_new_inputs or calibration._has_new_choices else None

    def add(self, batches: Iterable[TrajectoryBatch]) -> None:
        """Take in batches, and repeat the transfer. The networks still compute the same."""
        for batch in batches:
            seen = batch.rows.observations
            if self._has_new_inputs:
                self._transfer.observe([torch.tensor(x) for x in seen])
            if self._has_new_choices:
                latest = slice(-1 - _MOST_VALUES // row_size(seen), None)
                self._seen = [take(stacked([*self._seen, seen]), latest)]
        if self._has_new_inputs:
            self._transfer.into(self._live.tensors, self._live.roles)

    @torch.no_grad()
    def finish(self) -> None:
        """Check the matching, and have new choices tried. Call it just before the first update."""
        self._transfer.check_guesses()
        policy = self._policy
        if policy.discrete and self._has_new_choices:
            head = policy.discrete.logits
            seen = policy.normalizer(as_tensors(stacked(self._seen), head.weight.device))
            memory = head.weight.new_zeros(len(seen[0]), policy.backbone.memory_size)
            fit_new_choices(head, policy.backbone(seen, memory)[0], self._transfer.matching)
