"""The `Actor` for an opponent that never changes: a model, the game's heuristic, or chance."""

from pathlib import Path

import numpy as np
import onnxruntime

from rollick.core.actor import Actor
from rollick.core.environment import Environment
from rollick.core.specs import BehaviorSpec
from rollick.core.state import Stateful
from rollick.core.steps import Actions, Array, Decisions, Team
from rollick.evaluation.players import Player, make_actor, model_from_bytes


class FixedActor(Stateful):
    """It holds only data until its collector calls `join`, so it can be sent to other machines.

    Attributes:
        name: `random`, `heuristic`, or the path that the model came from.
        model: The bytes of an ONNX file, if it is a model.
    """

    state_attributes = ("name", "model")
    _act: Actor

    def __init__(self, name: str, model: Array | None = None) -> None:
        self.name, self.model = name, model

    def join(
        self, team: Team, spec: BehaviorSpec, environment: Environment, rng: np.random.Generator
    ) -> "FixedActor":
        """Give a copy that plays this team."""
        player: Player = self.name
        if self.model is not None:
            onnxruntime.set_seed(int(rng.integers(2**31)))  # A model reads it as it is loaded.
            player = model_from_bytes(self.model.tobytes(), Path(self.name))
        joined = FixedActor(self.name, self.model)
        joined._act = make_actor(player, team, spec, environment, rng)
        return joined

    def __call__(self, decisions: Decisions) -> Actions:
        return self._act(decisions)
