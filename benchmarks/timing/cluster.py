"""How well does training go on two Ray nodes of this host, and how well does a sweep?

It needs Linux, as it moves into a network namespace of its own, where Ray is open to nobody.
"""

import csv
import json
import os
import pickle
import signal
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import yaml

import rollick
from benchmarks.quality import teams
from benchmarks.support.peers import Peers
from benchmarks.timing.rivals import summaries
from rollick.cluster.connection import LOCAL_VARIABLES
from rollick.config.load import load
from rollick.evaluation.play.launch import open_environment
from rollick.learn.registry import choose_recipe
from rollick.nn.policy import Policy
from rollick.run.collect.collector import ActorSpec
from rollick.run.collect.local import LocalCollector
from rollick.unity.server import free_port

SEEDS = (1, 2, 3)
VARIABLES = LOCAL_VARIABLES | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}


@contextmanager
def two_nodes():
    """Gives the flags that join them, and the second node."""
    address, nodes = f"127.0.0.2:{(port := free_port())}", []
    start = [Path(sys.executable).with_name("ray"), "start", "--block", "--num-cpus=1"]
    roles = (["--head", f"--port={port}", "--include-dashboard=false"], [f"--address={address}"])
    try:
        for number, role in enumerate(roles, 2):
            role.append(f"--node-ip-address=127.0.0.{number}")
            options = {"env": os.environ | VARIABLES, "stdout": subprocess.PIPE, "text": True}
            nodes.append(subprocess.Popen([*start, *role], start_new_session=True, **options))
            assert any("will now block" in line for line in nodes[-1].stdout)
        yield ["--ray", address], nodes[1]
    finally:
        for node in nodes:
            kill(node)


def kill(node):
    if node.poll() is None:
        for process in [*psutil.Process(node.pid).children(recursive=True), node]:
            process.kill()
        node.wait()


def compare(title, steps_of):
    with two_nodes() as (ray, _):
        steps = [
            [
                steps_of(f"{title}-{len(where)}-{x}", "--num-envs", 2, "--seed", x, *where)
                for x in SEEDS
            ]
            for where in (ray, [])
        ]
    there, here = map(statistics.median, steps)
    print(f"{title}, on Ray and here: {steps} steps; the medians' ratio is {there / here:.2f}")


def ball(peers):
    def steps(run_id, *flags):
        config = peers.config("ball", stop_at_reward=90, max_steps=300_000)
        peers.train("rollick", run_id, config, ["--scene", "ball"], *flags)
        log = peers.log(run_id)
        return summaries(log)[-1][1] if "has reached" in log else float("inf")

    compare("ball", steps)


def self_play(peers):
    def steps(run_id, *flags):
        config = {"behaviors": {"Nim": teams.BASE | teams.WORK["nim"][1]}}
        run, *_ = peers.train("rollick", run_id, config, ["--scene", "nim"], *flags)
        return teams.steps_to_target(run, "nim")

    compare("nim", steps)


def workers(peers):
    def rate(count, *flags):
        config = peers.config("ball", max_steps=6000 * count)
        game = ["--scene", "ball", "--sleep-ms", 50]
        _, *reports = peers.train("rollick", f"x{count}", config, game, "--num-envs", count, *flags)
        return sum(report["decisions_per_second"] for report in reports)

    with two_nodes() as (ray, _):
        one, four = rate(1, *ray), rate(4, *ray)
    print(f"Decisions/s of one worker, {one:.0f}, and of four, {four:.0f}: {four / one:.2f}x")


def lost_node(peers):
    with two_nodes() as (ray, node):
        game = peers.on_standin("lost", ["--scene", "ball"])
        run = peers.start("rollick", "lost", peers.config("ball"), "--num-envs", 2, *ray, *game)
        while "Step: 48000" not in peers.log("lost"):
            assert run.poll() is None
            time.sleep(0.2)
        kill(node)
        assert not run.wait()
    log = peers.log("lost")
    steps, (_, last, reward) = [step for _, step, _ in summaries(log)], summaries(log)[-1]
    assert steps == sorted(steps)
    print(f"{log.count('was lost')} worker was lost. The run had {reward:.1f} at step {last}.")


