"""The process behind a `ProcessClient`. It closes its server, and ends, when the client is gone."""

import os
import pickle
import pkgutil
import signal
import sys
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import closing
from queue import SimpleQueue
from typing import IO, Any

from rollick.core.system.imports import imported
from rollick.core.system.rpc import Call, forward_log, listen, send, start_call


def serve(server_class: Callable[..., Any], incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    arguments, answers = pickle.load(incoming)
    requests: SimpleQueue[Any] = SimpleQueue()
    listen(incoming, requests)

    def reply(message: object) -> None:
        if answers:
            send([outgoing], message)

    forward_log(reply)
    calls: deque[tuple[int, Call[Any]]] = deque()
    with closing(server_class(*arguments)) as server:
        while True:
            while not calls or not requests.empty():
                if not (request := requests.get()):
                    return
                number, method, arguments = request
                calls.append((number, start_call(method, server, *arguments)))
            number, call = calls.popleft()
            try:
                if (progress := next(call)) is not None:
                    reply(("progress", number, progress))
                calls.append((number, call))
            except StopIteration as end:
                reply(("result", number, end.value))
            except Exception as error:
                send([outgoing], ("error", number, _portable(error)))


def _portable(error: Exception) -> Exception:
    """Give a copy of the error that the client can unpickle, with its traceback as a note."""
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(repr(error))
    copy.add_note(f"In the process of {sys.argv[1]}:\n{''.join(traceback.format_exception(error))}")
    return copy


if __name__ == "__main__":
    streams = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not get into the pipe.
    # A signal to a whole job reaches this process too, and the client still needs it to save.
    for name in {"SIGINT", "SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[name], lambda *_: None)
    with imported(sys.argv[1].partition(":")[0]):
        serve(pkgutil.resolve_name(sys.argv[1]), *streams)
