"""The second seam: it takes weights, plays the game, and gives blocks."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from torch import Tensor

from rollick.core.environment import Environment
from rollick.core.errors import GameError, TrainingError
from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Actions, Array, Reports, Step
from rollick.learn.acting import Actor
from rollick.learn.blocks import Block, Rows, no_rows
from rollick.learn.staging import Staging
from rollick.nn.distribution import Action
from rollick.nn.policy import PolicyDesign
from rollick.run.timers import Timers


class Role(NamedTuple):
    """How a behavior is to be played."""

    design: PolicyDesign
    weights: Mapping[str, Tensor]
    horizon: int
    seed: Sequence[int]


Casting: TypeAlias = Callable[[dict[str, BehaviorSpec]], dict[str, Role]]


class Collector:
    """`cast` is asked for the roles of behaviors as they first appear."""

    def __init__(self, environment: Environment, cast: Casting, timers: Timers) -> None:
        self._environment, self._cast, self._timers = environment, cast, timers
        self._actors: dict[str, Actor] = {}
        self._staging: dict[str, Staging] = {}

    def play(self) -> None:
        """Answer every copy of the game that is ready. They play on while the caller works."""
        with self._timers["game"]:
            steps = self._environment.receive()
        if new := {name: step.spec for name, step in steps.items() if name not in self._actors}:
            for name, role in self._cast(new).items():
                self._actors[name] = Actor(role.design, np.random.default_rng(role.seed))
                self._staging[name] = Staging(no_rows(role.design), role.horizon)
                self.set_weights(name, role.weights)
        with self._timers["acting"]:
            answers = {name: self._act(name, step) for name, step in steps.items()}
        with self._timers["game"]:
            self._environment.send({name: answer[1] for name, answer in answers.items() if answer})
        with self._timers["acting"]:  # Only now, since the game need not wait for it.
            for name, step in steps.items():
                self._stage(self._staging[name], step, answers[name])

    def set_weights(self, name: str, weights: Mapping[str, Tensor]) -> None:
        self._actors[name].load(weights)

    def steps_ready(self, name: str) -> int:
        return self._staging[name].steps

    def seal(self, name: str) -> Block:
        return self._staging[name].seal()

    def _act(self, name: str, step: Step) -> tuple[Rows[Array], Actions] | None:
        for reports in filter(None, (step.decisions, step.endings)):
            _check_finite(name, step.spec, reports)
        if not step.decisions:
            return None
        rows, actions = self._actors[name].act(step.decisions)
        if not np.isfinite(rows.log_probs).all():
            raise TrainingError(
                f"The network of `{name}` overflowed. Keep its observations within a few units "
                "of 0, or set `normalize: true` under `network_settings`."
            )
        return rows, actions

    def _stage(
        self, staging: Staging, step: Step, answer: tuple[Rows[Array], Actions] | None
    ) -> None:
        if step.decisions and answer:
            staging.decide(step.decisions.slots, step.decisions.first, answer[0])
        if last := step.endings:
            said = (last.observations, last.reward, last.group_reward, ~last.interrupted)
            staging.end(last.slots, Rows(*said, True, Action(0, 0), 0, 0, 0))


def _check_finite(name: str, spec: BehaviorSpec, reports: Reports) -> None:
    for sensor, seen in zip(spec.sensors, reports.observations, strict=True):
        if not sensor.bytes and not np.isfinite(seen).all():
            index = np.argwhere(~np.isfinite(seen))[0, 1:].tolist()
            raise GameError(
                f"In the behavior `{name}`, the sensor `{sensor.name}` gave NaN or infinity "
                f"at {index}. Look for a division by zero, or for physics that blew up."
            )
    if not np.isfinite(reports.reward + reports.group_reward).all():
        raise GameError(f"In the behavior `{name}`, a reward is NaN or infinite.")
