"""The `effort` at which `auto` just keeps up with a game, on this machine."""

import math
import time

import numpy as np
import psutil

from rollick.config.sections.behavior import BehaviorSettings
from rollick.core.specs import BehaviorSpec
from rollick.learn.data.batches import TrajectoryBatch, no_rows
from rollick.learn.data.tree import extended
from rollick.learn.learner import Learner, LearnerContext
from rollick.learn.recipe import OffPolicyRecipe
from rollick.learn.registry import build_learner, choose_recipe
from rollick.run.hardware import learning_device, using_threads

MOST = 4


def fitting_effort(
    spec: BehaviorSpec, settings: BehaviorSettings, decisions_per_second: float
) -> float:
    """Give the highest of the efforts 1, 2 and 4 at which the learner keeps up with the game.

    Less than 1 would learn less from each step, and more pays only off-policy.
    """
    if not isinstance(choose_recipe(spec, settings), OffPolicyRecipe):
        return 1
    # With a second core, the learner works while the game plays.
    spare = (1 if (psutil.cpu_count(logical=False) or 1) > 1 else 0.5) / decisions_per_second
    exponent = math.floor(math.log2(spare / seconds_per_step(spec, settings)))
    return min(max(2.0**exponent, 1), MOST)


def seconds_per_step(spec: BehaviorSpec, settings: BehaviorSettings) -> float:
    """Time an update on blank steps. The first one is left out, since it records its tapes."""
    recipe = choose_recipe(spec, settings)
    device = learning_device(None, recipe.design(spec), recipe.batch_size)
    context = LearnerContext(np.random.default_rng(0), device, lambda _: ())
    with using_threads(1):
        learner = build_learner(spec, recipe, settings, context)
        for _ in range(2):
            start = time.perf_counter()
            batch = blank_batch(learner, recipe.horizon)
            learner.add_batch(batch)
            list(learner.update(0))
    return (time.perf_counter() - start) / batch.steps


def blank_batch(learner: Learner, length: int) -> TrajectoryBatch:
    """Give enough trajectories of this length for an update."""
    slots = np.arange(math.ceil(learner.steps_wanted / length))
    rows = extended(no_rows(learner.policy.design), len(slots) * (length + 1))
    rows.allowed[:], rows.reward[:] = True, 1
    return TrajectoryBatch(
        rows,
        times=np.tile(np.arange(length + 1), len(slots)),
        lengths=np.full(len(slots), length),
        slots=slots,
        first=np.full(len(slots), True),
        ended=np.full(len(slots), False),
        groups=slots,
        began=slots,
    )
