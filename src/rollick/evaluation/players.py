"""The actor that plays each team: a model, the game's heuristic, or a random policy."""

import re
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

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

Player: TypeAlias = Model | str
"""A model, `RANDOM` or `HEURISTIC`."""
LoadModel: TypeAlias = Callable[[Path, BehaviorSpec], Model]


class ActorSource(NamedTuple):
    """Names an actor: a run's folder, a file, `random` or `heuristic`, perhaps for one behavior."""

    model: str
    behavior: str | None = None

    @classmethod
    def parse(cls, text: str) -> "ActorSource":
        behavior, _, model = text.partition("=")
        source = cls(model, behavior) if model and not Path(text).exists() else cls(text)
        if source.is_model and not source.path.exists():
            raise ModelError(
                f"There is nothing at {source.path.absolute()}. A model is a run's folder, an "
                f"ONNX file, a checkpoint, `Behavior=file.onnx`, `{RANDOM}` or `{HEURISTIC}`."
            )
        return source

    @property
    def is_model(self) -> bool:
        return self.model not in (RANDOM, HEURISTIC)

    @property
    def path(self) -> Path:
        return Path(self.model).expanduser()

    def file_for(self, behavior: str) -> Path:
        if not self.path.is_dir():
            return self.path
        return self.path / f"{file_name(behavior, self.path)}.onnx"

    def player(self, behavior: str, spec: BehaviorSpec, load: LoadModel) -> Player:
        return load(self.file_for(behavior), spec) if self.is_model else self.model

    def is_meant_for(self, behavior: str) -> bool:
        """It says so, or it has the behavior's final model."""
        if self.behavior:
            return self.behavior == behavior
        file = self.file_for(behavior)
        return file.name == f"{file_name(behavior, file.parent)}.onnx" and file.is_file()

    def is_named_after(self, behavior: str) -> bool:
        """It is any file that a run writes for the behavior, such as `Goalie-500.pt`."""
        path = self.path.absolute()
        name = re.escape(file_name(behavior, path.parent.parent))
        stem = path.parent.name if path.stem == "checkpoint" else path.stem
        return path.is_file() and bool(re.fullmatch(rf"{name}(-\d+|\..+)?", stem))

    def may_play(self, behavior: str, behaviors: Collection[str]) -> bool:
        """Whether it may play one of a game's behaviors, since it is not that of another."""
        if self.is_meant_for(behavior):
            return True
        if self.behavior or (self.is_model and self.path.is_dir()):
            return False
        return self.is_named_after(behavior) or not any(map(self.is_named_after, behaviors))


def model_from_bytes(data: bytes, path: Path) -> Model:
    """Load a model that is in no file. Messages about it name `path`."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "model.onnx")).write_bytes(data)
        model = Model(file)
    model.path = path
    return model


def make_actor(
    player: Player,
    team: Team,
    spec: BehaviorSpec,
    environment: Environment,
    rng: np.random.Generator,
    deterministic: bool = False,
) -> Actor:
    def at_random(decisions: Decisions) -> Actions:
        allowed = decisions.allowed
        continuous = rng.uniform(-1, 1, (len(allowed), spec.actions.continuous))
        discrete = choose(np.zeros(allowed.shape), allowed, spec.actions, rng)
        return Actions(continuous.astype(np.float32), discrete)

    if isinstance(player, Model):
        return ModelActor(player, spec, deterministic, rng)
    if player == RANDOM:
        return at_random
    if not isinstance(environment, HasHeuristic):
        raise ModelError(
            "Only a built-in game, or one made with the SDK, lends its heuristic. In Unity, set "
            "the agent's Behavior Type to Heuristic Only instead."
        )
    return lambda decisions: environment.heuristic(team)


def play(
    environment: Environment,
    actors: dict[Team, Actor],
    new_actor: Callable[[Team, Mapping[Team, Step]], Actor],
) -> Iterator[dict[Team, Step]]:
    """Reset the game, and yield its steps. Actions are sent once the caller has seen a step.

    A team that is not in `actors` is added by `new_actor`, which also gets its first step.
    """
    environment.reset()
    while True:
        steps = environment.receive()
        for team in sorted(steps.keys() - actors.keys()):
            actors[team] = new_actor(team, steps)
        yield steps
        environment.take_statistics()
        asking = {team: step.decisions for team, step in steps.items() if step.decisions}
        environment.send({team: actors[team](x) for team, x in asking.items()})


class EnvRunner:
    """Plays a game. A new team takes the first unused source for its behavior, or a general one.

    Attributes:
        assigned: Each team's index into `sources`.
    """

    def __init__(
        self,
        environment: Environment,
        sources: Sequence[ActorSource],
        deterministic: bool,
        seed: int,
        load: LoadModel = lambda path, spec: Model(path),
    ) -> None:
        self.actors: dict[Team, Actor] = {}
        self.assigned: dict[Team, int] = {}
        self.environment, self.sources = environment, sources
        self._deterministic, self._load = deterministic, load
        self._rng = np.random.default_rng(seed)
        onnxruntime.set_seed(seed)

    def play(self) -> Iterator[dict[Team, Step]]:
        return play(self.environment, self.actors, self._new_actor)

    def swap_sides(self) -> dict[Team, Team]:
        """Pass each source on to its behavior's next team. Gives whose source each team now has."""
        swapped: dict[Team, Team] = {}
        for behavior in {team.behavior for team in self.assigned}:
            teams = sorted(team for team in self.assigned if team.behavior == behavior)
            swapped |= zip(teams[1:] + teams[:1], teams, strict=True)
        self.assigned = {team: self.assigned[other] for team, other in swapped.items()}
        self.actors.clear()
        return swapped

    def _new_actor(self, team: Team, steps: Mapping[Team, Step]) -> Actor:
        if team not in self.assigned:
            self.assigned[team] = self._assign(team, {x.behavior for x in (*steps, *self.assigned)})
        spec = steps[team].spec
        player = self.sources[self.assigned[team]].player(team.behavior, spec, self._load)
        return make_actor(player, team, spec, self.environment, self._rng, self._deterministic)

    def _assign(self, team: Team, behaviors: Collection[str]) -> int:
        fitting = sources_for(team.behavior, behaviors, self.sources)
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
        return next((index for index in fitting if index not in taken), fitting[0])


def sources_for(
    behavior: str, behaviors: Collection[str], sources: Sequence[ActorSource]
) -> list[int]:
    """Give the indices of the sources that may play a behavior, with its own ones first."""

    def is_general(index: int) -> bool:
        is_named = len(behaviors) > 1 and sources[index].is_named_after(behavior)
        return not (is_named or sources[index].is_meant_for(behavior))

    fitting = [index for index, x in enumerate(sources) if x.may_play(behavior, behaviors)]
    return sorted(fitting, key=is_general)
