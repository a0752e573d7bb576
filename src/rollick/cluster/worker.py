"""What runs in a Ray worker: some copies of the game, and an ordinary collector for them."""

import logging
import os
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from logging.handlers import QueueHandler
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch

from rollick.config.run import RunSettings
from rollick.core.environment import GameClosed
from rollick.core.errors import GameError
from rollick.core.specs import BehaviorSpec
from rollick.core.statistics import Statistic
from rollick.core.steps import Team
from rollick.learn.data.batches import TrajectoryBatch
from rollick.play.launch import open_environment
from rollick.run.collect.collector import LocalCollector

SHIFT_SECONDS = 0.5
"""However slow its game is, a worker asks for new weights after this long."""


class Order(NamedTuple):
    """A call of one of the collector's methods."""

    method: str
    arguments: tuple[Any, ...]


class Rollout(NamedTuple):
    """All that came of one shift."""

    batches: dict[str, TrajectoryBatch]
    new_teams: dict[Team, BehaviorSpec]
    decisions: Counter[str]
    opponent_decisions: Counter[str]
    statistics: list[Statistic]
    log: list[logging.LogRecord]
    has_ended: bool


class RolloutWorker:
    def __init__(self, settings: RunSettings, home: str) -> None:
        self._settings, self._opened = settings, ExitStack()
        self._log: list[logging.LogRecord] = []
        logger = logging.getLogger("rollick")
        logger.setLevel(logging.DEBUG)
        logger.addHandler(QueueHandler(SimpleNamespace(put_nowait=self._log.append)))
        torch.set_num_threads(1)
        with suppress(OSError):  # A built-in game, or one at an absolute path, needs none.
            os.chdir(home)

    def work(self, quota: int, *orders: Order) -> Rollout:
        """Carry out the orders, and then play for one shift, of `quota` decisions at most."""
        collector, teams, has_ended = self._collector, dict[Team, BehaviorSpec](), False
        for method, arguments in orders:
            getattr(collector, method)(*arguments)
        collector.decisions, collector.opponent_decisions = Counter(), Counter()
        end = time.monotonic() + SHIFT_SECONDS
        try:
            while not teams and collector.decisions.total() < quota and time.monotonic() < end:
                teams = collector.play()
        except GameClosed:
            has_ended = True
        log, self._log[:] = self._log[:], []
        return Rollout(
            {name: collector.seal(name) for name in collector.names if collector.steps_ready(name)},
            teams,
            collector.decisions,
            collector.opponent_decisions,
            collector.take_statistics(),
            log,
            has_ended,
        )

    def close(self) -> None:
        self._opened.close()

    @cached_property
    def _collector(self) -> LocalCollector:
        """Not in the constructor, whose errors Ray reports as a lost worker."""
        logs = Path(self._opened.enter_context(tempfile.TemporaryDirectory()))
        try:
            environment = open_environment(self._settings, log=lambda x: logs / f"Player-{x}.log")
        except GameError as error:
            raise GameError(
                f"{error} Every node needs the game at the same path, unless --upload sends it."
            ) from error
        self._opened.enter_context(closing(environment))
        return LocalCollector(environment, own_seed=[self._settings.env_settings.seed])
