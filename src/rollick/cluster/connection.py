"""Starting Ray on this machine, or joining a cluster."""

import logging
import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rollick.config.sections.run import RunSettings
from rollick.core.errors import ClusterError, UsageError
from rollick.core.system.extras import require

LOCAL = "local"
_CONNECT_SECONDS = 3
_NO_WEB = {"http_proxy": "http://", "https_proxy": "http://", "no_proxy": "invalid"}
"""Variables that keep Ray off the web: a proxy without a host fails every request before it is
sent. Even with its usage reports off, Ray asks the clouds' metadata services where it is."""
LOCAL_VARIABLES = _NO_WEB | {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # This keeps it to loopback, on Linux too.
    "RAY_worker_niceness": "0",  # Or any other program would starve the games.
}


@dataclass(frozen=True)
class Cluster:
    """A Ray cluster on which games are played.

    Attributes:
        address: `local`, or that of a running cluster's head.
        upload: A folder that holds the game, to be sent to every node. Without it, each must have
            the game at the same path.
        envs_per_worker: The copies of the game that one process acts for.
        worker_cpus: What Ray reserves for each worker, or trial. Any amount keeps them off nodes
            that were started without CPUs.
    """

    address: str = LOCAL
    upload: str | os.PathLike[str] | None = None
    envs_per_worker: int = 1
    worker_cpus: float = 0.01

    def __post_init__(self) -> None:
        if self.envs_per_worker < 1 or not 0 <= self.worker_cpus < 10_000:
            raise UsageError("--envs-per-worker must be at least 1, and --worker-cpus at least 0.")
        if self.upload and not Path(self.upload).is_dir():
            raise UsageError(f"--upload takes a folder, and there is none at {self.upload}.")

    def localized(self, settings: RunSettings) -> RunSettings:
        """Copy the settings for a worker, with the game's path relative to any uploaded folder."""
        settings = settings.model_copy(deep=True)
        if self.upload:
            env = settings.env_settings
            game, folder = Path(env.env_path or "").resolve(), Path(self.upload).resolve()
            if not game.is_relative_to(folder):
                raise UsageError(f"With --upload, --env must lead into {folder}.")
            env.env_path = game.relative_to(folder).as_posix()
        return settings

    @contextmanager
    def joined(self, show_output: bool = False) -> Iterator[None]:
        """Start Ray here or connect to the cluster, for as long as the context lasts."""
        is_local = self.address == LOCAL
        runtime: dict[str, Any] = {"working_dir": os.fspath(self.upload)} if self.upload else {}
        options = {"logging_level": logging.ERROR, "log_to_driver": show_output}
        if is_local:
            runtime["env_vars"] = {name: os.environ.get(name, "") for name in _NO_WEB}
            options["include_dashboard"] = False
        # A project's `.gitignore` lists the very files that a build consists of.
        variables = {"RAY_RUNTIME_ENV_IGNORE_GITIGNORE": "1"}
        with _variables(variables | LOCAL_VARIABLES if is_local else variables):
            ray = require("ray", "ray")
            if not is_local:
                _check_reachable(self.address)
            try:
                ray.init(self.address, runtime_env=runtime, **options)
            except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
                ray.shutdown()
                raise ClusterError(f"Ray cannot use `{self.address}`: {error}") from error
        try:
            yield
        finally:
            ray.shutdown()


def _check_reachable(address: str) -> None:
    """Fail at once if no cluster answers, where Ray itself would keep trying for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    except ValueError:
        raise UsageError(f"--ray takes `local` or HOST:PORT, and not `{address}`.") from None
    except OSError as error:
        raise ClusterError(
            f"No Ray cluster answers at {address}: {error}. Start one with `ray start --head`, and "
            "give the address that it prints."
        ) from error


@contextmanager
def _variables(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)
