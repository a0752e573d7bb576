"""The second seam: it takes weights, plays the game, and gives batches."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from rollick.core.environment import Environment, Resumable
from rollick.core.errors import TrainingError
from rollick.core.parameters import Sampler
from rollick.core.specs import BehaviorSpec
from rollick.core.statistics import Statistic
from rollick.core.steps import Actions, Array, Decisions, Endings, Step, Team
from rollick.learn.data.batches import Rows, TrajectoryBatch, no_rows
from rollick.nn.policy import PolicyDesign, Weights
from rollick.run.collect.actor import PolicyActor
from rollick.run.collect.builders import (
    AgentTrajectoryBuilder,
    GroupTrajectoryBuilder,
    TrajectoryBuilder,
)
from rollick.run.collect.nan_filter import NaNFilter, completed
from rollick.run.collect.trajectories import Trajectories
from rollick.run.hardware import acting_device
from rollick.run.timers import ACTING, GAME, Timers


class Role(NamedTuple):
    """How a behavior is played. With `in_groups`, a batch holds all of its rows' groupmates."""

    design: PolicyDesign
    horizon: int
    in_groups: bool
    seed: Sequence[int]


class Collector(Protocol):
    """The game may be here, or on other machines."""

    timers: Timers
    decisions: Counter[str]
    opponent_decisions: Counter[str]
    """The part of `decisions` that was made by opponents."""
    games_here: int
    """How many copies of the game keep this machine's cores busy."""
    resumable: str | None
    """The game's description, if all of the collector's state is in what its `kept` names."""

    def play(self) -> dict[Team, BehaviorSpec]:
        """Answer every copy of the game that is ready. They play on while the caller works.

        Returns:
            Teams that it has not seen before, which wait for the next call. Their behaviors must
            be enlisted by then.

        Raises:
            GameClosed: No copy is left.
        """

    def reset(self) -> None: ...

    def set_parameters(self, parameters: Mapping[str, Sampler]) -> None: ...

    def enlist(self, name: str, role: Role, weights: Weights) -> None: ...

    def set_weights(self, name: str, weights: Weights) -> None: ...

    def set_opponent(self, team: Team, weights: Weights | None) -> None:
        """None makes it a team that learns. A change between the two needs a `reset`."""

    def steps_ready(self, name: str) -> int: ...

    def seal(self, name: str) -> TrajectoryBatch:
        """Take out the steps that are ready."""

    def take_statistics(self) -> list[Statistic]: ...


class _Turn(NamedTuple):
    """What is to be kept of a team's step, and the answer to it."""

    decided: tuple[Decisions, Rows[Array]] | None
    endings: Endings | None
    actions: Actions | None


class _Cast:
    """The actors of one behavior. Opponents' steps are played, and not kept."""

    kept = ("rng", "nan_filter", "actor", "opponents", "trajectories", "builder")

    def __init__(self, name: str, role: Role, device: str | None) -> None:
        self.rng, self.nan_filter = np.random.default_rng(role.seed), NaNFilter(name)
        self.new_actor = partial(
            PolicyActor, role.design, self.rng, acting_device(device, role.design)
        )
        self.actor = self.new_actor()
        self.opponents: dict[int, PolicyActor] = {}
        self.trajectories = Trajectories(no_rows(role.design))
        builder = GroupTrajectoryBuilder if role.in_groups else AgentTrajectoryBuilder
        self.builder: TrajectoryBuilder = builder(self.trajectories, role.horizon)


class LocalCollector:
    kept = ("_environment", "decisions", "opponent_decisions", "_casts")

    def __init__(
        self,
        environment: Environment,
        games: int = 1,
        device: str | None = "cpu",
        own_seed: Sequence[int] = (),
    ) -> None:
        """`own_seed` keeps collectors that have the same roles from drawing the same actions."""
        self.timers, self.games_here = Timers(), games
        self.decisions, self.opponent_decisions = Counter[str](), Counter[str]()
        self.resumable = environment.description if isinstance(environment, Resumable) else None
        self._environment, self._device, self._own_seed = environment, device, own_seed
        self._casts: dict[str, _Cast] = {}
        self._teams: set[Team] = set()
        self._waiting: dict[Team, Step] = {}

    @property
    def names(self) -> list[str]:
        return list(self._casts)

    def play(self) -> dict[Team, BehaviorSpec]:
        # The wait for Play, or for a build to start, is no part of training.
        with self.timers[GAME] if self._teams else nullcontext():
            steps, self._waiting = self._waiting or self._environment.receive(), {}
        if new := {team: step.spec for team, step in steps.items() if team not in self._teams}:
            self._teams.update(new)
            self._waiting = steps
            return new
        with self.timers[ACTING]:
            turns = {team: self._act(team, step) for team, step in steps.items()}
        with self.timers[GAME]:
            self._environment.send({team: x.actions for team, x in turns.items() if x.actions})
        with self.timers[ACTING]:  # Only now, since the game need not wait for it.
            for team, (decided, endings, _) in turns.items():
                if team.number not in (cast := self._casts[team.behavior]).opponents:
                    cast.builder.add(decided, endings)
        return {}

    def reset(self) -> None:
        self._environment.reset()
        self._waiting = {}
        for cast in self._casts.values():
            cast.builder.abandon()

    def set_parameters(self, parameters: Mapping[str, Sampler]) -> None:
        self._environment.set_parameters(parameters)

    def enlist(self, name: str, role: Role, weights: Weights) -> None:
        role = role._replace(seed=[*role.seed, *self._own_seed])
        self._casts[name] = _Cast(name, role, self._device)
        self.set_weights(name, weights)

    def set_weights(self, name: str, weights: Weights) -> None:
        self._casts[name].actor.load(weights)

    def set_opponent(self, team: Team, weights: Weights | None) -> None:
        cast = self._casts[team.behavior]
        if weights is None:
            cast.opponents.pop(team.number, None)
            return
        if team.number not in cast.opponents:
            cast.opponents[team.number] = cast.new_actor()
        cast.opponents[team.number].load(weights)

    def steps_ready(self, name: str) -> int:
        return self._casts[name].trajectories.steps

    def seal(self, name: str) -> TrajectoryBatch:
        return self._casts[name].trajectories.seal()

    def take_statistics(self) -> list[Statistic]:
        return self._environment.take_statistics()

    def _act(self, team: Team, step: Step) -> _Turn:
        name, cast = team.behavior, self._casts[team.behavior]
        sound, decided, actions = cast.nan_filter.finite_part(step), None, None
        if decisions := sound.decisions:
            self.decisions[name] += len(decisions.slots)
            if team.number in cast.opponents:
                self.opponent_decisions[name] += len(decisions.slots)
            rows, actions = cast.opponents.get(team.number, cast.actor).act(decisions)
            if not math.isfinite(rows.log_probs.sum()):
                raise TrainingError(
                    f"The network of `{name}` overflowed. Keep its observations within a few units "
                    "of 0, or set `normalize: true` under `network_settings`."
                )
            decided = (decisions, rows)
        return _Turn(decided, sound.endings, completed(step, sound, actions))
