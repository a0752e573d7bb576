"""The gRPC server that one copy of the game connects to."""

import errno
import socket
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any

import grpc

from rollick.core.errors import GameError, PortError
from rollick.unity.codec import wire

MAX_MESSAGE_BYTES = 2**30
_THREADS = 4
"""A game needs one thread. The others keep a stray client from blocking it."""
_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.enable_channelz", 0),
    ("grpc.so_reuseport", 0),  # Or two trainers would share a port, and its calls.
]
_OTHER_PORT = (
    "give --base-port for a build. For the Editor, give --editor-port, and set the same Editor "
    "Training Port under Project Settings > ML-Agents."
)


class Call:
    """A message from the game, which is frozen until it gets the reply."""

    def __init__(self, request: bytes, caller: str) -> None:
        self.request, self.caller = request, caller
        self.replies: SimpleQueue[bytes] = SimpleQueue()
        self.receipts: SimpleQueue[None] = SimpleQueue()

    def reply(self, message: wire.Message) -> None:
        """Send the reply, and wait for gRPC's thread, which the caller's next work would delay."""
        self.replies.put(message.SerializeToString())
        self.receipts.get()

    def disconnect(self) -> None:
        self.replies.put(wire.envelope(wire.GOODBYE).SerializeToString())


class _DaemonThreads(Executor):
    """A thread pool that does not keep Python from exiting.

    A thread waits here for as long as the game waits for its reply. Python joins the threads of a
    `ThreadPoolExecutor` before it runs `atexit`, so a script that never replied would hang.
    """

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        for _ in range(_THREADS):
            Thread(target=self._work, daemon=True).start()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future, call = Future[Any](), partial(function, *args, **kwargs)
        self._jobs.put(lambda: future.set_result(call()))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for _ in range(_THREADS):
            self._jobs.put(None)

    def _work(self) -> None:
        for job in iter(self._jobs.get, None):
            job()


class Server:
    """A gRPC server, by default on loopback, whose threads pass each call to `deliver`."""

    def __init__(self, host: str | None, port: int, deliver: Callable[[Call], None]) -> None:
        addresses = free_addresses(host, port)
        self._deliver = deliver
        self._open: set[Call] = set()
        self._closed = False
        methods: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
            wire.METHOD: grpc.unary_unary_rpc_method_handler(self._exchange)
        }
        handler = grpc.method_handlers_generic_handler(wire.SERVICE, methods)
        self._threads = _DaemonThreads()
        self._server = grpc.server(self._threads, [handler], options=_OPTIONS)  # type: ignore[arg-type]
        for address in addresses:
            self._server.add_insecure_port(address)
        self._server.start()

    def close(self) -> None:
        self._closed = True
        for call in self._open.copy():
            call.disconnect()
        self._server.stop(grace=1).wait()
        self._threads.shutdown()

    def _exchange(self, request: bytes, context: grpc.ServicerContext) -> bytes:
        self._open.add(call := Call(request, context.peer()))
        if self._closed:
            call.disconnect()
        else:
            self._deliver(call)
        reply = call.replies.get()
        self._open.remove(call)
        call.receipts.put(None)
        return reply


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def free_addresses(host: str | None, port: int) -> list[str]:
    """Return the addresses to listen on. They are tried here, since gRPC's errors give no cause."""
    addresses: list[str] = []
    # Unity connects to `localhost`, which can mean either.
    for name in [host] if host else ["127.0.0.1", "::1"]:
        family = socket.AF_INET6 if ":" in name else socket.AF_INET
        address = f"[{name}]:{port}" if ":" in name else f"{name}:{port}"
        try:
            socket.create_server((name, port), family=family).close()
        except OSError as error:
            if error.errno == errno.EACCES:
                raise PortError(
                    f"The system forbids port {port}. Windows reserves some ranges, which `netsh "
                    "interface ipv4 show excludedportrange protocol=tcp` lists and a reboot often "
                    f"moves. Elsewhere, ports below 1024 need root. To use another, {_OTHER_PORT}"
                ) from error
            if error.errno == errno.EADDRINUSE:
                raise PortError(
                    f"Port {port} is in use, probably by another training run. Stop that run or, "
                    f"to use another port, {_OTHER_PORT}"
                ) from error
            if not addresses:  # A machine without IPv6 is fine.
                raise GameError(f"Cannot listen on {address}: {error}. Check --host.") from error
        else:
            addresses.append(address)
    return addresses
