"""Gathering the `Record`s of agents that live in Python into steps, and the way back."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from rollick.core.errors import GameError
from rollick.core.reports.step_builder import StepBuilder
from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Array, Decisions, Endings, Flags, Record, Step, Team


class Records:
    """Gathers records, and gives them out as steps. Decisions keep their order within a team."""

    def __init__(self) -> None:
        self._builders: dict[str, StepBuilder] = {}
        self._waiting: dict[Team, list[Record]] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, team: Team, record: Record) -> None:
        if team.behavior not in self._builders:
            self._builders[team.behavior] = StepBuilder(record.spec, _observations, _allowed)
        _check_alike(team.behavior, record.spec, self._builders[team.behavior].spec)
        self._waiting.setdefault(team, []).append(record)

    def take(self) -> dict[Team, Step]:
        waiting, self._waiting = self._waiting, {}
        return {team: self._step(team, waiting[team]) for team in sorted(waiting)}

    def forget(self) -> None:
        """Drop all that was gathered, since the game was reset."""
        self._waiting = {}
        for step_builder in self._builders.values():
            step_builder.forget(None)

    def _step(self, team: Team, records: list[Record]) -> Step:
        step_builder = self._builders[team.behavior]
        step_builder.add(None, team, records)
        return step_builder.take()


def _observations(records: Sequence[Record]) -> tuple[Array, ...]:
    return tuple(map(np.array, zip(*(record.observations for record in records), strict=True)))


def _allowed(records: Sequence[Record]) -> Flags:
    return np.array([record.allowed for record in records])


def _check_alike(behavior: str, one: BehaviorSpec, other: BehaviorSpec) -> None:
    if one is not other and one.layout != other.layout:
        raise GameError(
            f"In the behavior `{behavior}`, one agent has {one}, and another has {other}. "
            "All agents of one behavior need the same sensors and actions."
        )


def records_of(step: Step) -> list[Record]:
    """Turn a step back into records, with each agent's in the order in which it made them."""
    decisions = _records(step.spec, step.decisions) if step.decisions else []
    if not step.endings:
        return decisions
    # An ending in a slot that also has a decision came after that decision.
    is_late = np.isin(step.endings.slots, step.decisions.slots if step.decisions else [])
    endings = _records(step.spec, step.endings)
    return [*compress(endings, ~is_late), *decisions, *compress(endings, is_late)]


def _records(spec: BehaviorSpec, reports: Decisions | Endings) -> list[Record]:
    count = len(reports.slots)
    if isinstance(reports, Decisions):
        allowed, done, interrupted = reports.allowed, False, [False] * count
    else:
        allowed = np.ones((count, spec.actions.choices), np.bool_)
        done, interrupted = True, reports.interrupted.tolist()
    agents, groups = reports.agents.tolist(), reports.group.tolist()
    rewards, group_rewards = reports.reward.tolist(), reports.group_reward.tolist()
    seen = list(zip(*reports.observations, strict=True))
    return [
        Record(
            agents[i],
            spec,
            seen[i],
            allowed[i],
            rewards[i],
            done,
            interrupted[i],
            groups[i],
            group_rewards[i],
        )
        for i in range(count)
    ]