def rows(peers):
    """What a step costs the network and the learner."""
    for name in ("ball", "rays", "camera"):
        config = peers.config(
            name, max_steps={"ball": 50_000, "rays": 20_000, "camera": 3000}[name]
        )
        run, _ = peers.train("rollick", name, config, ["--scene", name])
        timers = json.loads((run / "run_logs/timers.json").read_text())["children"]
        settings = load(run / "configuration.yaml")
        ((behavior, own),) = settings.behaviors.items()
        learnt = own.max_steps - own.max_steps % own.hyperparameters.buffer_size
        collector = LocalCollector(game := open_environment(settings))
        collector.reset()
        while not collector.names or collector.steps_ready(behavior) < 500:
            for spec in collector.step().values():
                recipe = choose_recipe(spec, own)
                actor = ActorSpec(recipe.design(spec), recipe, [0])
                collector.add_behavior(behavior, actor, Policy(actor.design).weights())
        game.close()
        size = len(pickle.dumps(batch := collector.take_batch(behavior))) / batch.steps
        micro = 1e6 * timers["learning"]["total"] / learnt
        print(f"{name}: {size:,.0f} bytes a step, and {micro:,.0f} microseconds of the learner")


def sweep(peers):
    config = peers.config("ppo/3DBall", max_steps=100_000)
    (written := peers.folder / "a.yaml").write_text(yaml.safe_dump(config))
    line = [sys.executable, "-m", "rollick", "sweep", written, "--env", "3DBall", "--seed", "100"]
    line += ["--trials", "16", "--jobs", "2", "--results-dir", peers.folder]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as first:
        assert any("Trial 3" in said for said in first.stdout)
        first.send_signal(signal.SIGKILL)
    subprocess.run(line, check=True)
    trials = list(csv.DictReader((peers.folder / "sweep/trials.csv").read_text().splitlines()))
    assert len(trials) == 16
    confirm(peers, yaml.safe_load((peers.folder / "sweep/best.yaml").read_text()))


def confirm(peers, best):
    """By the first checkpoint whose model scores 95.

    The running mean would not do: its 100 episodes alone take 95,000 steps.
    """

    def steps(config, seed):
        often = {"checkpoint_interval": 5000, "keep_checkpoints": 0, "stop_at_reward": 95}
        config["behaviors"]["3DBall"] |= often
        flags = {"env": "3DBall", "seed": seed, "quiet": True}
        run = rollick.train(config, results_dir=peers.folder, force=True, **flags).folder
        for step, model in teams.models(run, "3DBall").items():
            if rollick.evaluate(model, num_areas=100, **flags)["3DBall"]["mean_return"] >= 95:
                return step
        return float("inf")

    found, unity = ([steps(x, seed) for seed in SEEDS] for x in (best, peers.config("ppo/3DBall")))
    ratio = statistics.median(found) / statistics.median(unity)
    print(f"Steps to 95 with best.yaml, {found}, and with Unity's file, {unity}: {ratio:.2f}")


def main():
    checks = {x.__name__: x for x in (ball, self_play, workers, lost_node, rows, sweep)}
    parser = Peers.parser(__doc__)
    parser.add_argument("checks", nargs="*", default=list(checks), help=", ".join(checks))
    options = parser.parse_args()
    if list(psutil.net_if_addrs()) != ["lo"]:
        shell = ["sh", "-c", 'ip link set lo up; exec "$@"', "sh", sys.executable]
        shell += sys.orig_argv[1:]
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", *shell])
    for name in options.checks:
        checks[name](Peers(options))


if __name__ == "__main__":
    main()
