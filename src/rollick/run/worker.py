"""The process behind a `ProcessWorkshop`. Its jobs take turns, a gradient step each."""

import logging
import os
import shutil
import sys
import time
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from logging.handlers import QueueHandler
from pathlib import Path
from queue import SimpleQueue
from types import SimpleNamespace
from typing import Any

from rollick.core.imports import imported
from rollick.run.workshop import Draft, Work, listen, tell

_PROGRESS_SECONDS = 0.01


def serve(rendezvous: Path, rank: int, count: int) -> None:
    import torch  # Not above, where it would come before `imported`.

    from rollick.learn.compute.replicas import SINGLE, DistributedReplicas
    from rollick.run.tasks import Bench

    bench = Bench(DistributedReplicas(rendezvous, rank, count) if count > 1 else SINGLE)
    requests: SimpleQueue[Any] = SimpleQueue()
    listen(os.fdopen(os.dup(0), "rb"), requests)
    answers = os.fdopen(os.dup(1), "wb")

    def send(message: object) -> None:
        if not rank or isinstance(message, Exception):
            tell([answers], message)

    os.dup2(2, 1)  # Whatever a library prints must not get into the pipe.
    logger = logging.getLogger("rollick")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(QueueHandler(SimpleNamespace(put_nowait=send)))
    torch.set_num_threads(1)

    jobs: deque[Work[None]] = deque()
    while True:
        while not jobs or not requests.empty():
            if not (request := requests.get()):
                return
            number, task, arguments, named = request
            jobs.append(_reporting(number, task(bench, *arguments, **named), send))
        if next(job := jobs.popleft(), None) is not None:
            jobs.append(job)


def _reporting(number: int, work: Work[Any], send: Callable[[object], None]) -> Work[None]:
    reported_at = time.monotonic()
    while True:
        try:
            progress = next(work)
        except StopIteration as end:
            return send(("result", number, end.value))
        except Exception as error:
            error.add_note(f"In the learning process:\n{traceback.format_exc()}")
            return send(error)
        if isinstance(progress, Draft) or time.monotonic() - reported_at > _PROGRESS_SECONDS:
            reported_at = time.monotonic()
            send(("progress", number, progress))
        yield progress


if __name__ == "__main__":
    rendezvous, rank, count = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    with suppress(BrokenPipeError), imported("rollick.run.tasks"):
        serve(rendezvous, rank, count)
    shutil.rmtree(rendezvous, ignore_errors=True)  # Only a run that was killed gets here.
