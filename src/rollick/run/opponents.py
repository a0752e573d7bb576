"""A behavior's past selves, with their ratings, for it or for another to play against."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from rollick.config.behavior import SelfPlaySettings
from rollick.nn.policy import Weights

FIRST_SNAPSHOT_EVERY = 10
"""Out of the window, the first snapshot is still drawn once in so many times, as a yardstick."""


@dataclass(eq=False)
class Player:
    """`step` is that of a snapshot, and None for the latest weights."""

    weights: Weights
    rating: float
    step: int | None = None


def rating_change(score: float, own: float, other: float) -> float:
    """Elo with K = 1, for a score of 1, 0.5 or 0."""
    return score - 1 / (1 + float(10 ** ((other - own) / 400)))


class OpponentPool:
    def __init__(
        self,
        settings: SelfPlaySettings,
        weights: Weights,
        step: int,
        rating: float | None,
    ) -> None:
        self.settings = settings
        self.latest = Player(weights, settings.initial_elo if rating is None else rating)
        self.first = self._snapshot(step)
        self._window = deque([self.first], maxlen=settings.window)
        self._saved_at = step

    def save_if_due(self, step: int) -> None:
        if step - self._saved_at > self.settings.save_steps:
            self._saved_at = step
            self._window.append(self._snapshot(step))

    def draw(self, rng: np.random.Generator) -> Player:
        if rng.random() < self.settings.play_against_latest_model_ratio:
            return self.latest
        if self.first not in self._window and rng.random() < 1 / FIRST_SNAPSHOT_EVERY:
            return self.first
        return self._window[rng.integers(len(self._window))]

    def original(self, copy: Player) -> Player:
        """The copy itself, if that snapshot has left the window."""
        return next(
            (x for x in (self.latest, self.first, *self._window) if x.step == copy.step), copy
        )

    def state(self) -> dict[str, Any]:
        earlier = [] if self.first in self._window else [self.first]
        return {
            "rating": self.latest.rating,
            "saved_at": self._saved_at,
            "snapshots": [
                ({k: torch.from_numpy(x) for k, x in s.weights.items()}, s.rating, s.step)
                for s in (*earlier, *self._window)
            ],
            "in_window": len(self._window),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        snapshots = [
            Player({k: x.numpy().copy() for k, x in weights.items()}, rating, step)
            for weights, rating, step in state["snapshots"]
        ]
        self.latest.rating, self._saved_at, self.first = (
            state["rating"],
            state["saved_at"],
            snapshots[0],
        )
        self._window.clear()
        self._window += snapshots[-state["in_window"] :]

    def _snapshot(self, step: int) -> Player:
        return replace(self.latest, step=step)
