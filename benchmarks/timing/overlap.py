"""Does a target take more steps if the game plays on during updates than with `--no-overlap`?"""

import statistics

from benchmarks.support.peers import Peers
from benchmarks.timing.rivals import summaries
from benchmarks.timing.side_by_side import WORK
from rollick.checkpoints.start.settings import read_settings

STEPS = {"ball": 170_000, "rays": 45_000}
PUSH_BLOCK_TARGET = 4.5


def steps_to_target(peers, name, run_id, *flags):
    """Each stops early. The schedules stay those of the whole configuration."""
    if name in STEPS:
        scene, target = WORK[name]
        frames = STEPS[name] // (12 if name == "ball" else 32)
        game = ["--scene", scene, "--target", target, "--frames", frames]
        _, report = peers.train("rollick", run_id, peers.config(name), game, *flags)
        return report.get("decisions_to_target", float("inf"))
    config = read_settings(name).model_dump(mode="json", include={"behaviors", "env_settings"})
    config["behaviors"][name]["stop_at_reward"] = PUSH_BLOCK_TARGET
    assert not peers.start("rollick", run_id, config, *flags).wait()
    log = peers.log(run_id)
    return summaries(log)[-1][1] if "has reached" in log else float("inf")


def main():
    parser = Peers.parser(__doc__)
    parser.add_argument("work", nargs="*", default=[*STEPS, "PushBlock"])
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    peers = Peers(options)
    for name in options.work:
        steps = [
            [
                steps_to_target(peers, name, f"{name}-{len(mode)}-{seed}", "--seed", seed, *mode)
                for seed in range(1, options.seeds + 1)
            ]
            for mode in ([], ["--no-overlap"])
        ]
        beside, in_turns = map(statistics.median, steps)
        print(f"{name}: {steps}; the medians' ratio is {beside / in_turns:.2f}", flush=True)


if __name__ == "__main__":
    main()
