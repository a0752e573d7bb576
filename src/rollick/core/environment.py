"""The first seam: every kind of game looks like this to the rest of Rollick."""

from collections.abc import Mapping
from typing import Protocol

from rollick.core.parameters import Sampler
from rollick.core.statistics import Statistic
from rollick.core.steps import Actions, Step


class GameClosed(Exception):
    """The game left in good order, as when Play is switched off."""


class Environment(Protocol):
    """Call `reset`, and then `receive` and `send` in turn."""

    def reset(self, parameters: Mapping[str, Sampler]) -> None:
        """Start every episode afresh. Open ones are abandoned, with no ending."""

    def receive(self) -> dict[str, Step]:
        """Wait for any copy of the game, and give the reports of all that are ready, by behavior.

        Raises:
            GameClosed: No copy is left.
        """

    def send(self, actions: Mapping[str, Actions]) -> None:
        """Answer the decisions last received, row for row. The game's step is not awaited."""

    def take_statistics(self) -> list[Statistic]:
        """What the game has measured since the last call."""

    def close(self) -> None:
        """Stop the game, and leave nothing running."""
