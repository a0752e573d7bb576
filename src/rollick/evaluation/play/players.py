"""Who plays: a model, the game's heuristic or chance, and which of them takes which team."""

import re
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import onnxruntime

from rollick.core.actor import Actor
from rollick.core.environment import Environment, HasHeuristic
from rollick.core.errors import ModelError
from rollick.core.model_file import embed_weights, read_model
from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Actions, Decisions, Team
from rollick.core.system.names import file_name
from rollick.sdk.model import Model, ModelActor, choose


@dataclass(frozen=True)
class Player:
    """A player that never changes. It is only data, and so can be saved or sent to a worker.

    Attributes:
        name: `random`, `heuristic`, or the path that messages about its model name.
        model: A whole ONNX file, if it is a model.
    """

    name: str
    model: bytes | None = field(default=None, repr=False)

    def load(self) -> Model:
        assert self.model is not None
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "model.onnx")
            file.write_bytes(self.model)
            try:
                model = Model(file)
            except ModelError as error:
                raise ModelError(str(error).replace(str(file), self.name)) from error
        model.path = Path(self.name)
        return model

    def actor(
        self,
        team: Team,
        spec: BehaviorSpec,
        environment: Environment,
        rng: np.random.Generator,
        deterministic: bool = False,
    ) -> Actor:
        """Build the actor with which this player plays one team of a game."""

        def at_random(decisions: Decisions) -> Actions:
            allowed = decisions.allowed
            continuous = rng.uniform(-1, 1, (len(allowed), spec.actions.continuous))
            discrete = choose(np.zeros(allowed.shape), allowed, spec.actions, rng)
            return Actions(continuous.astype(np.float32), discrete)

        if self.model is not None:
            # A model reads this as it is loaded. With one seed, rivals would draw the same noise.
            onnxruntime.set_seed(int(rng.integers(2**31)))
            return ModelActor(self.load(), spec, deterministic, rng)
        if self == RANDOM:
            return at_random
        if not isinstance(environment, HasHeuristic):
            raise ModelError(NO_HEURISTIC)
        return lambda decisions: environment.heuristic(team)


RANDOM, HEURISTIC = Player("random"), Player("heuristic")
NO_HEURISTIC = (
    "Only a built-in game, or one made with the SDK, lends its heuristic, and only from this "
    "process: leave out --num-envs and --ray. For a Unity game, set the agent's Behavior Type to "
    "Heuristic Only instead."
)

ReadPlayer: TypeAlias = Callable[[Path, BehaviorSpec], Player]
"""Reads a file, for agents of this spec."""


def read_onnx(path: Path, spec: BehaviorSpec | None = None) -> Player:
    """Read an ONNX file as a player, with any weights that it keeps in other files."""
    model = read_model(path)
    embed_weights(model, path)
    return Player(str(path), bytes(model.SerializeToString()))


class PlayerName(NamedTuple):
    """What a user types for a player: a run's folder, a file, `random` or `heuristic`.

    Attributes:
        behavior: The one that it is for, if it was typed as `Behavior=MODEL`.
    """

    model: str
    behavior: str | None = None

    @classmethod
    def parse(cls, text: str) -> "PlayerName":
        behavior, _, model = text.partition("=")
        name = cls(model, behavior) if model and not Path(text).exists() else cls(text)
        if name.is_model and not name.path.exists():
            raise ModelError(
                f"There is nothing at {name.path.absolute()}. A model is a run's folder, an ONNX "
                f"file, a checkpoint, `Behavior=file.onnx`, `{RANDOM.name}` or `{HEURISTIC.name}`."
            )
        return name

    @property
    def is_model(self) -> bool:
        return self.model not in (RANDOM.name, HEURISTIC.name)

    @property
    def path(self) -> Path:
        return Path(self.model).expanduser()

    def file_for(self, behavior: str) -> Path:
        if not self.path.is_dir():
            return self.path
        return self.path / f"{file_name(behavior, self.path)}.onnx"

    def player(self, behavior: str, spec: BehaviorSpec, read: ReadPlayer) -> Player:
        return read(self.file_for(behavior), spec) if self.is_model else Player(self.model)

    def is_meant_for(self, behavior: str) -> bool:
        """Whether the name was typed for this behavior, or leads to the behavior's final model."""
        if self.behavior:
            return self.behavior == behavior
        file = self.file_for(behavior)
        return file.name == f"{file_name(behavior, file.parent)}.onnx" and file.is_file()

    def is_named_after(self, behavior: str) -> bool:
        """Whether the name is of a file that a run writes for the behavior, as `Goalie-500.pt`."""
        path = self.path.absolute()
        name = re.escape(file_name(behavior, path.parent.parent))
        stem = path.parent.name if path.stem == "checkpoint" else path.stem
        return path.is_file() and bool(re.fullmatch(rf"{name}(-\d+|\..+)?", stem))

    def may_play(self, behavior: str, behaviors: Collection[str]) -> bool:
        """Whether the named player may play `behavior`, and is not for another of `behaviors`."""
        if self.is_meant_for(behavior):
            return True
        if self.behavior or (self.is_model and self.path.is_dir()):
            return False
        return self.is_named_after(behavior) or not any(map(self.is_named_after, behaviors))

    def run_behaviors(self) -> list[str]:
        """Give the behaviors of the run that the name leads into, as their files are named."""
        if not self.is_model:
            return []
        folders = [self.path] if self.path.is_dir() else self.path.absolute().parents[:2]
        for folder in folders:
            names = [x.stem for x in sorted(folder.glob("*.onnx")) if x.with_suffix("").is_dir()]
            if names and (folder == self.path or any(map(self.is_named_after, names))):
                return names
        return []


