"""Which device learns, and on how many threads."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from rollick.core.errors import ConfigError
from rollick.nn.policy import Policy, PolicyDesign

_PRODUCTS_PER_THREAD = 20_000_000
"""With fewer in a batch's forward pass, another thread costs more than it gives."""
_PRODUCTS_FOR_A_BUSY_CORE = 500_000_000
"""Threads wait for each other, so a core that the game is using pays only for long operations."""
_PRODUCTS_PER_PIXEL = 100
_MAX_THREADS = 8
_CORES = torch.get_num_threads()
"""As PyTorch counts them: real ones that this process may use, or `OMP_NUM_THREADS`."""


def choose_device(name: str | None) -> torch.device:
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ConfigError(
            f"PyTorch {torch.__version__} cannot use the device `{name}` here. "
            "Try --torch-device cpu, or install a build of PyTorch for your GPU."
        ) from error
    return device


def threads_for(design: PolicyDesign, batch_size: int, busy_cores: int = 0) -> int:
    pixels = sum(math.prod(s.shape) for s in design.spec.sensors if s.is_picture)
    products = sum(x.numel() for x in Policy(design).parameters()) + _PRODUCTS_PER_PIXEL * pixels
    cores = _CORES - busy_cores * (batch_size * products < _PRODUCTS_FOR_A_BUSY_CORE)
    return max(1, min(batch_size * products // _PRODUCTS_PER_THREAD, cores, _MAX_THREADS))


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    if count == before:  # Setting it throws away compiled convolutions.
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
