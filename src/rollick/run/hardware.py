"""Which devices act and learn, and on how many threads."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from rollick.core.errors import ConfigError
from rollick.nn.policy import Policy, PolicyDesign

logger = logging.getLogger(__name__)

CPU = torch.device("cpu")
_PRODUCTS_PER_THREAD = 7_000_000
"""With fewer in a batch's forward pass, another thread costs more than it gives."""
_PRODUCTS_FOR_A_BUSY_CORE = 500_000_000
"""Threads wait for each other, so a core that the game is using pays only for long operations."""
_PRODUCTS_FOR_A_GPU = 10_000_000
"""About half a millisecond of one core. A pass with fewer is over before a GPU would answer."""
_PRODUCTS_PER_PIXEL = {"resnet": 1000, "coarse": 5, "fully_connected": 0}
_MAX_THREADS = 8
CORES = torch.get_num_threads()
"""As PyTorch counts them: real ones that this process may use, or `OMP_NUM_THREADS`."""


def learning_device(
    name: str | None, design: PolicyDesign, batch_size: int, rank: int = 0
) -> torch.device:
    """Choose the device that learns, and open it. Several learners take GPUs one after another."""
    is_large = batch_size * _products(design) >= _PRODUCTS_FOR_A_GPU
    wanted = name or ("cuda" if is_large and torch.cuda.is_available() else "cpu")
    if device := _opened(wanted, rank):
        return device
    if name:
        learner = f", for learner {rank + 1}" if rank else ""
        raise ConfigError(
            f"PyTorch {torch.__version__} cannot use the device `{name}` here{learner}. "
            "Try --torch-device cpu, or install a build of PyTorch for your GPU."
        )
    logger.warning("The device `%s` has failed a trial, so the CPU is used instead.", wanted)
    return CPU


def acting_device(name: str | None, design: PolicyDesign) -> torch.device:
    """Choose the device that acts: the CPU, unless one decision is costly enough for a GPU."""
    return learning_device(name, design, 1) if _products(design) >= _PRODUCTS_FOR_A_GPU else CPU


def threads_for(design: PolicyDesign, batch_size: int, busy_cores: int = 0) -> int:
    """Give the number of threads for a gradient step, while games keep `busy_cores` busy."""
    products = batch_size * _products(design)
    cores = CORES - busy_cores if products < _PRODUCTS_FOR_A_BUSY_CORE else CORES
    return max(1, min(products // _PRODUCTS_PER_THREAD, cores, _MAX_THREADS))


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


def _products(design: PolicyDesign) -> int:
    """Estimate the number of multiplications in the forward pass of one row."""
    pixels = sum(math.prod(s.shape) for s in design.spec.sensors if s.is_picture)
    per_pixel = _PRODUCTS_PER_PIXEL.get(design.network.vis_encode_type, 100)
    return sum(x.numel() for x in Policy(design).parameters()) + per_pixel * pixels


def _opened(name: str, rank: int) -> torch.device | None:
    try:
        device = torch.device(name)
        if device.type == "cuda":
            device = torch.device("cuda", (device.index or 0) + rank)
            torch.cuda.set_device(device)
            torch.backends.cudnn.deterministic = True  # One seed must give one result.
        # Zeros need no kernel, and so would not show a GPU that this build has none for.
        (torch.ones(1, device=device) + 1).item()
    except (RuntimeError, AssertionError, AttributeError, ImportError):
        logger.debug("The device cannot be opened.", exc_info=True)
        return None
    return device
