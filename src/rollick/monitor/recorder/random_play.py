"""A little random play of a game, and the evidence that it gives."""

import math
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rollick.core.environment import Environment, GameClosed
from rollick.core.errors import GameError
from rollick.core.specs import BehaviorSpec, SensorSpec
from rollick.core.steps import Array, Decisions, Endings, Step
from rollick.evaluation.play.match import MatchRunner
from rollick.monitor.diagnosis.catalog import findings
from rollick.monitor.diagnosis.evidence import Episodes, Evidence, Setup
from rollick.monitor.diagnosis.findings import Finding
from rollick.monitor.diagnosis.rules.rewards import ENDLESS_STEPS, no_reward
from rollick.monitor.recorder.tallies import EpisodeSample, SensorTally

LEAST_SECONDS, LEAST_STEPS, LEAST_EPISODES = 2, 100, 30
_SAMPLED_ROWS = 128


class SensorSizes(NamedTuple):
    """A sensor, and what the magnitude of each of its values mostly stays under."""

    sensor: SensorSpec
    sizes: Array


@dataclass
class _OpenEpisode:
    began: int
    length: int = 0
    total: float = 0
    highest: float = -math.inf
    idle: int = 0

    def earn(self, reward: float) -> None:
        self.total, self.highest = self.total + reward, max(self.highest, reward)
        self.idle = 0 if reward > 0 else self.idle + 1

    def row(self, step: int, last_reward: float, is_cut: bool) -> tuple[float, ...]:
        """Give it as a row of `Episodes`."""
        rewards = (last_reward, self.highest if self.length > 1 else 0, self.idle)
        return self.began, step, 0, self.total + last_reward, self.length, *rewards, is_cut


class RandomPlayStats:
    """What random play has shown of one behavior: its sensors, rewards, episodes and teams.

    Attributes:
        game_teams: How many teams the game has, over all its behaviors.
    """

    def __init__(self, name: str, spec: BehaviorSpec) -> None:
        self.name, self.spec = name, spec
        self.teams: set[int] = set()
        self.game_teams, self.in_groups = 1, False
        self.decisions, self.decisions_per_second = 0, 0.0
        self._sensors = {i: SensorTally(x) for i, x in enumerate(spec.sensors) if not x.is_empty}
        self._sample: list[tuple[Array, ...]] = []
        """The observations of a few agents, drawn evenly from all their reports so far."""
        self._reports, self._rng = 0, np.random.default_rng(0)
        self._open: dict[int, _OpenEpisode] = {}
        self._episodes, self._reward_range = EpisodeSample(Episodes(), 0), (math.inf, -math.inf)
        self._decisions_by_agent: Counter[int] = Counter()

    @property
    def agents(self) -> int:
        return len(self._decisions_by_agent)

    @property
    def episodes(self) -> int:
        return self._episodes.count

    @property
    def rivals(self) -> bool:
        return self.game_teams > 1

    @property
    def sensors(self) -> list[SensorSizes]:
        pairs = zip(self._sensors.values(), self.evidence().sensors, strict=True)
        return [SensorSizes(tally.sensor, summary.size) for tally, summary in pairs]

    @property
    def is_settled(self) -> bool:
        """Whether enough has been seen that more play would hardly change the findings."""
        longest = max(self._decisions_by_agent.values(), default=0)
        has_ends = self.episodes >= LEAST_EPISODES or longest > 2 * ENDLESS_STEPS
        return has_ends and self.decisions >= LEAST_STEPS and not no_reward(self.evidence())

    def add(self, team: int, step: Step) -> None:
        self.teams.add(team)
        if step.decisions:
            self._add_reports(step.decisions)
            self._go_on(step.decisions)
        if step.endings:
            self._add_reports(step.endings)
            self._end(step.endings)

    def evidence(self) -> Evidence:
        latest = list(map(np.array, zip(*self._sample, strict=True)))
        with np.errstate(invalid="ignore"):  # A sensor may give NaN, which a rule reports.
            sensors = [tally.summary(latest[i], False) for i, tally in self._sensors.items()]
        return Evidence(
            self.name,
            Setup(teams=self.game_teams),
            "stopped",
            self.decisions,
            agents=self.agents,
            episodes=self._episodes.episodes(),
            episode_count=self.episodes,
            reward_range=self._reward_range if self._reward_range[0] < math.inf else None,
            sensors=sensors,
        )

    def findings(self) -> list[Finding]:
        return findings(self.evidence())

    def _add_reports(self, reports: Decisions | Endings) -> None:
        self.in_groups |= bool(reports.group.any())
        for index, tally in self._sensors.items():
            with np.errstate(invalid="ignore"):
                tally.add(reports.observations[index])
        self._reports += 1
        if (place := int(self._rng.integers(self._reports))) < _SAMPLED_ROWS:
            row = self._rng.integers(len(reports.slots))
            seen = tuple(x[row].copy() for x in reports.observations)
            is_full = len(self._sample) == _SAMPLED_ROWS
            self._sample[place : place + is_full] = [seen]

    def _go_on(self, decisions: Decisions) -> None:
        rewards = self._rewards(decisions, ~decisions.first)
        columns = (decisions.slots.tolist(), decisions.first.tolist(), rewards)
        for slot, is_first, reward in zip(*columns, strict=True):
            if is_first:
                self._open[slot] = _OpenEpisode(self.decisions)
            else:
                self._open[slot].earn(reward)
            self._open[slot].length += 1
        self.decisions += len(rewards)
        self._decisions_by_agent.update(decisions.agents.tolist())

    def _end(self, endings: Endings) -> None:
        rewards = self._rewards(endings, np.ones_like(endings.interrupted))
        ends = zip(endings.slots.tolist(), rewards, endings.interrupted.tolist(), strict=True)
        rows = [self._open.pop(slot).row(self.decisions, last, cut) for slot, last, cut in ends]
        self._episodes.add(Episodes(*np.array(rows).T))

    def _rewards(self, reports: Decisions | Endings, is_earned: Array) -> list[float]:
        """Give both kinds together. What comes with an episode's first report was not earned."""
        rewards, (low, high) = reports.reward + reports.group_reward, self._reward_range
        if len(earned := rewards[is_earned]):
            self._reward_range = (float(earned.min(initial=low)), float(earned.max(initial=high)))
        return list(rewards.tolist())


def play_at_random(
    environment: Environment, seconds: float, seed: int
) -> dict[str, RandomPlayStats]:
    """Play at random for `seconds`, or until every behavior has shown its rewards and endings."""
    found: dict[str, RandomPlayStats] = {}
    start, elapsed, check_at = 0.0, 0.0, float(LEAST_SECONDS)
    with suppress(GameClosed):
        for steps in MatchRunner(environment, seed).steps():
            for (name, team), step in steps.items():
                start = start or time.monotonic()
                found[name] = found.get(name) or RandomPlayStats(name, step.spec)
                found[name].add(team, step)
            if (elapsed := start and time.monotonic() - start) > seconds:
                break
            if elapsed > check_at:
                if all(stats.is_settled for stats in found.values()):
                    break
                check_at = elapsed + LEAST_SECONDS / 4
    if not found:
        raise GameError("The game was stopped before any agent asked for a decision.")
    teams = {team for stats in found.values() for team in stats.teams}
    for stats in found.values():
        stats.game_teams = len(teams)
        stats.decisions_per_second = stats.decisions / max(elapsed, 1e-3)
    return found
