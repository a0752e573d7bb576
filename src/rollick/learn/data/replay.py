"""The steps that the off-policy learner keeps, and the trajectories that it draws from them."""

from typing import Generic, NamedTuple, TypeVar

import numpy as np

from rollick.core.steps import Array, Flags, Floats
from rollick.learn.data.batches import Rows, TrajectoryBatch, no_floats, no_rows
from rollick.learn.data.buffers import SequenceBuffer
from rollick.learn.data.ram import RamBudget
from rollick.learn.data.tree import row_bytes, take
from rollick.nn.distribution import Action
from rollick.nn.pictures import shrink_for
from rollick.nn.policy import PolicyDesign

T = TypeVar("T")

MAX_BYTES = 200 * 10**6


class Transitions(NamedTuple, Generic[T]):
    """Steps, each with what it led to.

    Attributes:
        allowed: (n, choices).
        action: Its continuous part is in the game's units.
        reward: (n,) what that action earned, for the agent and for its group.
        goes_on: (n,) the episode did not come to its own end after it.
    """

    observations: tuple[T, ...]
    allowed: T
    action: Action[T]
    reward: T
    goes_on: T


class Replay(SequenceBuffer[Transitions[Array]]):
    """A ring of past trajectories, of at most `horizon` steps each."""

    def __init__(
        self, design: PolicyDesign, capacity: int, horizon: int, ram: RamBudget | None
    ) -> None:
        rows, encoder = no_rows(design), design.network.vis_encode_type
        self._shrinks = [shrink_for(sensor, encoder) for sensor in design.spec.sensors]
        columns = Transitions(
            self._stored(rows), rows.allowed, rows.action, no_floats(), no_floats()
        )
        capacity = min(capacity, MAX_BYTES // row_bytes(columns))
        super().__init__(columns, capacity, horizon, ram=ram)

    def add_batch(self, batch: TrajectoryBatch) -> Floats:
        """Keep a batch, and give the reward (rows,) for each row's action."""
        rows = batch.rows
        rewards: Floats = np.roll(rows.reward + rows.group_reward, -1) * batch.is_step
        action = rows.action._replace(continuous=np.tanh(rows.action.continuous))
        goes_on = ~np.roll(rows.terminal, -1)
        self.add(batch, Transitions(self._stored(rows), rows.allowed, action, rewards, goes_on))
        return rewards

    def draw(
        self, rng: np.random.Generator, steps: int, recency: float
    ) -> tuple[Transitions[Array], Flags]:
        """Draw trajectories of about so many steps, and say which of their rows (rows,) are steps.

        The others each end a trajectory, and only their observations count. There are always as
        many rows as whole trajectories would have, since a captured function needs one shape.
        """
        rows = steps + -(-steps // self._sequence_length)
        starts = np.empty(0, np.int64)
        while (missing := rows - (self._links.length[starts] + 1).sum()) > 0:
            more = self.draw_starts(rng, 2 * missing // self._sequence_length + 1, recency)
            starts = np.append(starts, more)
        places, lengths = self.trajectories(starts)
        is_step = np.ones(len(places), np.bool_)
        is_step[np.cumsum(lengths + 1) - 1] = False
        is_step[rows - 1] = False
        return take(self.columns, places[:rows]), is_step[:rows]

    def _stored(self, rows: Rows[Array]) -> tuple[Array, ...]:
        """Give the observations, with pictures no larger than the networks read them."""
        pairs = zip(self._shrinks, rows.observations, strict=True)
        return tuple(shrink.stored(x) if shrink else x for shrink, x in pairs)
