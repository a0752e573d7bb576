"""Keeping a game's bad numbers away from everything that learns."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import TypeVar

import numpy as np

from rollick.core.errors import GameError
from rollick.core.specs import BehaviorSpec
from rollick.core.state import Stateful
from rollick.core.steps import Actions, Array, Decisions, Flags, Ints, Reports, Step
from rollick.learn.data.tree import take

logger = logging.getLogger(__name__)

SomeReports = TypeVar("SomeReports", bound=Reports)
PATIENCE, TOLERATED_SHARE = 200, 0.05
"""A run stops after so many bad reports from one agent in a row, or so many whole frames of them
beyond this share of all reports."""


class NaNFilter(Stateful):
    """Takes a behavior's reports with NaN or infinity out, which abandons their episodes.

    The agent's next sound decision starts a new one.
    """

    state_attributes = ("_dropped", "_excess", "_streaks")

    def __init__(self, name: str) -> None:
        self._name, self._dropped = name, set[int]()
        self._excess, self._streaks = 0.0, defaultdict[int, int](int)
        self._complaints: Counter[str] = Counter()

    def finite_part(self, step: Step) -> Step:
        decisions, endings = step.decisions, step.endings
        if decisions:
            decisions = self._with_a_way_out(decisions, step.spec)
            if decisions := self._without_faults(decisions, step.spec):
                decisions = self._restarted(decisions)
        if endings and (endings := self._without_faults(endings, step.spec)) and self._dropped:
            endings = only(endings, ~np.isin(endings.slots, list(self._dropped)))
        return Step(step.spec, decisions, endings)

    def _without_faults(self, reports: SomeReports, spec: BehaviorSpec) -> SomeReports | None:
        self._excess = max(0, self._excess - TOLERATED_SHARE)
        floats = [x for x in reports.observations if x.dtype != np.uint8]
        if all(np.isfinite(x).all() for x in (*floats, reports.reward, reports.group_reward)):
            if self._streaks:
                for agent in reports.agents.tolist():
                    self._streaks.pop(agent, None)
            return reports

        bad = np.zeros(len(reports.slots), np.bool_)
        for source, values in _sources(reports, spec):
            if len(places := np.argwhere(~np.isfinite(values))):
                bad[places[:, 0]], index = True, places[0, 1:].tolist()
                fault = f"In the behavior `{self._name}`, {source} gave NaN or infinity"
                if index:
                    fault += f" at {index}"
                self._complain(source, f"{fault}. That agent's episode is dropped.")
        self._dropped.update(reports.slots[bad].tolist())
        self._excess += float(bad.mean())
        for agent, is_bad in zip(reports.agents.tolist(), bad.tolist(), strict=True):
            self._streaks[agent] = self._streaks[agent] + 1 if is_bad else 0
        if max(self._excess, *self._streaks.values()) > PATIENCE:
            raise GameError(
                f"{fault}, again and again. Look for a division by zero, or for runaway physics."
            )
        return only(reports, ~bad)

    def _restarted(self, decisions: Decisions) -> Decisions:
        if not self._dropped:
            return decisions
        again = np.isin(decisions.slots, list(self._dropped))
        self._dropped.difference_update(decisions.slots.tolist())
        return replace(decisions, first=decisions.first | again)

    def _with_a_way_out(self, decisions: Decisions, spec: BehaviorSpec) -> Decisions:
        if decisions.allowed.all():
            return decisions
        branches = spec.actions.branches
        shut = ~np.logical_or.reduceat(decisions.allowed, _offsets(branches), axis=1)
        if not shut.any():
            return decisions
        self._complain(
            "mask",
            f"In the behavior `{self._name}`, an agent forbade every choice of its branch "
            f"{np.argwhere(shut)[0, 1]}. All are allowed instead. Leave one of them open.",
        )
        return replace(decisions, allowed=decisions.allowed | shut.repeat(branches, 1))

    def _complain(self, topic: str, message: str) -> None:
        """Warn of a bad report the first time, the tenth, the hundredth, and so on."""
        self._complaints[topic] += 1
        if (count := self._complaints[topic]) == 1:
            logger.warning("%s", message)
        elif math.log10(count).is_integer():
            logger.warning("%s That makes %d times.", message, count)


def completed(step: Step, sound: Step, actions: Actions | None) -> Actions | None:
    """Add actions for the decisions that were taken out: zeros, and the first allowed choice."""
    if not step.decisions or (actions and len(actions.continuous) == len(step.decisions.slots)):
        return actions
    whole, offsets = step.idle_actions(), _offsets(step.spec.actions.branches)
    for index, branch in enumerate(np.hsplit(step.decisions.allowed, offsets)[1:]):
        whole.discrete[:, index] = branch.argmax(1)
    if actions and sound.decisions:
        rows = np.isin(step.decisions.slots, sound.decisions.slots)
        whole.continuous[rows], whole.discrete[rows] = actions
    return whole


def _sources(reports: Reports, spec: BehaviorSpec) -> Iterator[tuple[str, Array]]:
    yield from (("a reward", reports.reward), ("a group reward", reports.group_reward))
    for sensor, seen in zip(spec.sensors, reports.observations, strict=True):
        yield f"the sensor `{sensor.name}`", seen


def _offsets(branches: tuple[int, ...]) -> Ints:
    return np.cumsum([0, *branches])[:-1]


def only(reports: SomeReports, rows: Flags) -> SomeReports | None:
    columns = {field.name: take(getattr(reports, field.name), rows) for field in fields(reports)}
    return replace(reports, **columns) if rows.any() else None
