"""The collector for a game that this process talks to."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rollick.core.actor import Actor
from rollick.core.environment import Environment, Resumable
from rollick.core.parameters import Sampler
from rollick.core.specs import BehaviorSpec
from rollick.core.state import Stateful
from rollick.core.statistics import Statistic
from rollick.core.steps import Actions, Array, Decisions, Endings, Step, Team
from rollick.learn.data.batches import Rows, TrajectoryBatch, no_rows
from rollick.nn.policy import Weights
from rollick.run.collect.actor import PolicyActor
from rollick.run.collect.builders import (
    AgentTrajectoryBuilder,
    GroupTrajectoryBuilder,
    TrajectoryBuilder,
)
from rollick.run.collect.collector import ActorSpec, Collector
from rollick.run.collect.fixed import FixedActor
from rollick.run.collect.nan_filter import NaNFilter, completed
from rollick.run.collect.trajectories import Trajectories
from rollick.run.hardware import acting_device
from rollick.run.timers import ACTING, GAME


class _Turn(NamedTuple):
    """What is to be kept of a team's step, and the answer to it."""

    decided: tuple[Decisions, Rows[Array]] | None
    endings: Endings | None
    actions: Actions | None


class _Behavior(Stateful):
    """The actors of one behavior, and its open trajectories. Opponents' steps are not kept."""

    state_attributes = ("rng", "nan_filter", "actor", "opponents", "trajectories", "builder")

    def __init__(
        self, name: str, spec: ActorSpec, device: str | None, environment: Environment
    ) -> None:
        self._name, self._spec, self._environment = name, spec.design.spec, environment
        self.rng, self.nan_filter = np.random.default_rng(spec.seed), NaNFilter(name)
        where = acting_device(device, spec.design)
        self.new_actor = partial(PolicyActor, name, spec.design, self.rng, where)
        self.actor = self.new_actor()
        self.opponents: dict[int, Actor] = {}
        self.trajectories = Trajectories(no_rows(spec.design), spec.max_open_steps)
        builder = GroupTrajectoryBuilder if spec.pacing.in_groups else AgentTrajectoryBuilder
        self.builder: TrajectoryBuilder = builder(self.trajectories, spec.pacing.horizon)

    def joined(self, actor: FixedActor, team: int) -> FixedActor:
        return actor.join(Team(self._name, team), self._spec, self._environment, self.rng)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.opponents = {
            team: self.joined(FixedActor(**saved), team) if "model" in saved else self.new_actor()
            for team, saved in state["opponents"].items()
        }
        super().load_state_dict(state)


class LocalCollector(Collector):
    state_attributes = ("_environment", "decisions", "opponent_decisions", "_behaviors")

    def __init__(
        self,
        environment: Environment,
        games: int = 1,
        device: str | None = "cpu",
        own_seed: Sequence[int] = (),
    ) -> None:
        """`own_seed` keeps collectors of the same behaviors from drawing the same actions."""
        description = environment.description if isinstance(environment, Resumable) else None
        super().__init__(games, description)
        self._environment, self._device, self._own_seed = environment, device, own_seed
        self._behaviors: dict[str, _Behavior] = {}
        self._teams: set[Team] = set()
        self._waiting: dict[Team, Step] = {}

    @property
    def names(self) -> list[str]:
        return list(self._behaviors)

    def step(self) -> dict[Team, BehaviorSpec]:
        # The wait for Play, or for a build to start, is no part of training.
        with self.timers[GAME] if self._teams else nullcontext():
            steps, self._waiting = self._waiting or self._environment.receive(), {}
        if new := {team: _spec(step) for team, step in steps.items() if team not in self._teams}:
            self._teams.update(new)
            self._waiting = steps
            return new
        with self.timers[ACTING]:
            turns = {team: self._act(team, step) for team, step in steps.items()}
        with self.timers[GAME]:
            self._environment.send({team: x.actions for team, x in turns.items() if x.actions})
        with self.timers[ACTING]:  # The game need not wait for its steps to be stored.
            for team, (decided, endings, _) in turns.items():
                if team.number not in (behavior := self._behaviors[team.behavior]).opponents:
                    behavior.trajectories.decisions = self.decisions[team.behavior]
                    behavior.builder.add(decided, endings)
        return {}

    def reset(self) -> None:
        self._environment.reset()
        self._waiting = {}
        for behavior in self._behaviors.values():
            behavior.builder.abandon()

    def set_parameters(self, parameters: Mapping[str, Sampler]) -> None:
        self._environment.set_parameters(parameters)

    def add_behavior(self, name: str, actor: ActorSpec, weights: Weights) -> None:
        actor = actor._replace(seed=[*actor.seed, *self._own_seed])
        self._behaviors[name] = _Behavior(name, actor, self._device, self._environment)
        self.set_weights(name, weights)

    def set_weights(self, name: str, weights: Weights) -> None:
        self._behaviors[name].actor.load(weights)

    def set_opponent(self, team: Team, opponent: Weights | Actor | None) -> None:
        behavior = self._behaviors[team.behavior]
        before = behavior.opponents.pop(team.number, None)
        if isinstance(opponent, Mapping):  # Its agents keep their memories through a swap.
            actor = before if isinstance(before, PolicyActor) else behavior.new_actor()
            actor.load(opponent)
            opponent = actor
        elif isinstance(opponent, FixedActor):
            opponent = behavior.joined(opponent, team.number)
        if opponent:
            behavior.opponents[team.number] = opponent

    def steps_ready(self, name: str) -> int:
        return self._behaviors[name].trajectories.steps

    def take_batch(self, name: str) -> TrajectoryBatch:
        return self._behaviors[name].trajectories.take_batch()

    def oldest_open_episode(self, name: str) -> float:
        return self._behaviors[name].trajectories.oldest_open_episode()

    def take_statistics(self) -> list[Statistic]:
        return self._environment.take_statistics()

    def _act(self, team: Team, step: Step) -> _Turn:
        behavior = self._behaviors[team.behavior]
        finite, decided, actions = behavior.nan_filter.finite_part(step), None, None
        if decisions := finite.decisions:
            self.decisions[team.behavior] += len(decisions.slots)
            if opponent := behavior.opponents.get(team.number):
                self.opponent_decisions[team.behavior] += len(decisions.slots)
                actions = opponent(decisions)
            else:
                rows, actions = behavior.actor.act(decisions)
                decided = (decisions, rows)
        return _Turn(decided, finite.endings, completed(step, finite, actions))


def _spec(step: Step) -> BehaviorSpec:
    return replace(step.spec, in_groups=bool(step.decisions and step.decisions.group.any()))
