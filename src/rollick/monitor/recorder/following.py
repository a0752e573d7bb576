"""Following a few agents through whole episodes, which arrive in pieces."""

from collections import deque
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rollick.core.steps import Array, Floats, Ints
from rollick.learn.data.batches import Rows, TrajectoryBatch, no_rows
from rollick.learn.data.tree import map_leaves, row_bytes, stacked, take
from rollick.monitor.diagnosis.traces import TraceEnding
from rollick.nn.policy import PolicyDesign

_AT_ONCE, _BEGUN_PER_BATCH = 3, 5
_POOL_EPISODES, _POOL_BYTES = 15, 48 * 10**6
_MAX_STEPS, _MAX_BYTES = 3000, 16 * 10**6


@dataclass
class FollowedEpisode:
    """One agent's episode, in pieces. Each has the rows of some steps, and the row after them.

    Attributes:
        steps: Those in the pieces.
        earlier_steps: Those that were dropped to make room. They earned `earlier_reward`.
        run_step: The behavior's step when its last piece arrived.
    """

    began: int
    pieces: list[Rows[Array]] = field(default_factory=list)
    steps: int = 0
    has_ended: bool = False
    earlier_steps: int = 0
    earlier_reward: float = 0
    run_step: int = 0

    def shorten(self, most_steps: int) -> None:
        """Drop its oldest pieces, until it has no more than so many steps or only one piece."""
        while self.steps > most_steps and len(self.pieces) > 1:
            oldest = self.pieces.pop(0)
            rewards = (oldest.reward + oldest.group_reward)[1:]
            self.steps -= len(rewards)
            self.earlier_steps += len(rewards)
            self.earlier_reward += float(rewards.sum())

    @cached_property
    def batch(self) -> TrajectoryBatch:
        """The episode as one trajectory."""
        rows = stacked([*(take(x, slice(-1)) for x in self.pieces[:-1]), self.pieces[-1]])
        self.pieces.clear()
        return TrajectoryBatch(
            rows,
            times=np.arange(self.steps + 1),
            lengths=np.array([self.steps]),
            slots=np.array([0]),
            first=np.array([True]),
            ended=np.array([self.has_ended]),
            groups=np.array([0]),
            began=np.array([0]),
        )

    @property
    def rewards(self) -> Floats:
        return np.asarray((self.batch.rows.reward + self.batch.rows.group_reward)[1:])

    @property
    def ending(self) -> TraceEnding:
        if not self.has_ended:
            return "goes on"
        return "ended" if self.batch.rows.terminal[-1] else "timed out"


class EpisodeFollower:
    """Follows some episodes at a time, and holds the latest that have ended."""

    def __init__(self, design: PolicyDesign) -> None:
        size = row_bytes(no_rows(design))
        self._max_steps = min(_MAX_STEPS, _MAX_BYTES // size)
        self._pool_steps = _POOL_BYTES // size
        self._open: dict[int, FollowedEpisode] = {}
        self._pool = deque[FollowedEpisode](maxlen=_POOL_EPISODES)

    def __len__(self) -> int:
        return len(self._pool or self._long_open())

    def add(self, batch: TrajectoryBatch, steps: Ints, oldest_open: float) -> None:
        """Add a batch, whose trajectories arrived at these steps (trajectories,).

        No episode that began before `oldest_open` goes on after it.
        """
        may_begin = _BEGUN_PER_BATCH  # Copying every episode of a quick game would take too long.
        first = batch.first.tolist()
        for index, slot in enumerate(batch.slots.tolist()):
            if first[index]:
                self._open.pop(slot, None)
                if may_begin and len(self._open) < _AT_ONCE:
                    self._open[slot] = FollowedEpisode(int(batch.began[index]))
                    may_begin -= 1
            if slot in self._open:
                self._open[slot].run_step = int(steps[index])
                self._extend(slot, batch, index)
        # One that seems endless no longer counts as open, so a long one is not judged by that.
        self._open = {
            slot: x
            for slot, x in self._open.items()
            if x.began >= oldest_open or (x.earlier_steps and x.run_step >= steps[0])
        }

    def take(self) -> dict[str, FollowedEpisode]:
        """Give the best, a typical and the worst of the held episodes, by title, and drop all."""
        held = self._pool or self._long_open()
        ranked = sorted(held, key=lambda x: x.earlier_reward + x.rewards.sum())
        self._pool.clear()
        if len(ranked) > 2:
            return {"Best": ranked[-1], "Typical": ranked[len(ranked) // 2], "Worst": ranked[0]}
        if len(ranked) == 2:
            return {"Best": ranked[1], "Worst": ranked[0]}
        return {"Typical": ranked[0]} if ranked else {}

    def _long_open(self) -> list[FollowedEpisode]:
        """Copy the open episodes that are too long to keep whole. A game may have no others."""
        long = [x for x in self._open.values() if x.earlier_steps]
        return [replace(x, pieces=list(x.pieces)) for x in long]

    def _extend(self, slot: int, batch: TrajectoryBatch, index: int) -> None:
        episode = self._open[slot]
        rows = slice(batch.starts[index], batch.ends[index] + 1)
        episode.pieces.append(map_leaves(lambda column: column[rows].copy(), batch.rows))
        episode.steps += int(batch.lengths[index])
        episode.has_ended = bool(batch.ended[index])
        episode.shorten(self._max_steps)
        if episode.has_ended:
            del self._open[slot]
            if episode.steps:
                self._pool.append(episode)
            while sum(x.steps for x in self._pool) > self._pool_steps and len(self._pool) > 1:
                self._pool.popleft()
