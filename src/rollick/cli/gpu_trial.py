"""`doctor`'s trial of a GPU: one gradient, computed there as training would, and on the CPU."""

from functools import partial
from typing import Any

import numpy as np
import torch

from rollick.config.sections.network import NetworkSettings
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.learn.compute.capture import Captured
from rollick.learn.data.tree import as_tensors
from rollick.nn.policy import Policy, PolicyDesign

_TOLERANCE = 0.05
"""Of the gradient's length. A GPU rounds more coarsely in convolutions, and a fault is far off."""
_SENSORS = (SensorSpec("vector", (4,)), SensorSpec("list", (3, 5)), SensorSpec("eye", (3, 20, 20)))
_SEQUENCES, _LENGTH, _MEMORY = 4, 2, 8


def agrees_with_cpu(device: torch.device) -> bool:
    """Say whether a replayed step of a network with every kind of layer is right on the device."""
    memory = {"sequence_length": _LENGTH, "memory_size": _MEMORY}
    network = NetworkSettings.model_validate({"memory": memory})
    policy = Policy(PolicyDesign(BehaviorSpec(_SENSORS, ActionSpec(2, ())), network))
    recorded, replayed = _random_inputs(seed=0), _random_inputs(seed=1)
    expected = _gradient(policy, *as_tensors(replayed, torch.device("cpu")))
    try:
        gradient = Captured(partial(_gradient, policy.to(device)), device)
        gradient(*recorded)
        return bool((gradient(*replayed).cpu() - expected).norm() <= _TOLERANCE * expected.norm())
    except RuntimeError:  # A driver's fault, or a GPU that this build has no kernels for.
        return False


def _random_inputs(seed: int) -> tuple[Any, ...]:
    rng, rows = np.random.default_rng(seed), _SEQUENCES * _LENGTH
    observations = tuple(rng.random((rows, *sensor.shape), np.float32) for sensor in _SENSORS)
    return observations, np.ones((rows, 0), np.bool_), np.zeros((_SEQUENCES, _MEMORY), np.float32)


def _gradient(policy: Policy, *inputs: Any) -> torch.Tensor:
    distribution, _ = policy(*inputs)
    parameters = list(policy.parameters())
    gradients = torch.autograd.grad(distribution.mean.sum(), parameters, materialize_grads=True)
    return torch.cat([gradient.flatten() for gradient in gradients])
