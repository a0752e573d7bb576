"""Calling the methods of a server object, in this process or in another, with futures.

A method may be a generator. Such calls take turns at each `yield`, and whatever they yield, other
than None, arrives as their future's progress. `rollick.cluster.client` has the client for Ray.
"""

import itertools
import logging
import pickle
import pkgutil
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from logging.handlers import QueueHandler
from queue import Empty, SimpleQueue
from types import SimpleNamespace
from typing import IO, Any, Generic, Protocol, TypeAlias, TypeVar

from rollick.core.errors import ServerLostError
from rollick.core.system.processes import start_module

Result = TypeVar("Result")
Call: TypeAlias = Generator[Any, None, Result]
Method: TypeAlias = Callable[..., Call[Result]] | Callable[..., Result]

POLL_SECONDS = 0.2


class Future(Generic[Result]):
    """The coming result of a call. `result` raises what the call raised, and no other call's error.

    `poll` waits a moment, and raises `ServerLostError` if the server is gone.
    """

    def __init__(self, poll: Callable[[], None]) -> None:
        self.poll, self.done = poll, False
        self.progress: deque[Any] = deque()
        self._error: Exception | None = None

    def set_result(self, result: Result) -> None:
        self._result, self.done = result, True

    def set_exception(self, error: Exception) -> None:
        self._error, self.done = error, True

    def wait(self, seconds: float) -> bool:
        """Wait about this long at most, and say whether the call has ended."""
        deadline = time.monotonic() + seconds
        while not self.done and time.monotonic() < deadline:
            self.poll()
        return self.done

    def result(self) -> Result:
        while not self.done:
            self.poll()
        if self._error is not None:
            raise self._error
        return self._result


class Client(Protocol):
    """The caller's side of one server object."""

    def submit(self, method: Method[Result], *arguments: Any) -> Future[Result]:
        """Call a method of the server's class. Calls begin in the order of their submission."""

    def close(self) -> None:
        """End the server at once. Calls that have not ended never will."""


class LocalClient:
    """A client whose server, named as `module:Class`, is in this process and works when polled."""

    def __init__(self, server: str) -> None:
        self._class_name = server
        self._calls: deque[tuple[Future[Any], Call[Any]]] = deque()

    @cached_property
    def _server(self) -> Any:
        return pkgutil.resolve_name(self._class_name)()

    def submit(self, method: Method[Result], *arguments: Any) -> Future[Result]:
        future: Future[Result] = Future(self._take_turn)
        self._calls.append((future, start_call(method, self._server, *arguments)))
        return future

    def close(self) -> None:
        self._calls.clear()
        vars(self).pop("_server", None)

    def _take_turn(self) -> None:
        future, call = self._calls.popleft()
        try:
            if (progress := next(call)) is not None:
                future.progress.append(progress)
            self._calls.append((future, call))
        except StopIteration as end:
            future.set_result(end.value)
        except Exception as error:
            future.set_exception(error)


class ProcessClient:
    """A client whose server is in another process, which ends when its standard streams close.

    Args:
        server: The class, as `module:Class`, so that this process need not import it first.
        arguments: For each process, those of the constructor. Every process gets every call. The
            first one answers, but an error in any of them fails the call.
        if_lost: The message for a process that has died, with `{code}` for its exit code.
        variables: Environment variables that the processes get unless they are set already.
    """

    def __init__(
        self,
        server: str,
        arguments: Sequence[tuple[Any, ...]],
        if_lost: str,
        variables: Mapping[str, str],
        **options: Any,
    ) -> None:
        command = ["rollick.core.system.rpc_server", server]
        self._processes = [start_module(command, variables, **options) for _ in arguments]
        self._requests = [process.stdin for process in self._processes if process.stdin]
        self._replies: SimpleQueue[Any] = SimpleQueue()
        for rank, process in enumerate(self._processes):
            assert process.stdout
            listen(process.stdout, self._replies)
            send([self._requests[rank]], (arguments[rank], rank == 0))
        self._futures: dict[int, Future[Any]] = {}
        self._failed: set[int] = set()
        self._numbers, self._if_lost = itertools.count(), if_lost

    def submit(self, method: Method[Result], *arguments: Any) -> Future[Result]:
        number = next(self._numbers)
        self._futures[number] = Future(self._receive)
        send(self._requests, (number, method, arguments))
        return self._futures[number]

    def close(self) -> None:
        for process, requests in zip(self._processes, self._requests, strict=True):
            process.kill()
            process.wait()
            with suppress(OSError):
                requests.close()

    def _receive(self) -> None:
        try:
            reply = self._replies.get(timeout=POLL_SECONDS)
        except Empty:
            return
        match reply:
            case logging.LogRecord() if logging.getLogger(reply.name).isEnabledFor(reply.levelno):
                logging.getLogger(reply.name).handle(reply)
            case (_, number, _) if number in self._failed:
                pass  # The other processes go on with a call that has failed in one.
            case ("progress", number, progress):
                self._futures[number].progress.append(progress)
            case ("result", number, result):
                self._futures.pop(number).set_result(result)
            case ("error", number, error) if number in self._futures:
                self._failed.add(number)
                self._futures.pop(number).set_exception(error)
            case ("error", _, error):
                raise error  # The first process succeeded, so they are no longer copies.
            case None:
                self._replies.put(None)
                while not (codes := [x.poll() for x in self._processes if x.poll() is not None]):
                    time.sleep(POLL_SECONDS)
                raise ServerLostError(self._if_lost.format(code=codes[0]))


def start_call(method: Method[Result], *arguments: Any) -> Call[Result]:
    """Give the call as a generator, whether or not the method is one."""
    result: Any = method(*arguments)
    if isinstance(result, Generator):
        result = yield from result
    return result  # type: ignore[no-any-return]


def forward_log(receiver: Callable[[logging.LogRecord], None]) -> None:
    logger = logging.getLogger("rollick")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(QueueHandler(SimpleNamespace(put_nowait=receiver)))


def send(streams: list[IO[bytes]], message: object) -> None:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    for stream in streams:
        with suppress(OSError):  # That the other side has died shows on the stream that it writes.
            stream.write(data)
            stream.flush()


def listen(stream: IO[bytes], messages: SimpleQueue[Any]) -> None:
    """Queue a stream's messages from a thread, so that its writer never waits. None ends them."""

    def read() -> None:
        try:
            with stream, suppress(EOFError, pickle.UnpicklingError):
                while True:
                    messages.put(pickle.load(stream))
        finally:
            messages.put(None)

    threading.Thread(target=read, daemon=True).start()
