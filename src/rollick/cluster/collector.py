"""A collector whose games are played by Ray's workers."""

import itertools
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from rollick.cluster.connection import LOCAL, Cluster
from rollick.cluster.worker import Order, Rollout, RolloutWorker
from rollick.config.run import RunSettings
from rollick.core.environment import GameClosed
from rollick.core.errors import ClusterError, RollickError
from rollick.core.parameters import Sampler
from rollick.core.specs import BehaviorSpec
from rollick.core.statistics import Aggregation, Statistic
from rollick.core.steps import Team
from rollick.learn.data.batches import TrajectoryBatch, merged
from rollick.nn.policy import Weights
from rollick.run.collect.collector import Role
from rollick.run.timers import GAME, Timers
from rollick.run.workshop import MOMENT_SECONDS

logger = logging.getLogger(__name__)

STALENESS, WORKERS = "Cluster/Staleness", "Cluster/Workers"
MAX_QUOTA = 1024
_SHARE_IN_FLIGHT = 8
"""All workers' quotas together are this many times smaller than a buffer."""
_ATTEMPTS, _CLOSING_SECONDS = 3, 10


@dataclass
class _Worker:
    """One Ray actor.

    Attributes:
        orders: Those that it has not yet been sent.
        shift: The rollout that it is working on.
        left_at: The collector's decisions when that began.
        attempt: Counts the actors that were hired for its post since one last answered. It is 0
            once this one has.
    """

    actor: Any
    orders: dict[Hashable, Any]
    attempt: int
    shift: Any = None
    left_at: int = 0
    heard_at: float = field(default_factory=time.monotonic)


