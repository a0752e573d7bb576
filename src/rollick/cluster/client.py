"""The `Client` of `rollick.core.system.rpc` for a server that Ray runs on some node."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from rollick.cluster.connection import Cluster
from rollick.core.errors import RollickError, ServerLostError
from rollick.core.system.rpc import POLL_SECONDS, Future, Method, Result, forward_log

logger = logging.getLogger(__name__)


class RayFuture(Future[Result]):
    """The coming result of a call to a server on a node. It logs what the server has logged."""

    def __init__(self, reference: Any, name: str) -> None:
        super().__init__(self._receive)
        self.reference, self._name = reference, name

    def _receive(self) -> None:
        if not first_ready([self]):
            return
        try:
            result, log = ray.get(self.reference)
        except RayTaskError as error:
            if isinstance(error.cause, RollickError):
                raise type(error.cause)(f"{self._name}: {error.cause}") from error
            raise
        except RayError as error:
            raise ServerLostError(str(error)) from error
        for record in log:
            logger.log(record.levelno, "%s: %s", self._name, record.getMessage())
        self.set_result(result)


class RayClient:
    """A client for a server on a node, whose methods cannot be generators. `name` labels it."""

    def __init__(self, name: str, cluster: Cluster, server: type, *arguments: Any) -> None:
        host: Any = ray.remote(_Host)
        host = host.options(num_cpus=cluster.worker_cpus, scheduling_strategy="SPREAD")
        # This is where relative paths start. Ray itself starts a worker in an uploaded folder.
        home = "." if cluster.upload else str(Path.cwd())
        self._name = name
        self._host = host.remote(home, server, arguments)

    def submit(self, method: Method[Result], *arguments: Any) -> RayFuture[Result]:
        return RayFuture(self._host.call.remote(method, *arguments), self._name)

    def close(self) -> None:
        ray.kill(self._host)


def first_ready(futures: Sequence[RayFuture[Result]]) -> RayFuture[Result] | None:
    """Wait a moment for any of these calls to end. Polling it then gives its outcome."""
    by_reference = {future.reference: future for future in futures}
    ready, _ = ray.wait(list(by_reference), timeout=POLL_SECONDS)
    return by_reference[ready[0]] if ready else None


class _Host:
    """The Ray actor that holds a server, and gives its log back with each result."""

    def __init__(self, home: str, server: type, arguments: tuple[Any, ...]) -> None:
        self._class, self._arguments = server, arguments
        self._log: list[logging.LogRecord] = []
        forward_log(self._log.append)
        with suppress(OSError):  # A built-in game, or one at an absolute path, needs no folder.
            os.chdir(home)

    def call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        result = method(self._server, *arguments)
        log, self._log[:] = self._log[:], []
        return result, log

    @cached_property
    def _server(self) -> Any:
        """Build the server late, since Ray reports a constructor's errors as a lost process."""
        return self._class(*self._arguments)
