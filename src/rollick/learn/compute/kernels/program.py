"""A list of kernels with their arguments, which runs in one call and on any number of threads.

The threads share a board. The caller posts a kernel's parts on it, and then claims parts as the
helpers do. So it never waits for a helper that is asleep, and no result depends on who ran what.
"""

import ctypes
import itertools
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from llvmlite import ir

from rollick.learn.compute.kernels.native import INTEGER, POINTER, Code, Value

_WORK_PER_PART = 8000
"""In cycles, about. A smaller part is done sooner than another core would hear of it."""
_PATIENCE = 100_000
"""A helper that has looked at an empty board so often, for a few milliseconds, goes to sleep."""
_PART_BYTES = 32
"""A part is four integers: a kernel's address, that of its arguments, `start` and `stop`."""
_PARTS, _UNCLAIMED, _UNFINISHED = range(3)
"""The places on the board."""


class Launch(NamedTuple):
    """One run of a kernel.

    Attributes:
        extent: The length of its outermost loop.
        work: About how many cycles it takes, or 0 if that loop's rounds depend on each other.
        memory: What its arguments point to, which must live as long as it does.
    """

    kernel: int
    arguments: Sequence[int]
    extent: int
    work: int
    memory: object


class Program:
    """Runs launches in their order, without Python's lock."""

    def __init__(self, launches: Sequence[Launch]) -> None:
        self._launches, threads = launches, torch.get_num_threads()
        self._arguments = [np.array(launch.arguments, np.int64) for launch in launches]
        self._parts = [
            _parts(launch, arguments.ctypes.data, threads)
            for launch, arguments in zip(launches, self._arguments, strict=True)
        ]
        self._stages = np.array([(x.ctypes.data, len(x)) for x in self._parts], np.int64)
        self._address = self._stages.ctypes.data
        self._helpers = [_helper(x) for x in range(max(map(len, self._parts), default=1) - 1)]

    def __call__(self) -> None:
        if not self._helpers:
            _runner()(self._address, 0, len(self._stages))
            return
        with _board_in_use:
            for wanted in self._helpers:
                wanted.set()
            _runner()(self._address, 0, len(self._stages))


_board, _board_in_use = np.zeros(3, np.int64), threading.Lock()


def _parts(launch: Launch, arguments: int, threads: int) -> np.ndarray:
    count = max(1, min(threads, launch.extent, launch.work // _WORK_PER_PART))
    bounds = itertools.pairwise(launch.extent * index // count for index in range(count + 1))
    return np.array([(launch.kernel, arguments, *bound) for bound in bounds], np.int64)


@cache
def _helper(number: int) -> threading.Event:
    """Start a helper's thread, and give the event that wakes it."""
    wanted, help_out = threading.Event(), _helping()

    def serve() -> None:
        while wanted.wait():
            wanted.clear()
            help_out(0, 0, _PATIENCE)

    threading.Thread(target=serve, name=f"kernels-{number}", daemon=True).start()
    return wanted


@cache
def _runner() -> Callable[[int, int, int], None]:
    """Compile the loop over stages. Each is the address of some parts, and their number."""
    code = Code()
    with code.loop(code.start, code.stop) as index:
        stage = code.at(code.arguments, index, 2 * 8)
        parts, count = (code.entry(stage, INTEGER(field)) for field in range(2))
        with code.if_else(code.icmp_signed("==", count, INTEGER(1))) as (alone, shared):
            with alone:
                _run_part(code, parts, INTEGER(0))
            with shared:
                for place, value in ((_PARTS, parts), (_UNFINISHED, count), (_UNCLAIMED, count)):
                    code.atomic_rmw("xchg", _place(code, place), value, "seq_cst")
                with code.repeat(lambda: _is_positive(code, _UNFINISHED)):
                    _claim_part(code)
    return _callable(code)


@cache
def _helping() -> Callable[[int, int, int], None]:
    """Compile a helper's loop. It ends once it has found no work `stop` times in a row."""
    code = Code()
    idle = code.variable(INTEGER(0))
    with code.repeat(lambda: code.icmp_signed("<", code.load(idle), code.stop)):
        longer = code.add(code.load(idle), INTEGER(1))
        code.store(code.select(_claim_part(code), INTEGER(0), longer), idle)
    return _callable(code)


def _claim_part(code: Code) -> Value:
    """Write the claiming and running of a part, if any is left. Give whether there was one."""
    has_parts = _is_positive(code, _UNCLAIMED)
    with code.if_else(has_parts) as (claiming, waiting):
        with claiming:
            left = code.atomic_rmw("sub", _place(code, _UNCLAIMED), INTEGER(1), "seq_cst")
            with code.if_then(code.icmp_signed(">", left, INTEGER(0))):
                parts = code.load(_place(code, _PARTS))
                _run_part(code, parts, code.sub(left, INTEGER(1)))
                code.atomic_rmw("sub", _place(code, _UNFINISHED), INTEGER(1), "seq_cst")
        with waiting:
            code.intrinsic("llvm.x86.sse2.pause", ir.VoidType())
    return has_parts


def _run_part(code: Code, parts: Value, index: Value) -> None:
    part = code.at(code.inttoptr(parts, POINTER), index, _PART_BYTES)
    kernel, arguments, start, stop = (code.entry(part, INTEGER(field)) for field in range(4))
    function = code.inttoptr(kernel, code.function.type)
    code.call(function, [code.inttoptr(arguments, POINTER), start, stop])


def _place(code: Code, place: int) -> Value:
    return code.inttoptr(INTEGER(_board[place:].ctypes.data), INTEGER.as_pointer())


def _is_positive(code: Code, place: int) -> Value:
    return code.icmp_signed(">", code.load_atomic(_place(code, place), "acquire", 8), INTEGER(0))


def _callable(code: Code) -> Callable[[int, int, int], None]:
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)(code.compile())
