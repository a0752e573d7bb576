"""A behavior's past versions, with their ratings, for it or for another to play against."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rollick.config.sections.self_play import SelfPlaySettings
from rollick.core.state import Stateful
from rollick.nn.policy import Weights

ELO = "Self-play/ELO"
FIRST_SNAPSHOT_EVERY = 10
"""Out of the window, the first snapshot is still drawn once in so many times, as a baseline."""


@dataclass(eq=False)
class PolicyVersion:
    """A policy's weights and their ELO: a snapshot from `step`, or with None the latest."""

    weights: Weights
    rating: float
    step: int | None = None


def rating_change(score: float, own: float, other: float) -> float:
    """Give Elo's change with K = 1, for a score of 1, 0.5 or 0."""
    return score - 1 / (1 + float(10 ** ((other - own) / 400)))


class OpponentPool(Stateful):
    """A behavior's latest weights, its first snapshot, and a window of recent ones."""

    def __init__(self, settings: SelfPlaySettings, weights: Weights, step: int) -> None:
        self.settings = settings
        self.latest = PolicyVersion(weights, settings.initial_elo)
        self.first = replace(self.latest, step=step)
        self._saved_at = step
        self._window = deque([self.first], maxlen=settings.window)

    def save_if_due(self, step: int) -> None:
        if step - self._saved_at > self.settings.save_steps:
            self._saved_at = step
            self._window.append(replace(self.latest, step=step))

    def draw(self, rng: np.random.Generator) -> PolicyVersion:
        if rng.random() < self.settings.play_against_latest_model_ratio:
            return self.latest
        if self.first not in self._window and rng.random() < 1 / FIRST_SNAPSHOT_EVERY:
            return self.first
        return self._window[rng.integers(len(self._window))]

    def original(self, copy: PolicyVersion) -> PolicyVersion:
        """Find the pool's own version for a restored copy, unless it has left the window."""
        versions = (self.latest, self.first, *self._window)
        return next((version for version in versions if version.step == copy.step), copy)

    def state_dict(self) -> dict[str, Any]:
        versions = dict.fromkeys([self.first, *self._window])
        return {
            "rating": self.latest.rating,
            "saved_at": self._saved_at,
            "snapshots": [(dict(x.weights), x.rating, x.step) for x in versions],
            "in_window": len(self._window),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.latest.rating = self.first.rating = state["rating"]
        if "snapshots" in state:  # ML-Agents saves only the rating.
            versions = [PolicyVersion(*snapshot) for snapshot in state["snapshots"]]
            self._saved_at, self.first = state["saved_at"], versions[0]
            self._window = deque(versions[-state["in_window"] :], self.settings.window)
