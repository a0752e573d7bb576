"""Trials on a Ray cluster, each one whole on some node."""

import itertools
from collections.abc import Generator
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from rollick.cluster.connection import Cluster
from rollick.config.run import RunSettings
from rollick.core.errors import ClusterError, RollickError
from rollick.search import trial


class _Host:
    def __init__(self, config: dict[str, Any], home: str) -> None:
        self._scores = trial.scores(config, home)

    def next(self) -> list[float | None]:
        return list(itertools.islice(self._scores, 1))


def scores(cluster: Cluster, settings: RunSettings) -> Generator[float | None, None, None]:
    """As `trial.scores`. A trial ends by itself once its host has gone."""
    config = cluster.localized(settings).model_dump(mode="json")
    host: Any = ray.remote(_Host).options(**cluster.placement).remote(config, cluster.home)
    try:
        while True:
            asked = host.next.remote()
            while not ray.wait([asked], timeout=1)[0]:
                yield None
            if not (found := ray.get(asked)):
                return
            yield from found
    except RayError as error:
        if isinstance(error, RayTaskError) and isinstance(error.cause, RollickError):
            raise error.cause from None
        raise ClusterError(f"Its node was lost, or cannot run it. {error}") from error
    finally:
        ray.kill(host)