class Roster:
    """The players that a user has named, and the team that each one takes.

    A team takes the best name for its behavior that no other team has, or else the best of all.
    With `shares_names`, every team takes the best. `flag` is how a user adds a name.

    Attributes:
        assigned: Each team's index into `names`.
    """

    def __init__(
        self,
        names: Sequence[PlayerName],
        read: ReadPlayer = read_onnx,
        shares_names: bool = False,
        flag: str = "",
    ) -> None:
        self.names = names
        self.assigned: dict[Team, int] = {}
        self._read, self._shares_names, self._flag = cache(read), shares_names, flag
        # A run tells of behaviors that the game has not shown yet.
        runs = [(name, name.run_behaviors()) for name in names]
        self._foretold = {x for _, behaviors in runs if len(behaviors) > 1 for x in behaviors}
        self._awaited = {name.behavior for name in names if name.behavior}
        for name, behaviors in runs:
            if len(behaviors) > 1 and not name.behavior:
                self._awaited.update(x for x in behaviors if name.may_play(x, behaviors))

    def __call__(self, team: Team, specs: Mapping[Team, BehaviorSpec]) -> Player:
        if team not in self.assigned:
            self.assigned[team] = self._assign(team, {other.behavior for other in specs})
        return self.names[self.assigned[team]].player(team.behavior, specs[team], self._read)

    def awaits_more(self, behaviors: Collection[str]) -> bool:
        """Whether any named player is for a behavior that is not among these."""
        return bool(self._awaited - {*behaviors, *map(file_name, behaviors)})

    def fitting(self, behavior: str, behaviors: Collection[str]) -> list[int]:
        """Give the indices of the players that may play a behavior, those meant for it first."""
        known = {*behaviors, *self._foretold}

        def is_general(index: int) -> bool:
            is_named = len(known) > 1 and self.names[index].is_named_after(behavior)
            return not (is_named or self.names[index].is_meant_for(behavior))

        fitting = [index for index, x in enumerate(self.names) if x.may_play(behavior, known)]
        return sorted(fitting, key=is_general)

    @property
    def sides(self) -> int:
        """Count the teams among which one behavior's different models can be swapped."""
        counts = [1]
        for behavior in {team.behavior for team in self.assigned}:
            indices = [x for team, x in self.assigned.items() if team.behavior == behavior]
            if len(set(indices)) > 1:
                counts.append(len(indices))
        return max(counts)

    def swap_sides(self) -> dict[Team, Team]:
        """Move each player to its behavior's next team. Give the team that each team took from."""
        swapped: dict[Team, Team] = {}
        for behavior in {team.behavior for team in self.assigned}:
            teams = sorted(team for team in self.assigned if team.behavior == behavior)
            swapped |= zip(teams[1:] + teams[:1], teams, strict=True)
        self.assigned = {team: self.assigned[other] for team, other in swapped.items()}
        return swapped

    def _assign(self, team: Team, behaviors: Collection[str]) -> int:
        if not (fitting := self.fitting(team.behavior, behaviors)):
            add = f"{self._flag} {team.behavior}".lstrip()
            raise ModelError(
                f"No model is given for the behavior `{team.behavior}`. "
                f"Add `{add}=file.onnx`, or `{add}={RANDOM.name}`."
            )
        if self._shares_names:
            return fitting[0]
        taken = {
            index
            for other, index in self.assigned.items()
            if other.behavior == team.behavior or not self.names[index].path.is_dir()
        }
        return next((index for index in fitting if index not in taken), fitting[0])