class RayCollector:
    """Workers play in shifts, and get the newest orders at the start of each.

    None starts a shift while another's weights are a whole buffer of decisions old.
    """

    resumable: str | None = None

    def __init__(self, settings: RunSettings, cluster: Cluster) -> None:
        self._settings, self._cluster, self._games = settings, cluster, cluster.localized(settings)
        self.timers, envs = Timers(), settings.env_settings.num_envs
        self.games_here = envs if cluster.address == LOCAL else 1
        self.decisions, self.opponent_decisions = Counter[str](), Counter[str]()
        self._standing_orders: dict[Hashable, Any] = {}
        self._batches: dict[str, list[TrajectoryBatch]] = defaultdict(list)
        self._statistics: list[Statistic] = []
        self._buffer_size = 2**62
        self._seeds = itertools.count(settings.env_settings.seed, cluster.envs_per_worker)
        self._posts = -(-envs // cluster.envs_per_worker)
        self._workers = {post: self._hire(post, 1) for post in range(self._posts)}

    def play(self) -> dict[Team, BehaviorSpec]:
        if not self._workers:
            raise GameClosed
        self._send_out()
        # Whoever has waited longest goes first.
        by_age = sorted(self._workers.items(), key=lambda pair: pair[1].heard_at)
        posts = {worker.shift: post for post, worker in by_age if worker.shift}
        with self.timers[GAME] if self.decisions else nullcontext():
            done, _ = ray.wait(list(posts), timeout=MOMENT_SECONDS)
        if not done:
            self._check_health()
            return {}
        post = posts[done[0]]
        try:
            return self._accept(post, ray.get(done[0]))
        except RayTaskError as error:
            if isinstance(error.cause, RollickError):
                raise type(error.cause)(f"Worker {post}: {error.cause}") from error
            raise
        except RayError as error:
            self._replace(post, str(error))
            return {}

    def reset(self) -> None:
        self._order("reset")

    def set_parameters(self, parameters: Mapping[str, Sampler]) -> None:
        self._order("set_parameters", parameters)

    def enlist(self, name: str, role: Role, weights: Weights) -> None:
        size = self._settings.behaviors[name].hyperparameters.buffer_size
        self._buffer_size = min(self._buffer_size, size)
        self._order("enlist", name, role, weights, about=name)

    def set_weights(self, name: str, weights: Weights) -> None:
        self._order("set_weights", name, weights, about=name)

    def set_opponent(self, team: Team, weights: Weights | None) -> None:
        self._order("set_opponent", team, weights, about=team)

    def steps_ready(self, name: str) -> int:
        return sum(batch.steps for batch in self._batches[name])

    def seal(self, name: str) -> TrajectoryBatch:
        return merged(self._batches.pop(name))

    def take_statistics(self) -> list[Statistic]:
        statistics, self._statistics = self._statistics, []
        return statistics

    def close(self) -> None:
        closings = [x.actor.close.remote() for x in self._workers.values() if not x.attempt]
        ray.wait(closings, num_returns=len(closings), timeout=_CLOSING_SECONDS)

    def _order(self, method: str, *arguments: Any, about: Hashable = None) -> None:
        """It takes the place of an earlier one about the same thing, and goes last."""
        order = ray.put(Order(method, arguments))
        for orders in (self._standing_orders, *(x.orders for x in self._workers.values())):
            orders.pop((method, about), None)
            orders[method, about] = order

    def _hire(self, post: int, attempt: int) -> _Worker:
        settings, size = self._games.model_copy(deep=True), self._cluster.envs_per_worker
        env = settings.env_settings
        env.num_envs = min(size, env.num_envs - post * size)
        env.base_port, env.seed = 0, next(self._seeds) % 2**31
        outpost: Any = ray.remote(RolloutWorker).options(**self._cluster.placement)
        orders = dict(sorted(self._standing_orders.items(), key=lambda x: x[0] == ("reset", None)))
        return _Worker(outpost.remote(settings, self._cluster.home), orders, attempt)

    def _send_out(self) -> None:
        now, workers = self.decisions.total(), self._workers.values()
        if any(x.shift and not x.attempt and now - x.left_at > self._buffer_size for x in workers):
            return
        quota = min(MAX_QUOTA, 1 + self._buffer_size // (_SHARE_IN_FLIGHT * self._posts))
        for worker in workers:
            if not worker.shift:
                worker.shift = worker.actor.work.remote(quota, *worker.orders.values())
                worker.orders, worker.left_at, worker.heard_at = {}, now, time.monotonic()

    def _accept(self, post: int, rollout: Rollout) -> dict[Team, BehaviorSpec]:
        worker = self._workers[post]
        worker.shift, worker.attempt = None, 0
        for record in rollout.log:
            logger.log(record.levelno, "Worker %d: %s", post, record.getMessage())
        for name, batch in rollout.batches.items():
            self._batches[name].append(replace(batch, slots=batch.slots * self._posts + post))
        if rollout.decisions:
            playing = sum(not x.attempt for x in self._workers.values())
            missed = self.decisions.total() - worker.left_at
            self._statistics += [Statistic(STALENESS, missed), Statistic(WORKERS, playing)]
        self.decisions += rollout.decisions
        self.opponent_decisions += rollout.opponent_decisions
        is_first = post == min(self._workers)
        self._statistics += [
            x for x in rollout.statistics if is_first or x.aggregation != Aggregation.MOST_RECENT
        ]
        if rollout.has_ended:
            ray.wait([self._workers.pop(post).actor.close.remote()], timeout=_CLOSING_SECONDS)
        return rollout.new_teams

    def _check_health(self) -> None:
        """A worker minds its own players. This is for one that hangs itself, or is never placed."""
        patience = 2 * self._settings.env_settings.timeout_wait
        for post, worker in list(self._workers.items()):
            if worker.shift and time.monotonic() - worker.heard_at > patience:
                if not worker.attempt:
                    self._replace(post, f"It did not answer for {patience} s.")
                elif not self.decisions:
                    raise ClusterError(
                        f"No worker has started within {patience} s. Check that `ray status` "
                        "shows free CPUs, lower --worker-cpus, or raise --timeout-wait."
                    )

    def _replace(self, post: int, cause: str) -> None:
        lost = self._workers[post]
        ray.kill(lost.actor)
        if lost.attempt == _ATTEMPTS:
            raise ClusterError(
                f"Worker {post} cannot start. Every node needs the same Python, Ray and Rollick. "
                f"Ray says: {cause}"
            )
        logger.warning("Worker %d was lost, and is replaced. %s", post, cause.splitlines()[0])
        self._workers[post] = self._hire(post, lost.attempt + 1)
