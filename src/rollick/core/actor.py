"""The one protocol for anything that plays: weights, an ONNX model, a heuristic, or chance."""

from typing import Protocol

from rollick.core.steps import Actions, Decisions


class Actor(Protocol):
    """Anything that chooses actions when it is called with one team's decisions."""

    def __call__(self, decisions: Decisions, /) -> Actions:
        """Choose an action for each agent of one team. The actor keeps any memory that it needs."""
