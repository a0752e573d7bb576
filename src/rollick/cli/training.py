"""The commands that take a run's settings: `rollick train`, `config` and `sweep`."""

import argparse
import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import quote

import rollick
from rollick.checkpoints.start.settings import read_settings
from rollick.cli.flags import add_number, add_run_arguments
from rollick.cli.monitoring import add_port_argument, open_browser
from rollick.cluster.connection import Cluster
from rollick.config import defaults
from rollick.config.flags import spelling
from rollick.core.errors import UsageError
from rollick.terminal.streams import printing


def add_train_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser)
    parser.add_argument("--num-runs", type=int, metavar="N", help="repeat the run with N seeds")
    parser.add_argument("--dashboard", action="store_true", help="follow the run in a browser")
    add_port_argument(parser)
    group = _add_cluster_arguments(parser, "play the game")
    add_number(group, "--envs-per-worker", "copies for one worker", Cluster.envs_per_worker)


def train(
    config: str | None,
    num_runs: int = 1,
    dashboard: bool = False,
    port: int | None = None,
    **flags: Any,
) -> None:
    """Train the agents of a game, and write models that Unity loads."""
    cluster = _take_cluster(flags)
    if port is not None and not dashboard:
        raise UsageError("--port is for --dashboard. The game's port is --base-port.")
    with _dashboard(config, num_runs, port, flags) if dashboard else nullcontext():
        if num_runs == 1:
            rollick.train(config, cluster=cluster, **flags)
        elif rollick.repeat(config, num_runs, cluster=cluster, **flags)[-1].interrupted:
            raise KeyboardInterrupt  # The series is not whole.


@contextmanager
def _dashboard(
    config: str | None, num_runs: int, port: int | None, flags: dict[str, Any]
) -> Iterator[None]:
    from rollick.monitor.dashboard.server import dashboard_process

    with printing(logging.ERROR):  # The run logs the warnings again.
        written = {name: x for name, x in flags.items() if name != "host"}
        start = read_settings(config, **written).checkpoint_settings
    with dashboard_process(Path(start.results_dir).expanduser(), port) as home:
        run = quote(Path(start.run_id).as_posix(), safe="")
        address = f"{home}#/run/{run}" if num_runs == 1 else home
        print(f"The dashboard is at {address}", flush=True)
        open_browser(address)
        yield


def config(
    host: str | None = None,
    num_runs: int = 1,
    dashboard: bool = False,
    port: int | None = None,
    **flags: Any,
) -> None:
    """Check a configuration, and print it with every default filled in."""
    _take_cluster(flags)
    print(read_settings(**flags).to_yaml(), end="")


def add_sweep_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser)
    add = parser.add_argument
    add("--space", metavar="FILE", help="the settings to search; by default, the trainer's usual")
    add_number(parser, "--trials", "in all, with earlier ones", defaults.SWEEP_TRIALS)
    add_number(parser, "--jobs", "trials at once", defaults.SWEEP_JOBS)
    add("--final", action="store_true", help="go by the last score, and not the whole curve's")
    _add_cluster_arguments(parser, "run the trials")


def sweep(config: str | None, host: str | None = None, **flags: Any) -> None:
    """Search for settings that learn better, and write them to best.yaml."""
    rollick.sweep(config, cluster=_take_cluster(flags), **flags)


def _add_cluster_arguments(parser: argparse.ArgumentParser, job: str) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("on a Ray cluster")
    add = group.add_argument
    add("--ray", metavar="ADDRESS", help=f"{job} there: local, or the head's HOST:PORT")
    add("--upload", metavar="FOLDER", help="send this folder, which holds the game, to the nodes")
    add_number(group, "--worker-cpus", "CPUs to reserve for each", Cluster.worker_cpus)
    return group


def _take_cluster(flags: dict[str, Any]) -> Cluster | None:
    given = {x: flags.pop(x) for x in ("upload", "envs_per_worker", "worker_cpus") if x in flags}
    if "ray" in flags:
        return Cluster(flags.pop("ray"), **given)
    if given:
        raise UsageError(f"{spelling(next(iter(given)))} needs --ray.")
    return None
