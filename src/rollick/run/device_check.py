"""A trial of a GPU, before anything is learnt on it: one gradient, computed in three ways."""

import copy
import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rollick.learn.compute.capture import Captured
from rollick.learn.data.tree import as_tensors
from rollick.nn.policy import Policy, PolicyDesign

logger = logging.getLogger(__name__)

TOLERANCE = 0.05
"""Of the gradient's length. A GPU rounds more coarsely in convolutions, and a fault is far off."""
_SEQUENCES = 4


def passes_trial(device: torch.device, design: PolicyDesign) -> bool:
    """Say whether the device agrees with the CPU. If only its graphs do not, it goes without."""
    with torch.random.fork_rng([]), torch.enable_grad():
        policy, rng = Policy(design), np.random.default_rng(0)
        first, second = _inputs(design, rng), _inputs(design, rng)
        expected = _gradient(policy, *as_tensors(second, torch.device("cpu")))

        def on_device() -> Callable[..., Tensor]:
            return partial(_gradient, copy.deepcopy(policy).to(device))

        def replayed() -> Tensor:
            captured = Captured(on_device(), device)
            captured(*first)
            return captured(*second)

        if not _agrees(lambda: on_device()(*as_tensors(second, device)), expected):
            return False
        if device not in Captured.eager_devices and not _agrees(replayed, expected):
            logger.warning("Recorded steps go wrong on %s, so it learns more slowly.", device)
            Captured.eager_devices.add(device)
    return True


def _inputs(design: PolicyDesign, rng: np.random.Generator) -> tuple[Any, ...]:
    rows = _SEQUENCES * design.network.sequence_length
    seen = [
        rng.uniform(0, 255 if sensor.bytes else 1, (rows, *sensor.shape)).astype(sensor.dtype)
        for sensor in design.spec.sensors
    ]
    allowed = np.ones((rows, design.spec.actions.choices), np.bool_)
    return tuple(seen), allowed, np.zeros((_SEQUENCES, design.network.memory_size), np.float32)


def _gradient(policy: Policy, *inputs: Any) -> Tensor:
    distribution, _ = policy(*inputs)
    total = sum((branch[:, 0].sum() for branch in distribution.branches), distribution.mean.sum())
    found = torch.autograd.grad(total, list(policy.parameters()), materialize_grads=True)
    return torch.cat([gradient.flatten() for gradient in found])


def _agrees(compute: Callable[[], Tensor], expected: Tensor) -> bool:
    try:
        return bool((compute().cpu() - expected).norm() <= TOLERANCE * expected.norm())
    except RuntimeError:  # A driver's fault, or a GPU that this build has no kernels for.
        logger.debug("The trial failed.", exc_info=True)
        return False
