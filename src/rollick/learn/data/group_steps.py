"""A batch as its groups saw it: who was there at each step, and what they earned together."""

from typing import NamedTuple

import numpy as np

from rollick.core.steps import Array, Flags, Ints
from rollick.learn.data.batches import Rows, TrajectoryBatch, ramps

NOBODY = -1


class GroupSteps(NamedTuple):
    """The steps of a batch's groups: one whenever any agent decides, and one if they all end.

    Attributes:
        of_row: (rows,) a decision's own group step. For an ending it is the group's next, so that
            an agent that leaves early is credited with what the others go on to do.
        members: (group_steps, seats) the latest row of each agent that is there, or `NOBODY`.
    """

    of_row: Ints
    members: Ints

    @property
    def sizes(self) -> Ints:
        """(rows,) how many agents are there at each row's group step."""
        sizes: Ints = (self.members != NOBODY).sum(1)
        return sizes[self.of_row]


def find_group_steps(batch: TrajectoryBatch) -> GroupSteps:
    span, is_ending = int(batch.times.max()) + 2, _ending_rows(batch, batch.ended)
    groups = np.repeat(batch.group_ranks, batch.lengths + 1)
    is_final = _ending_rows(batch, batch.ended_with_group)
    keys = groups * span + np.where(is_final, span - 1, batch.times)
    group_steps = np.unique(keys[~is_ending | is_final])
    of_row = np.searchsorted(group_steps, keys)

    # A row stands for its agent until the agent's next one, or else to the group's end.
    until = np.where(
        batch.is_step, np.roll(of_row, -1), np.searchsorted(group_steps, (groups + 1) * span)
    )
    # If some were cut short at the end, the game could have gone on with those alone.
    cut_short = np.isin(groups, groups[is_final & ~batch.rows.terminal])
    is_member = ~is_ending | (is_final & ~(cut_short & batch.rows.terminal))
    stays = (until - of_row) * is_member
    rows = np.repeat(np.arange(len(keys)), stays)
    during = of_row[rows] + ramps(stays)
    sizes, order = np.bincount(during), np.argsort(during, kind="stable")
    members = np.full((len(group_steps), sizes.max()), NOBODY)
    members[during[order], ramps(sizes)] = rows[order]
    return GroupSteps(of_row, members)


def pooled(batch: TrajectoryBatch, group_steps: GroupSteps) -> Rows[Array]:
    """Give the batch's rows, each with its group's rewards, and terminal only with its group."""
    rows, of_row, count = batch.rows, group_steps.of_row, len(group_steps.members)
    outcomes = np.flatnonzero(batch.is_step) + 1
    earned = np.bincount(of_row[outcomes], rows.reward[outcomes], count).cumsum()[of_row]

    # Each agent gets a copy of a group reward, but only of what came before it left.
    by_fullness = outcomes[np.lexsort((abs(rows.group_reward[outcomes]), batch.times[outcomes]))]
    fullest = np.zeros(count, np.float32)
    fullest[of_row[by_fullness]] = rows.group_reward[by_fullness]
    return rows._replace(
        reward=np.diff(earned, prepend=0).astype(np.float32),
        group_reward=np.where(_ending_rows(batch, batch.ended), fullest[of_row], rows.group_reward),
        terminal=rows.terminal[group_steps.members[of_row, 0]],
    )


def _ending_rows(batch: TrajectoryBatch, ended: Flags) -> Flags:
    flags = np.zeros_like(batch.is_step)
    flags[batch.ends] = ended
    return flags
