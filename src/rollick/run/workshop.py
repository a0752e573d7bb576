"""Where the learners live: in this process, or in one of their own beside the game.

A thread would not do. Replaying a tape takes Python's lock a hundred times a step, and so does
answering the game: together they are no quicker than in turns.
"""

import itertools
import logging
import pickle
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from queue import Empty, SimpleQueue
from typing import (
    IO,
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    NamedTuple,
    ParamSpec,
    Protocol,
    TypeAlias,
    TypeVar,
)

from rollick.config.run import RunSettings
from rollick.core.errors import TrainingError
from rollick.core.processes import start_module

if TYPE_CHECKING:
    from rollick.run.tasks import Bench

Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


class Draft(NamedTuple):
    """What a task has come to when this fraction of it is done, after so long."""

    done: float
    seconds: float
    value: Any


Work: TypeAlias = Generator[float | Draft, None, Result]
"""Yields the fraction that is done, between steps that leave everything consistent."""
Task: TypeAlias = Callable[Concatenate["Bench", Arguments], Work[Result]]

MOMENT_SECONDS = 0.2
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
"""Or glibc hands each picture batch back to the system, and faults it in again for the next."""


@dataclass
class Job(Generic[Result]):
    """`attend` gives it a moment to get further. Once it has ended, `results` holds its one."""

    attend: Callable[[], None]
    done: float = 0
    drafts: list[Draft] = field(default_factory=list)
    results: tuple[Result, ...] = ()

    def hear(self, progress: float | Draft) -> None:
        if isinstance(progress, Draft):
            self.drafts.append(progress)
            progress = progress.done
        self.done = progress

    def has_reached(self, fraction: float) -> bool:
        return bool(self.results) or fraction <= self.done < 1

    def wait(self) -> Result:
        while not self.results:
            self.attend()
        return self.results[0]


class Workshop(Protocol):
    """Jobs begin in the order in which they were submitted, and then take turns."""

    def submit(
        self, task: Task[Arguments, Result], *arguments: Arguments.args, **named: Arguments.kwargs
    ) -> Job[Result]:
        """What the task raises, some job's `attend` raises."""

    def close(self) -> None:
        """Jobs that have not ended never will."""


class LocalWorkshop:
    """Works only while it is waited for."""

    def __init__(self) -> None:
        self._turns: deque[tuple[Job[Any], Work[Any]]] = deque()

    @cached_property
    def _bench(self) -> "Bench":
        from rollick.run.tasks import Bench  # And with it PyTorch, once the game is starting.

        return Bench()

    def submit(
        self, task: Task[Arguments, Result], *arguments: Arguments.args, **named: Arguments.kwargs
    ) -> Job[Result]:
        job: Job[Result] = Job(self._take_turn)
        self._turns.append((job, task(self._bench, *arguments, **named)))
        return job

    def close(self) -> None:
        self._turns.clear()
        self._bench.learners.clear()
        self._bench.inboxes.clear()

    def _take_turn(self) -> None:
        job, work = self._turns.popleft()
        try:
            job.hear(next(work))
            self._turns.append((job, work))
        except StopIteration as end:
            job.results = (end.value,)


class ProcessWorkshop:
    """Talks to `rollick.run.worker` through its standard streams. It ends when they close.

    Several of them all get every task, and the first one answers.
    """

    def __init__(self, count: int = 1) -> None:
        self._rendezvous = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        worker = ["rollick.run.worker", self._rendezvous.name]
        self._processes = [
            start_module([*worker, str(rank), str(count)], _KEEP_FREED_MEMORY)
            for rank in range(count)
        ]
        self._requests = [process.stdin for process in self._processes if process.stdin]
        self._news: SimpleQueue[Any] = SimpleQueue()
        for process in self._processes:
            assert process.stdout
            listen(process.stdout, self._news)
        self._jobs: dict[int, Job[Any]] = {}
        self._numbers = itertools.count()

    def submit(
        self, task: Task[Arguments, Result], *arguments: Arguments.args, **named: Arguments.kwargs
    ) -> Job[Result]:
        number = next(self._numbers)
        self._jobs[number] = Job(self._attend)
        with suppress(OSError):  # That it has died is found out by waiting for it.
            tell(self._requests, (number, task, arguments, named))
        return self._jobs[number]

    def close(self) -> None:
        for process, requests in zip(self._processes, self._requests, strict=True):
            process.kill()
            process.wait()
            with suppress(OSError):
                requests.close()
        self._rendezvous.cleanup()

    def _attend(self) -> None:
        try:
            news = self._news.get(timeout=MOMENT_SECONDS)
        except Empty:
            return
        match news:
            case logging.LogRecord() if logging.getLogger(news.name).isEnabledFor(news.levelno):
                logging.getLogger(news.name).handle(news)
            case ("progress", number, progress):
                self._jobs[number].hear(progress)
            case ("result", number, result):
                self._jobs.pop(number).results = (result,)
            case Exception():
                raise news
            case None:
                self._news.put(None)
                raise TrainingError(
                    f"The learning process ended with code {self._exit_code()}. If the machine "
                    "ran out of memory, lower `buffer_size`. Go on with --resume."
                )

    def _exit_code(self) -> int:
        while not (codes := [x.returncode for x in self._processes if x.poll() is not None]):
            time.sleep(MOMENT_SECONDS)
        return codes[0]


def open_workshop(settings: RunSettings) -> Workshop:
    learning = settings.torch_settings
    if settings.checkpoint_settings.inference or (learning.no_overlap and learning.learners == 1):
        return LocalWorkshop()
    return ProcessWorkshop(learning.learners)


def tell(streams: list[IO[bytes]], message: object) -> None:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    for stream in streams:
        stream.write(data)
        stream.flush()


def listen(stream: IO[bytes], messages: SimpleQueue[Any]) -> None:
    """Read on a thread, so that the other side never waits to write. None marks the end."""

    def read() -> None:
        try:
            with stream, suppress(EOFError, pickle.UnpicklingError):
                while True:
                    messages.put(pickle.load(stream))
        finally:
            messages.put(None)

    threading.Thread(target=read, daemon=True).start()
