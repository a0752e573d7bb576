"""All that a run asks of its learners, as tasks for a workshop."""

import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from rollick.config.run import RunSettings
from rollick.core.specs import BehaviorSpec
from rollick.core.statistics import Statistic
from rollick.learn.algorithms.registry import build_learner, build_policy
from rollick.learn.compute.replicas import SINGLE, Replicas
from rollick.learn.data.batches import TrajectoryBatch
from rollick.learn.learner import Learner
from rollick.nn.export import check_export
from rollick.nn.policy import PolicyDesign, Weights
from rollick.run.archive import Networks, Snapshot
from rollick.run.hardware import using_threads
from rollick.run.supplies import building
from rollick.run.workshop import Draft, Work
from rollick.store.plain import capture, restore
from rollick.store.shelf import Shelf
from rollick.store.starting import Origins


@dataclass
class Bench:
    """What stays in a workshop between its tasks."""

    replicas: Replicas = SINGLE
    learners: dict[str, Learner] = field(default_factory=dict)
    inboxes: dict[str, deque[TrajectoryBatch]] = field(default_factory=dict)
    """The batches that each learner has yet to take."""


class News(NamedTuple):
    """How a learner stands after a task. The counts are its own and its optimiser's."""

    weights: Weights
    statistics: list[Statistic]
    steps_wanted: int
    steps_unused: float
    gradient_steps: int
    batch_size: int
    seconds: float


class Enrolment(NamedTuple):
    """With the step and the plain values that the run is to go on from."""

    design: PolicyDesign
    horizon: int
    lag: float
    step: int
    values: dict[str, Any]
    news: News


def enrol(
    bench: Bench,
    name: str,
    spec: BehaviorSpec,
    settings: RunSettings,
    origins: Origins,
    origin: Path | None,
    shelf: Shelf,
) -> Work[Enrolment]:
    yield 0
    behavior = settings.behaviors[name]
    with building(name, spec, settings, bench.replicas) as context:
        policy = build_policy(spec, behavior)
        learner = bench.learners[name] = build_learner(policy, behavior, context)
        bench.inboxes[name] = deque()
        for optimizer in learner.optimizers:
            optimizer.replicas = bench.replicas
        step, values = Networks(policy, learner.optimizers).restore(name, origins, origin)
        check_export(policy)
        if settings.checkpoint_settings.resume and learner.replay is not None:
            shelf.load_replay(learner.replay)
    return Enrolment(
        policy.design, learner.horizon, learner.lag, step, values, _news(learner, [], 0)
    )


def deliver(bench: Bench, name: str, batch: TrajectoryBatch) -> Work[None]:
    """One at a time, since a whole buffer would hold the game up on its way, and be held twice."""
    bench.inboxes[name].append(batch)
    yield from ()


def learn(bench: Bench, name: str, threads: int, update_at: int | None, stages: int) -> Work[News]:
    """Take what was delivered. If a step is given for the schedules, make any update that is due.

    The weights are drafted between each of its stages and the next.
    """
    learner, inbox, start = bench.learners[name], bench.inboxes[name], time.perf_counter()
    statistics, stage = [], 1
    with using_threads(threads):
        while inbox:
            statistics += learner.take(inbox.popleft())
        if update_at is not None and not learner.steps_wanted:
            for done in bench.replicas.in_turn(learner.update(update_at)):
                while stage < stages and stage / stages <= done:
                    seconds = time.perf_counter() - start
                    yield Draft(stage / stages, seconds, learner.policy.weights())
                    stage += 1
                yield done
    return _news(learner, statistics, time.perf_counter() - start)


def snapshot(
    bench: Bench, name: str, shelf: Shelf, with_moment: bool
) -> Work[tuple[Snapshot, Any]]:
    """With what `resume` takes. A replay is too large to hand over, and is saved here."""
    yield 0
    learner = bench.learners[name]
    if learner.replay is not None and not bench.replicas.rank:
        shelf.save_replay(learner.replay)
    moment = with_moment and (capture(learner), capture(bench.inboxes[name]))
    return Networks(learner.policy, learner.optimizers).snapshot(), moment


def resume(bench: Bench, name: str, moment: Any) -> Work[None]:
    yield 0
    learner, inbox = moment
    restore(learner, bench.learners[name])
    bench.inboxes[name] = restore(inbox)


def _news(learner: Learner, statistics: list[Statistic], seconds: float) -> News:
    for optimizer in learner.optimizers:
        statistics += optimizer.take_statistics()
    counts = (learner.optimizers[0].steps, learner.optimizers[0].batch_size, seconds)
    return News(
        learner.policy.weights(), statistics, learner.steps_wanted, learner.steps_unused, *counts
    )
