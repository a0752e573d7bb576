"""The `Actor` for an opponent that never changes: a model, the game's heuristic, or chance."""

from rollick.core.actor import Actor
from rollick.core.state import Stateful
from rollick.core.steps import Actions, Decisions
from rollick.evaluation.play.players import Player


class FixedActor(Stateful):
    """The actor of an opponent that never changes. It saves its `Player`, for a resume."""

    state_attributes = ("player",)

    def __init__(self, player: Player, actor: Actor) -> None:
        self.player, self._actor = player, actor

    def __call__(self, decisions: Decisions) -> Actions:
        return self._actor(decisions)
