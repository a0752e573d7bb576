"""The second seam: it takes weights, plays the game, and gives blocks."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from rollick.core.environment import Environment
from rollick.core.errors import TrainingError
from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Actions, Array, Decisions, Endings, Step, Team
from rollick.learn.acting import Actor
from rollick.learn.blocks import Block, Rows, no_rows
from rollick.learn.staging import GroupStaging, SoloStaging, Staging
from rollick.learn.trajectories import Trajectories
from rollick.nn.policy import PolicyDesign, Weights
from rollick.run.screening import Screen, completed
from rollick.run.timers import ACTING, GAME, Timers


class Role(NamedTuple):
    """How a behavior is played. With `in_groups`, a block holds all of its rows' groupmates."""

    design: PolicyDesign
    horizon: int
    in_groups: bool
    seed: Sequence[int]


class _Turn(NamedTuple):
    """What is to be kept of a team's step, and the answer to it."""

    decided: tuple[Decisions, Rows[Array]] | None
    endings: Endings | None
    actions: Actions | None


class _Cast:
    """The actors of one behavior. Opponents' steps are played, and not kept."""

    kept = ("rng", "screen", "actor", "opponents", "trajectories", "staging")

    def __init__(self, name: str, role: Role) -> None:
        self.role, self.rng, self.screen = role, np.random.default_rng(role.seed), Screen(name)
        self.actor = Actor(role.design, self.rng)
        self.opponents: dict[int, Actor] = {}
        self.trajectories = Trajectories(no_rows(role.design))
        staging = GroupStaging if role.in_groups else SoloStaging
        self.staging: Staging = staging(self.trajectories, role.horizon)


class Collector:
    """`welcome` is told of teams as they first appear, and must `enlist` their behaviors."""

    kept = ("decisions", "opponent_decisions", "_casts")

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
        self.teams: dict[Team, BehaviorSpec] = {}

    def play(self) -> None:
        """Answer every copy of the game that is ready. They play on while the caller works."""
        # The wait for Play, or for a build to start, is no part of training.
        with self._timers[GAME] if self.teams else nullcontext():
            steps = self._environment.receive()
        if steps.keys() - self.teams.keys():
            self.meet({team: step.spec for team, step in steps.items() if team not in self.teams})
        with self._timers[ACTING]:
            turns = {team: self._act(team, step) for team, step in steps.items()}
        with self._timers[GAME]:
            self._environment.send({team: x.actions for team, x in turns.items() if x.actions})
        with self._timers[ACTING]:  # Only now, since the game need not wait for it.
            for team, (decided, endings, _) in turns.items():
                if team.number not in (cast := self._casts[team.behavior]).opponents:
                    cast.staging.add(decided, endings)

    def meet(self, teams: dict[Team, BehaviorSpec]) -> None:
        self.teams |= teams
        self._welcome(teams)

    def reset(self) -> None:
        self._environment.reset()
        for cast in self._casts.values():
            cast.staging.abandon()

    def enlist(self, name: str, role: Role, weights: Weights) -> None:
        self._casts[name] = _Cast(name, role)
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

    def _act(self, team: Team, step: Step) -> _Turn:
        name, cast = team.behavior, self._casts[team.behavior]
        sound, decided, actions = cast.screen.sound_part(step), None, None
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
