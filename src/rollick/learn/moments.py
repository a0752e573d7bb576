"""A block as its groups saw it: who was there at each moment, and what they earned together."""

from typing import NamedTuple

import numpy as np

from rollick.core.steps import Array, Flags, Ints
from rollick.learn.blocks import Block, Rows, ramps

NOBODY = -1


class Moments(NamedTuple):
    """A squad has a moment whenever any of its agents decides, and a last one if they all end.

    Attributes:
        of_row: (rows,) a decision's own moment. For an ending it is the squad's next, so that an
            agent that leaves early is credited with what the others go on to do.
        members: (moments, seats) the latest row of each agent that is there, or `NOBODY`.
    """

    of_row: Ints
    members: Ints


def find_moments(block: Block) -> Moments:
    span, is_ending = int(block.times.max()) + 2, _ending_rows(block, block.ended)
    squads = np.repeat(block.squad_ranks, block.lengths + 1)
    is_final = _ending_rows(block, block.ended_with_squad)
    keys = squads * span + np.where(is_final, span - 1, block.times)
    moments = np.unique(keys[~is_ending | is_final])
    of_row = np.searchsorted(moments, keys)

    # A row stands for its agent until the agent's next one, or else to the squad's end.
    until = np.where(
        block.is_step, np.roll(of_row, -1), np.searchsorted(moments, (squads + 1) * span)
    )
    # If some were cut short at the end, the game could have gone on with those alone.
    cut_short = np.isin(squads, squads[is_final & ~block.rows.terminal])
    is_member = ~is_ending | (is_final & ~(cut_short & block.rows.terminal))
    stays = (until - of_row) * is_member
    rows = np.repeat(np.arange(len(keys)), stays)
    during = of_row[rows] + ramps(stays)
    sizes, order = np.bincount(during), np.argsort(during, kind="stable")
    members = np.full((len(moments), sizes.max()), NOBODY)
    members[during[order], ramps(sizes)] = rows[order]
    return Moments(of_row, members)


def pooled(block: Block, moments: Moments) -> Rows[Array]:
    """The block's rows, each with its whole group's rewards, and terminal only with its group."""
    rows, of_row, count = block.rows, moments.of_row, len(moments.members)
    outcomes = np.flatnonzero(block.is_step) + 1
    earned = np.bincount(of_row[outcomes], rows.reward[outcomes], count).cumsum()[of_row]

    # Each agent gets a copy of a group reward, but only of what came before it left.
    by_fullness = outcomes[np.lexsort((abs(rows.group_reward[outcomes]), block.times[outcomes]))]
    fullest = np.zeros(count, np.float32)
    fullest[of_row[by_fullness]] = rows.group_reward[by_fullness]
    return rows._replace(
        reward=np.diff(earned, prepend=0).astype(np.float32),
        group_reward=np.where(_ending_rows(block, block.ended), fullest[of_row], rows.group_reward),
        terminal=rows.terminal[moments.members[of_row, 0]],
    )


def _ending_rows(block: Block, ended: Flags) -> Flags:
    flags = np.zeros_like(block.is_step)
    flags[block.ends] = ended
    return flags
