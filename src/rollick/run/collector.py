"""The second seam: it takes weights, plays the game, and gives blocks."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rollick.core.environment import Environment
from rollick.core.errors import GameError, TrainingError
from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Actions, Array, Step, Team
from rollick.learn.acting import Actor
from rollick.learn.blocks import Block, Rows, no_rows
from rollick.learn.staging import GroupStaging, SoloStaging, Staging
from rollick.learn.trajectories import Trajectories
from rollick.nn.policy import PolicyDesign, Weights
from rollick.run.timers import Timers


class Role(NamedTuple):
    """How a behavior is played. With `in_groups`, a block holds all of its rows' groupmates."""

    design: PolicyDesign
    horizon: int
    in_groups: bool
    seed: Sequence[int]


class _Cast:
    """The actors of one behavior. Opponents' steps are played, and not kept."""

    def __init__(self, role: Role) -> None:
        self.role, self.rng = role, np.random.default_rng(role.seed)
        self.actor = Actor(role.design, self.rng)
        self.opponents: dict[int, Actor] = {}
        self.trajectories = Trajectories(no_rows(role.design))
        staging = GroupStaging if role.in_groups else SoloStaging
        self.staging: Staging = staging(self.trajectories, role.horizon)


class Collector:
    """`welcome` is told of teams as they first appear, and must `enlist` their behaviors."""

    def __init__(
        self,
        environment: Environment,
        welcome: Callable[[dict[Team, BehaviorSpec]], None],
        timers: Timers,
    ) -> None:
        self.decisions: Counter[str] = Counter()
        self.opponent_decisions: Counter[str] = Counter()
        """The part of `decisions` that was made by opponents."""
        self._environment, self._welcome, self._timers = environment, welcome, timers
        self._casts: dict[str, _Cast] = {}
        self._teams: set[Team] = set()

    def play(self) -> None:
        """Answer every copy of the game that is ready. They play on while the caller works."""
        with self._timers["game"]:
            steps = self._environment.receive()
        if new := {team: step.spec for team, step in steps.items() if team not in self._teams}:
            self._teams.update(new)
            self._welcome(new)
        with self._timers["acting"]:
            answers = {team: self._act(team, step) for team, step in steps.items()}
        with self._timers["game"]:
            self._environment.send({team: answer[1] for team, answer in answers.items() if answer})
        with self._timers["acting"]:  # Only now, since the game need not wait for it.
            for team, step in steps.items():
                _check_finite(team.behavior, step)
                cast, answer = self._casts[team.behavior], answers[team]
                if team.number not in cast.opponents:
                    decided = (step.decisions, answer[0]) if step.decisions and answer else None
                    cast.staging.add(decided, step.endings)

    def reset(self) -> None:
        self._environment.reset()
        for cast in self._casts.values():
            cast.staging.abandon()

    def enlist(self, name: str, role: Role, weights: Weights) -> None:
        self._casts[name] = _Cast(role)
        self.set_weights(name, weights)

    def set_weights(self, name: str, weights: Weights) -> None:
        self._casts[name].actor.load(weights)

    def set_opponent(self, team: Team, weights: Weights | None) -> None:
        """None makes it a team that learns. A change between the two needs a `reset`."""
        cast = self._casts[team.behavior]
        if weights is None:
            cast.opponents.pop(team.number, None)
            return
        if team.number not in cast.opponents:
            cast.opponents[team.number] = Actor(cast.role.design, cast.rng)
        cast.opponents[team.number].load(weights)

    def steps_ready(self, name: str) -> int:
        return self._casts[name].trajectories.steps

    def seal(self, name: str) -> Block:
        return self._casts[name].trajectories.seal()

    def _act(self, team: Team, step: Step) -> tuple[Rows[Array], Actions] | None:
        name, cast = team.behavior, self._casts[team.behavior]
        if not step.decisions:
            return None
        self.decisions[name] += len(step.decisions.slots)
        if team.number in cast.opponents:
            self.opponent_decisions[name] += len(step.decisions.slots)
        rows, actions = cast.opponents.get(team.number, cast.actor).act(step.decisions)
        if not math.isfinite(rows.log_probs.sum()):
            _check_finite(name, step)
            raise TrainingError(
                f"The network of `{name}` overflowed. Keep its observations within a few units "
                "of 0, or set `normalize: true` under `network_settings`."
            )
        return rows, actions


def _check_finite(name: str, step: Step) -> None:
    for reports in filter(None, (step.decisions, step.endings)):
        for sensor, seen in zip(step.spec.sensors, reports.observations, strict=True):
            if not sensor.bytes and not np.isfinite(seen).all():
                index = np.argwhere(~np.isfinite(seen))[0, 1:].tolist()
                raise GameError(
                    f"In the behavior `{name}`, the sensor `{sensor.name}` gave NaN or infinity "
                    f"at {index}. Look for a division by zero, or for physics that blew up."
                )
        if not np.isfinite(reports.reward + reports.group_reward).all():
            raise GameError(f"In the behavior `{name}`, a reward is NaN or infinite.")
