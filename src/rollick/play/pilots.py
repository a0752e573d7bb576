"""Who plays each team: a model, the game's heuristic, or chance."""

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import onnxruntime

from rollick.core.environment import Environment, HasHeuristic
from rollick.core.errors import ModelError
from rollick.core.names import file_name
from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Actions, Decisions, Step, Team
from rollick.sdk.model import Model, ModelPilot, choose

Pilot: TypeAlias = Callable[[Decisions], Actions]
RANDOM, HEURISTIC = "random", "heuristic"


class Entrant(NamedTuple):
    """A run's folder, a file, `random` or `heuristic`, which may be for one `behavior`."""

    model: str
    behavior: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Entrant":
        behavior, _, model = text.partition("=")
        entrant = cls(model, behavior) if model and not Path(text).exists() else cls(text)
        if entrant.model not in (RANDOM, HEURISTIC) and not entrant.path.exists():
            raise ModelError(
                f"There is nothing at {entrant.path.absolute()}. A model is a run's folder, an "
                f"ONNX file, `Behavior=file.onnx`, `{RANDOM}` or `{HEURISTIC}`."
            )
        return entrant

    @property
    def path(self) -> Path:
        return Path(self.model).expanduser()

    def file_for(self, behavior: str) -> Path:
        return self.path / f"{file_name(behavior)}.onnx" if self.path.is_dir() else self.path

    def is_meant_for(self, behavior: str) -> bool:
        if self.behavior:
            return self.behavior == behavior
        file = self.file_for(behavior)
        return file.name == f"{file_name(behavior)}.onnx" and file.is_file()

    def is_for_anyone(self, behaviors: Collection[str]) -> bool:
        is_open = self.model in (RANDOM, HEURISTIC) or self.path.is_file()
        return is_open and not self.behavior and not any(map(self.is_meant_for, behaviors))


class Crew:
    """As teams appear, each takes the first entrant that is free: its own, or else anyone's."""

    def __init__(
        self, environment: Environment, entrants: Sequence[Entrant], deterministic: bool, seed: int
    ) -> None:
        self.pilots: dict[Team, Pilot] = {}
        self.seated: dict[Team, int] = {}
        self.entrants = entrants
        self._environment, self._deterministic = environment, deterministic
        self._rng = np.random.default_rng(seed)
        onnxruntime.set_seed(seed)

    def play(self) -> Iterator[dict[Team, Step]]:
        """From a reset on. Each step is answered once the caller has seen it."""
        self._environment.reset()
        while True:
            steps = self._environment.receive()
            behaviors = {team.behavior for team in (*steps, *self.pilots)}
            for team in sorted(steps.keys() - self.pilots.keys()):
                self.pilots[team] = self._pilot(team, steps[team].spec, self._seat(team, behaviors))
            yield steps
            self._environment.take_statistics()
            asking = {team: step.decisions for team, step in steps.items() if step.decisions}
            self._environment.send({team: self.pilots[team](x) for team, x in asking.items()})

    def _seat(self, team: Team, behaviors: Collection[str]) -> Entrant:
        numbered = list(enumerate(self.entrants))
        fitting = [index for index, x in numbered if x.is_meant_for(team.behavior)]
        fitting += [index for index, x in numbered if x.is_for_anyone(behaviors)]
        if not fitting:
            raise ModelError(
                f"No model is given for the behavior `{team.behavior}`. "
                f"Add `{team.behavior}=file.onnx`, or `{team.behavior}={RANDOM}`."
            )
        taken = {
            index
            for other, index in self.seated.items()
            if other.behavior == team.behavior or not self.entrants[index].path.is_dir()
        }
        self.seated[team] = next((index for index in fitting if index not in taken), fitting[0])
        return self.entrants[self.seated[team]]

    def _pilot(self, team: Team, spec: BehaviorSpec, entrant: Entrant) -> Pilot:
        if entrant.model == RANDOM:
            return lambda decisions: self._at_random(decisions, spec)
        if entrant.model != HEURISTIC:
            model = Model(entrant.file_for(team.behavior))
            return ModelPilot(model, spec, self._deterministic, self._rng)
        if not isinstance(environment := self._environment, HasHeuristic):
            raise ModelError("Only a built-in game, or one made with the SDK, lends its heuristic.")
        return lambda decisions: environment.heuristic(team)

    def _at_random(self, decisions: Decisions, spec: BehaviorSpec) -> Actions:
        allowed = decisions.allowed
        continuous = self._rng.uniform(-1, 1, (len(allowed), spec.actions.continuous))
        discrete = choose(np.zeros(allowed.shape), allowed, spec.actions, self._rng)
        return Actions(continuous.astype(np.float32), discrete)
