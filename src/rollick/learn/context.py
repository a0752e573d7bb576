"""What every part of a learner is built with."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from rollick.core.recording import Recording
from rollick.learn.compute.replicas import SINGLE, Replicas
from rollick.learn.data.ram import RamBudget


class LearnerContext(NamedTuple):
    """The run's part in building a learner.

    Attributes:
        rng: The only source of randomness that a learner may use once it is built.
        recordings: Gives the recordings under a `demo_path`.
        lags: Whether some of its steps are played while it updates, with older weights.
        replicas: The learners that it shares its batches with.
        ram: Give it to a `SequenceBuffer`, so that all behaviors' buffers are checked together.
    """

    rng: np.random.Generator
    device: torch.device
    recordings: Callable[[str], Sequence[Recording]]
    lags: bool = False
    replicas: Replicas = SINGLE
    ram: RamBudget | None = None
