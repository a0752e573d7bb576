"""One run of a sweep, in a process of its own, which tells how it is doing."""

import logging
import statistics
import subprocess
import traceback
from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from typing import Any

from rollick.cluster.connection import Cluster
from rollick.config.sections.run import RunSettings
from rollick.core.errors import RollickError, TrainingError
from rollick.core.system.rpc import POLL_SECONDS, Client, ProcessClient
from rollick.run.results import Progress
from rollick.training import train

MARKS = 20
"""A trial is scored after each twentieth of its steps."""
AS_GIVEN = "as_given"
"""The user attribute that marks the trial whose settings are the configuration's own."""
_PATIENCE_SECONDS = 20


def scores(settings: RunSettings, cluster: Cluster | None) -> Generator[float | None, None, None]:
    """Train one trial, and yield its score after each twentieth of the run.

    It also yields None now and then, so that the caller can stop the run by closing it.

    Raises:
        RollickError: The run failed.
    """
    with closing(_start(settings, cluster)) as client:
        try:
            while True:
                asked = client.submit(TrialServer.take_scores)
                while not asked.wait(POLL_SECONDS):
                    yield None
                if (found := asked.result()) is None:
                    return
                yield None
                yield from found
        finally:
            with suppress(RollickError):
                client.submit(TrialServer.close).wait(_PATIENCE_SECONDS)


def _start(settings: RunSettings, cluster: Cluster | None) -> Client:
    if cluster:
        from rollick.cluster.client import RayClient

        return RayClient("On its node", cluster, TrialServer, cluster.localized(settings).as_dict())
    return ProcessClient(
        f"{__name__}:TrialServer",
        [(settings.as_dict(),)],
        if_lost="Its process ended with code {code}.",
        variables={"OMP_NUM_THREADS": "1"},
        stderr=subprocess.DEVNULL,
    )


class TrialServer:
    """The server in a trial's process. It trains on a thread, and gives its scores meanwhile."""

    def __init__(self, config: dict[str, Any]) -> None:
        logging.disable()  # The sweep has given the configuration's warnings once.
        self._scores = deque[float]()
        self._marks = 0
        self._is_closed = False
        self._training = ThreadPoolExecutor(1).submit(self._train, config)

    def take_scores(self) -> list[float] | None:
        """Give the scores since the last call, or None once the run is over and all are taken."""
        if wait([self._training], POLL_SECONDS).done and not self._scores:
            return self._training.result()
        return [self._scores.popleft() for _ in range(len(self._scores))]

    def close(self) -> None:
        """Have the run save and end."""
        self._is_closed = True
        wait([self._training])

    def _train(self, config: dict[str, Any]) -> None:
        try:
            self._score(train(config, quiet=True, on_progress=self._score).behaviors, done=1)
        except RollickError:
            raise
        except Exception as error:  # A fault in a Python game fails its trial, and not the sweep.
            raise TrainingError(traceback.format_exc()[-2000:]) from error
        if not self._marks:
            raise TrainingError("It was too short to be given a score. Raise `max_steps`.")

    def _score(self, behaviors: dict[str, Progress], done: float | None = None) -> None:
        if self._is_closed:
            raise TrainingError("The trial was stopped.")
        if found := [x.score for x in behaviors.values() if x.score is not None]:
            shares = (x.steps / (x.max_steps or 1) for x in behaviors.values())
            marks = int(MARKS * min(1, done or statistics.fmean(shares)))
            self._scores += [statistics.fmean(found)] * (marks - self._marks)
            self._marks = max(marks, self._marks)
