"""What runs in a Ray worker: some copies of the game, and an ordinary collector for them."""

import time
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch

from rollick.config.sections.run import RunSettings
from rollick.core.environment import GameClosed
from rollick.core.episodes.table import EpisodeTable
from rollick.core.errors import GameError
from rollick.core.specs import BehaviorSpec
from rollick.core.statistics import Statistic
from rollick.core.steps import Team
from rollick.evaluation.play.launch import open_environment
from rollick.evaluation.play.match import Match
from rollick.learn.data.batches import TrajectoryBatch
from rollick.run.collect.collector import MatchPlan
from rollick.run.collect.local import LocalCollector

ROLLOUT_SECONDS = 0.5
"""However slow its game is, a worker asks for new weights after this long."""


class CollectorCommand(NamedTuple):
    """A call of one of the collector's methods."""

    method: str
    arguments: tuple[Any, ...]


class Rollout(NamedTuple):
    """All that came of a worker's play between two sets of commands."""

    batches: dict[str, TrajectoryBatch]
    new_teams: dict[Team, BehaviorSpec]
    decisions: Counter[str]
    opponent_decisions: Counter[str]
    oldest_open_episodes: dict[str, float]
    ended: dict[str, EpisodeTable]
    playing: dict[str, EpisodeTable]
    statistics: list[Statistic]
    has_ended: bool


class RolloutWorker:
    """The server in a Ray worker. It plays its copies of the game, a rollout for each call."""

    def __init__(self, settings: RunSettings) -> None:
        torch.set_num_threads(1)
        try:
            self._environment = open_environment(settings)
        except GameError as error:
            raise GameError(
                f"{error} Every node needs the game at the same path, unless --upload sends it."
            ) from error
        self._collector = LocalCollector(self._environment, own_seed=[settings.env_settings.seed])

    def roll_out(self, quota: int, before: Counter[str], *commands: CollectorCommand) -> Rollout:
        """Carry out the commands, and then play until about `quota` decisions have been made.

        Its count of decisions goes on from `before`, so that all workers' episodes are in order.
        """
        collector = self._collector
        self._carry_out(commands)
        collector.decisions, collector.opponent_decisions = before.copy(), Counter()
        deadline = time.monotonic() + ROLLOUT_SECONDS
        enough = before.total() + quota
        teams: dict[Team, BehaviorSpec] = {}
        has_ended = False
        try:
            while (
                not teams and collector.decisions.total() < enough and time.monotonic() < deadline
            ):
                teams = collector.step()
        except GameClosed:
            has_ended = True
        batches = {x: collector.take_batch(x) for x in collector.names if collector.steps_ready(x)}
        oldest = {x: collector.oldest_open_episode(x) for x in collector.names}
        return Rollout(
            batches=batches,
            new_teams=teams,
            decisions=collector.decisions - before,
            opponent_decisions=collector.opponent_decisions,
            oldest_open_episodes=oldest,
            ended={name: collector.take_episodes(name) for name in collector.names},
            playing={name: collector.open_episodes(name) for name in collector.names},
            statistics=collector.take_statistics(),
            has_ended=has_ended,
        )

    def play(self, plan: MatchPlan, *commands: CollectorCommand) -> Match:
        self._carry_out(commands)
        return self._collector.play(plan, lambda: False)

    def _carry_out(self, commands: Iterable[CollectorCommand]) -> None:
        for method, arguments in commands:
            getattr(self._collector, method)(*arguments)

    def close(self) -> None:
        self._environment.close()
