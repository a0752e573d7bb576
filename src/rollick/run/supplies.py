"""What a behavior's learner is built with: its random numbers, and its recordings."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch

from rollick.config.run import RunSettings
from rollick.core.errors import RollickError
from rollick.core.specs import BehaviorSpec
from rollick.learn.algorithms.registry import build_policy
from rollick.learn.compute.replicas import SINGLE, Replicas
from rollick.learn.learner import LearnerContext
from rollick.run.hardware import learning_device
from rollick.run.recordings import fitting_recordings


def seed_of(name: str, settings: RunSettings) -> list[int]:
    """A behavior's own, so that it does not depend on when the others appear."""
    return [settings.env_settings.seed, zlib.crc32(name.encode())]


@contextmanager
def building(
    name: str, spec: BehaviorSpec, settings: RunSettings, replicas: Replicas = SINGLE
) -> Iterator[LearnerContext]:
    """Networks that are made inside get seeded weights, and errors get the behavior's name."""
    rng, order = np.random.default_rng(seed_of(name, settings)), settings.env_settings.picture_order
    behavior, learning = settings.behaviors[name], settings.torch_settings
    try:
        size = (build_policy(spec, behavior).design, behavior.hyperparameters.batch_size)
        device = learning_device(learning.device, *size, replicas.rank)
        torch.manual_seed(rng.integers(2**63))
        recordings = cache(lambda path: fitting_recordings(path, spec, order))
        yield LearnerContext(rng, device, recordings, not learning.no_overlap, replicas)
    except RollickError as error:
        raise type(error)(f"Cannot start the behavior `{name}`. {error}") from error
