"""`rollick train`, `config` and `sweep`."""

import argparse
from typing import Any

from rollick import api
from rollick.cli.flags import add_run_arguments
from rollick.cluster.connection import Cluster
from rollick.config.flags import spelling
from rollick.core.errors import UsageError
from rollick.search import study
from rollick.search.repeats import repeat


def add_train_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser)
    parser.add_argument("--num-runs", type=int, metavar="N", help="repeat the run with N seeds")
    _add_cluster_arguments(parser, "play the game").add_argument(
        "--envs-per-worker", type=int, metavar="N", help="copies for one worker (default: 1)"
    )


def train(config: str | None, num_runs: int = 1, **flags: Any) -> None:
    """Train the agents of a game, and write models that Unity loads."""
    cluster = _take_cluster(flags)
    if num_runs == 1:
        api.train(config, cluster=cluster, **flags)
    else:
        repeat(config, num_runs, cluster=cluster, **flags)


def config(host: str | None = None, num_runs: int = 1, **flags: Any) -> None:
    """Check a configuration, and print it with every default filled in."""
    _take_cluster(flags)
    print(api.read_settings(**flags).to_yaml(), end="")


def add_sweep_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser)
    add = parser.add_argument
    add("--space", metavar="FILE", help="the settings to search; by default, the trainer's usual")
    add("--trials", type=int, metavar="N", help="in all, with earlier ones (default: 20)")
    add("--jobs", type=int, metavar="N", help="trials at once (default: 1)")
    add("--final", action="store_true", help="go by the last reward, and not the whole curve's")
    _add_cluster_arguments(parser, "run the trials")


def sweep(config: str | None, host: str | None = None, **flags: Any) -> None:
    """Search for settings that learn better, and write them to best.yaml."""
    study.sweep(config, cluster=_take_cluster(flags), **flags)


def _add_cluster_arguments(parser: argparse.ArgumentParser, job: str) -> Any:
    group = parser.add_argument_group("on a Ray cluster")
    add = group.add_argument
    add("--ray", metavar="ADDRESS", help=f"{job} there: local, or the head's HOST:PORT")
    add("--upload", metavar="FOLDER", help="send this folder, which holds the game, to the nodes")
    add("--worker-cpus", type=float, metavar="X", help="CPUs to reserve for each (default: 0.01)")
    return group


def _take_cluster(flags: dict[str, Any]) -> Cluster | None:
    given = {x: flags.pop(x) for x in ("upload", "envs_per_worker", "worker_cpus") if x in flags}
    if "ray" in flags:
        return Cluster(flags.pop("ray"), **given)
    if given:
        raise UsageError(f"{spelling(next(iter(given)))} needs --ray.")
    return None
