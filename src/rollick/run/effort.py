"""The `effort` at which `auto` just keeps up with a game, on this machine."""

import math
import time

import numpy as np
import psutil

from rollick.config.behavior import BehaviorSettings
from rollick.core.specs import BehaviorSpec
from rollick.learn.data.batches import TrajectoryBatch, no_rows
from rollick.learn.data.tree import extended
from rollick.learn.learner import Learner, LearnerContext
from rollick.learn.registry import learner_class
from rollick.run.hardware import learning_device, using_threads

LEAST, MOST = 0.5, 4


def fitting_effort(
    spec: BehaviorSpec, settings: BehaviorSettings, decisions_per_second: float
) -> float:
    """Give a power of two. With a second core, the learner works while the game plays."""
    spare = (1 if (psutil.cpu_count(logical=False) or 1) > 1 else 0.5) / decisions_per_second
    exponent = math.floor(math.log2(spare / seconds_per_step(spec, settings)))
    return min(max(2.0**exponent, LEAST), MOST)


def seconds_per_step(spec: BehaviorSpec, settings: BehaviorSettings) -> float:
    """Time an update on blank steps. The first one is left out, since it records its tapes."""
    kind = learner_class(spec, settings)
    device = learning_device(
        None, kind.policy_design(spec, settings), settings.hyperparameters.batch_size
    )
    with using_threads(1):
        learner = kind(
            spec, settings, LearnerContext(np.random.default_rng(0), device, lambda _: ())
        )
        for _ in range(2):
            start, batch = time.perf_counter(), _blank_batch(learner)
            learner.add_batch(batch)
            list(learner.update(0))
    return (time.perf_counter() - start) / batch.steps


def _blank_batch(learner: Learner) -> TrajectoryBatch:
    length = learner.pacing.horizon
    slots = np.arange(math.ceil(learner.steps_wanted / length))
    rows = extended(no_rows(learner.policy.design), len(slots) * (length + 1))
    rows.allowed[:], rows.reward[:] = True, 1
    times, first = np.tile(np.arange(length + 1), len(slots)), slots >= 0
    return TrajectoryBatch(rows, times, 0 * slots + length, slots, first, ~first, slots, slots)
