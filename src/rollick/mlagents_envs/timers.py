"""Nested timers and gauges, with which a script profiles itself. Each thread has its own."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

TIMER_FORMAT_VERSION = "0.1.0"
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass
class TimerNode:
    """The seconds spent in one block of code, its number of runs, and the blocks inside it."""

    total: float = 0.0
    count: int = 0
    is_parallel: bool = False
    children: dict[str, "TimerNode"] = field(default_factory=dict)

    def get_child(self, name: str) -> "TimerNode":
        return self.children.setdefault(name, TimerNode())

    def add_time(self, elapsed: float) -> None:
        self.total, self.count = self.total + elapsed, self.count + 1

    def merge(
        self, other: "TimerNode", root_name: str | None = None, is_parallel: bool = True
    ) -> None:
        """Add the times of another tree to this node, or to its child `root_name`."""
        target = self.get_child(root_name) if root_name else self
        target.total, target.count = target.total + other.total, target.count + other.count
        target.is_parallel = target.is_parallel or is_parallel
        for name, child in other.children.items():
            target.merge(child, name, is_parallel)

    def as_dict(self) -> dict[str, Any]:
        """Return the tree as plain data. `self` is the time that no child accounts for."""
        own = max(0.0, self.total - sum(child.total for child in self.children.values()))
        children = {name: child.as_dict() for name, child in self.children.items()}
        optional = {"is_parallel": self.is_parallel, "children": children}
        always = {"total": self.total, "count": self.count, "self": own}
        return always | {key: value for key, value in optional.items() if value}


class GaugeNode:
    """The latest, lowest and highest value of one measurement."""

    def __init__(self, value: float) -> None:
        self.value = self.min_value = self.max_value = value
        self.count, self._measured_at = 1, time.time()

    def update(self, new_value: float) -> None:
        self.merge(GaugeNode(new_value))

    def merge(self, other: "GaugeNode") -> None:
        latest = max(other, self, key=lambda gauge: gauge._measured_at)
        self.value, self._measured_at = latest.value, latest._measured_at
        self.min_value = min(self.min_value, other.min_value)
        self.max_value = max(self.max_value, other.max_value)
        self.count += other.count

    def as_dict(self) -> dict[str, float]:
        bounds = {"min": self.min_value, "max": self.max_value}
        return {"value": self.value, **bounds, "count": self.count}


class TimerStack:
    """A tree of timers, with the path to the block that is running now."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.root, self.start_time = TimerNode(count=1), time.perf_counter()
        self.stack, self.gauges = [self.root], dict[str, GaugeNode]()
        self.metadata = {
            "timer_format_version": TIMER_FORMAT_VERSION,
            "start_time_seconds": str(int(time.time())),
            "python_version": sys.version,
            "command_line_arguments": " ".join(sys.argv),
        }

    def push(self, name: str) -> TimerNode:
        self.stack.append(self.stack[-1].get_child(name))
        return self.stack[-1]

    def pop(self) -> None:
        self.stack.pop()

    def get_root(self) -> TimerNode:
        self.root.total = time.perf_counter() - self.start_time
        return self.root

    def get_timing_tree(self, node: TimerNode | None = None) -> dict[str, Any]:
        if node:
            return node.as_dict()
        gauges = {name: gauge.as_dict() for name, gauge in self.gauges.items()}
        metadata = self.metadata | {"end_time_seconds": str(int(time.time()))}
        tree = {"name": "root", "metadata": metadata} | self.get_root().as_dict()
        return tree | {"gauges": gauges} if gauges else tree

    def set_gauge(self, name: str, value: float) -> None:
        """Record a measurement. NaN is ignored."""
        if not math.isnan(value):
            merge_gauges({name: GaugeNode(value)}, self)

    def add_metadata(self, key: str, value: str) -> None:
        self.metadata[key] = value


_stacks = WeakKeyDictionary[threading.Thread, TimerStack]()


def get_timer_stack_for_thread(t: threading.Thread) -> TimerStack | None:
    return _stacks.get(t)


@contextmanager
def hierarchical_timer(name: str, timer_stack: TimerStack | None = None) -> Iterator[TimerNode]:
    """Time a `with` block, as a child of the timed block around it."""
    timers, start = timer_stack or _current(), time.perf_counter()
    node = timers.push(name)
    try:
        yield node
    finally:
        timers.pop()
        node.add_time(time.perf_counter() - start)


def timed(func: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorate a function, so that each call is timed under its qualified name."""
    return hierarchical_timer(func.__qualname__)(func)


def set_gauge(name: str, value: float, timer_stack: TimerStack | None = None) -> None:
    (timer_stack or _current()).set_gauge(name, value)


def merge_gauges(gauges: Mapping[str, GaugeNode], timer_stack: TimerStack | None = None) -> None:
    own = (timer_stack or _current()).gauges
    for name, gauge in gauges.items():
        if own.setdefault(name, gauge) is not gauge:
            own[name].merge(gauge)


def add_metadata(key: str, value: str, timer_stack: TimerStack | None = None) -> None:
    (timer_stack or _current()).add_metadata(key, value)


def get_timer_tree(timer_stack: TimerStack | None = None) -> dict[str, Any]:
    return (timer_stack or _current()).get_timing_tree()


def get_timer_root(timer_stack: TimerStack | None = None) -> TimerNode:
    return (timer_stack or _current()).get_root()


def reset_timers(timer_stack: TimerStack | None = None) -> None:
    (timer_stack or _current()).reset()


def _current() -> TimerStack:
    if (thread := threading.current_thread()) not in _stacks:
        _stacks[thread] = TimerStack()
    return _stacks[thread]
