"""The actor that plays each team: a model, the game's heuristic, or a random policy."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

from rollick.core.actor import Actor
from rollick.core.environment import Environment, HasHeuristic
from rollick.core.errors import ModelError
from rollick.core.names import file_name
from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Actions, Decisions, Step, Team
from rollick.sdk.model import Model, ModelActor, choose

RANDOM, HEURISTIC = "random", "heuristic"


class ActorSource(NamedTuple):
    """Names an actor: a run's folder, a file, `random` or `heuristic`, perhaps for one behavior."""

    model: str
    behavior: str | None = None

    @classmethod
    def parse(cls, text: str) -> "ActorSource":
        behavior, _, model = text.partition("=")
        source = cls(model, behavior) if model and not Path(text).exists() else cls(text)
        if source.model not in (RANDOM, HEURISTIC) and not source.path.exists():
            raise ModelError(
                f"There is nothing at {source.path.absolute()}. A model is a run's folder, an "
                f"ONNX file, `Behavior=file.onnx`, `{RANDOM}` or `{HEURISTIC}`."
            )
        return source

    @property
    def path(self) -> Path:
        return Path(self.model).expanduser()

    def file_for(self, behavior: str) -> Path:
        if not self.path.is_dir():
            return self.path
        return self.path / f"{file_name(behavior, self.path)}.onnx"

    def is_meant_for(self, behavior: str) -> bool:
        if self.behavior:
            return self.behavior == behavior
        file = self.file_for(behavior)
        return file.name == f"{file_name(behavior, file.parent)}.onnx" and file.is_file()

    def is_for_anyone(self, behaviors: Collection[str]) -> bool:
        is_open = self.model in (RANDOM, HEURISTIC) or self.path.is_file()
        return is_open and not self.behavior and not any(map(self.is_meant_for, behaviors))


class EnvRunner:
    """Plays a game. A new team takes the first unused source for its behavior, or a general one."""

    def __init__(
        self,
        environment: Environment,
        sources: Sequence[ActorSource],
        deterministic: bool,
        seed: int,
    ) -> None:
        self.actors: dict[Team, Actor] = {}
        self.assigned: dict[Team, int] = {}
        self.sources = sources
        self._environment, self._deterministic = environment, deterministic
        self._rng = np.random.default_rng(seed)
        onnxruntime.set_seed(seed)

    def play(self) -> Iterator[dict[Team, Step]]:
        """Reset the game, and yield its steps. Actions are sent once the caller has seen a step."""
        self._environment.reset()
        while True:
            steps = self._environment.receive()
            behaviors = {team.behavior for team in (*steps, *self.actors)}
            for team in sorted(steps.keys() - self.actors.keys()):
                self.actors[team] = self._actor(
                    team, steps[team].spec, self._assign(team, behaviors)
                )
            yield steps
            self._environment.take_statistics()
            asking = {team: step.decisions for team, step in steps.items() if step.decisions}
            self._environment.send({team: self.actors[team](x) for team, x in asking.items()})

    def _assign(self, team: Team, behaviors: Collection[str]) -> ActorSource:
        numbered = list(enumerate(self.sources))
        fitting = [index for index, x in numbered if x.is_meant_for(team.behavior)]
        fitting += [index for index, x in numbered if x.is_for_anyone(behaviors)]
        if not fitting:
            raise ModelError(
                f"No model is given for the behavior `{team.behavior}`. "
                f"Add `{team.behavior}=file.onnx`, or `{team.behavior}={RANDOM}`."
            )
        taken = {
            index
            for other, index in self.assigned.items()
            if other.behavior == team.behavior or not self.sources[index].path.is_dir()
        }
        self.assigned[team] = next((index for index in fitting if index not in taken), fitting[0])
        return self.sources[self.assigned[team]]

    def _actor(self, team: Team, spec: BehaviorSpec, source: ActorSource) -> Actor:
        if source.model == RANDOM:
            return lambda decisions: self._at_random(decisions, spec)
        if source.model != HEURISTIC:
            model = Model(source.file_for(team.behavior))
            return ModelActor(model, spec, self._deterministic, self._rng)
        if not isinstance(environment := self._environment, HasHeuristic):
            raise ModelError("Only a built-in game, or one made with the SDK, lends its heuristic.")
        return lambda decisions: environment.heuristic(team)

    def _at_random(self, decisions: Decisions, spec: BehaviorSpec) -> Actions:
        allowed = decisions.allowed
        continuous = self._rng.uniform(-1, 1, (len(allowed), spec.actions.continuous))
        discrete = choose(np.zeros(allowed.shape), allowed, spec.actions, self._rng)
        return Actions(continuous.astype(np.float32), discrete)
