"""The check, as a behavior starts, that its networks and its experience will fit in RAM."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from torch import nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from rollick.core.errors import ConfigError

MAX_OPEN_BYTES = 128 * 10**6
"""A behavior's open trajectories hold this much, or an update's steps if those are more."""
WINDOW_OPEN_BYTES = 32 * 10**6
"""Likewise for `auto`'s learners, which keep rollouts or a replay. Cuts cost them little."""
_OPEN_COPIES = 4
"""Trajectories that close together are in the collector, a batch, its message and the learner."""
_WEIGHT_COPIES = 10
"""A weight has a gradient and two moments, which an update and a checkpoint each copy."""
_NEVER_REFUSED = 32 * 10**6
"""A buffer of fewer bytes is not what fills the RAM, so a smaller one would be no remedy."""
_SUGGESTED_SHARE = 0.7
_WINDOW_COPIES = 5
"""Kept rollouts are joined for an update, and then sorted by agent. Short cuts repeat many rows."""
_CGROUPS = (
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)
"""For cgroups 2 and 1: the folder, the files of the limit and the use, and the cache's counter."""


def free_ram(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """Give the bytes that can yet be used. In a container, psutil counts the whole machine's."""
    free: int = psutil.virtual_memory().available
    for folder, limit_file, use_file, cache in _CGROUPS:
        files = (cgroup / folder / name for name in (limit_file, use_file, "memory.stat"))
        with suppress(OSError, ValueError):  # There is no container, or its limit is "max".
            limit, used, counts = (file.read_text("ascii").split() for file in files)
            free = min(free, int(limit[0]) - int(used[0]) + int(counts[counts.index(cache) + 1]))
    return free


class RamBudget:
    """The RAM that was free at the start, less the most that each behavior will come to use.

    A buffer takes its RAM only as it fills, so the system's own figure would not count it.
    """

    def __init__(self, replicas: int = 1) -> None:
        """Measure the free RAM. Each of the `replicas` needs its own copy of everything."""
        self._free, self._replicas = free_ram(), replicas
        self._reserved = self._reserved_by_others = 0
        self._behaviors_left, self._has_buffer_size = 1, True

    def reserve(self, size: int) -> None:
        self._reserved += self._replicas * size

    def reserve_buffer(self, steps: int, step_bytes: int, on_policy: bool) -> None:
        """Reserve for a buffer, and for the steps on their way to it.

        Raises:
            ConfigError: They do not fit. It names a `buffer_size` that does, if one can be set.
        """
        self._reserve_steps(steps, step_bytes, lambda size: _peak(size, on_policy))

    def reserve_window(self, steps: int, most_steps: int, step_bytes: int) -> None:
        """Reserve for rollouts of `steps` in all, or with very many agents of `most_steps`."""
        on_their_way = 2 * _OPEN_COPIES * max(steps * step_bytes // 4, WINDOW_OPEN_BYTES)
        peak = _WINDOW_COPIES * most_steps * step_bytes + on_their_way
        self._reserve_steps(steps, step_bytes, lambda size: peak)

    def _reserve_steps(self, steps: int, step_bytes: int, peak: Callable[[int], int]) -> None:
        left, size = (self._free - self._reserved) // self._replicas, steps * step_bytes
        needed = peak(size)
        if needed > left and size > _NEVER_REFUSED:
            remedy = "Close other programs, or give the agent fewer values or smaller pictures."
            if self._has_buffer_size:
                share = _SUGGESTED_SHARE * left / self._behaviors_left
                while size > _NEVER_REFUSED and peak(size) > share:
                    size = size * 19 // 20
                fitting = max(1, size // step_bytes)
                fitting -= fitting % 10 ** max(0, int(math.log10(fitting)) - 1)
                remedy = f"Set `buffer_size: {fitting}` or less."
            raise ConfigError(
                f"Its buffer and its open trajectories need {_gigabytes(self._replicas * needed)}, "
                f"at {step_bytes:,} bytes a step, and {self._describe_free()}. {remedy}"
            )
        self.reserve(needed)

    @contextmanager
    def for_behavior(self, behaviors_left: int, has_buffer_size: bool) -> Iterator[None]:
        """Reserve for every network that is built within, before its weights are written.

        Args:
            behaviors_left: How many are yet to be built, this one included. A suggested
                `buffer_size` leaves room for all of them.
            has_buffer_size: Whether its trainer has that setting.
        """
        self._has_buffer_size = has_buffer_size
        self._behaviors_left, self._reserved_by_others = behaviors_left, self._reserved
        weights = 0

        def count(module: nn.Module, name: str, parameter: nn.Parameter) -> None:
            nonlocal weights
            weights += parameter.nbytes
            self.reserve(_WEIGHT_COPIES * parameter.nbytes)
            if self._reserved > self._free and weights > _NEVER_REFUSED:
                raise self._network_refusal()

        try:
            with register_module_parameter_registration_hook(count):
                yield
        except RuntimeError as error:
            if "DefaultCPUAllocator" in str(error):  # PyTorch has no class for this error.
                raise self._network_refusal() from error
            raise

    def _network_refusal(self) -> ConfigError:
        return ConfigError(
            f"Its networks are too large to train: {self._describe_free()}. Lower `hidden_units`, "
            "`num_layers` or `memory_size`. Few games need more than 512 units in 3 layers."
        )

    def _describe_free(self) -> str:
        text = f"{_gigabytes(self._free)} of RAM are free"
        if self._reserved_by_others:
            text += f", of which other behaviors need {_gigabytes(self._reserved_by_others)}"
        return text


def _peak(buffer_bytes: int, on_policy: bool) -> int:
    if not on_policy:
        return buffer_bytes + _OPEN_COPIES * MAX_OPEN_BYTES
    # The game nearly fills a second buffer during an update.
    return 2 * buffer_bytes + _OPEN_COPIES * max(buffer_bytes, MAX_OPEN_BYTES)


def _gigabytes(size: int) -> str:
    return f"{size / 1e9:,.1f} GB"
