"""How many steps do Rollick and ML-Agents need for groups, self-play and a curriculum?

Both train over the wire and keep every checkpoint. The count is that of the first whose ONNX
model reaches the target. In self-play, the opponent is the run's own earliest checkpoint.
"""

import statistics
import sys

from benchmarks.support.peers import REPOSITORY, TRAINERS, Peers

sys.path.append(str(REPOSITORY / "tests"))
import arenas

BASE = {
    "trainer_type": "ppo",
    "hyperparameters": {
        "batch_size": 64,
        "buffer_size": 512,
        "learning_rate": 5e-4,
        "learning_rate_schedule": "constant",
    },
    "network_settings": {"hidden_units": 64},
    "checkpoint_interval": 400,
    "keep_checkpoints": 1000,
}
SELF_PLAY = {"self_play": {"save_steps": 1000, "team_change": 3000, "swap_steps": 300, "window": 4}}
LESSONS = [{"name": str(digits), "value": float(digits)} for digits in (1, 2, 4, 12)]
for lesson in LESSONS[:-1]:
    lesson["completion_criteria"] = {"behavior": "Pupil", "threshold": 0.6, "min_lesson_length": 50}

# By scene: the behaviors in the order of their teams, their settings, and the target.
WORK = {
    "sacrifice": (["Crew"], {"trainer_type": "poca", "max_steps": 10000}, 0.9),
    "nim": (["Nim"], SELF_PLAY | {"max_steps": 14000}, 0.8),
    "chase": (["Hunter", "Hare"], SELF_PLAY | {"max_steps": 10000}, 0.8),
    "dictation": (["Pupil"], {"max_steps": 16000}, 0.8),
}


def models(run, behavior):
    return dict(
        sorted((int(path.stem.split("-")[1]), path) for path in run.glob(f"{behavior}/*-*.onnx"))
    )


def steps_to_target(run, scene):
    """Summed over the behaviors."""
    (behaviors, settings, target), game, total = WORK[scene], getattr(arenas, scene), 0
    for team, behavior in enumerate(behaviors):
        earliest = next(iter(models(run, behaviors[team - 1]).values()))
        scores = (
            (
                step,
                arenas.win_rate(game, team, model, earliest)
                if "self_play" in settings
                else arenas.success_rate(game, model),
            )
            for step, model in models(run, behavior).items()
        )
        total += next((step for step, score in scores if score > target), float("inf"))
    return total


def main():
    parser = Peers.parser(__doc__)
    parser.add_argument("work", nargs="*", default=list(WORK), help=", ".join(WORK))
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    peers = Peers(options)
    for scene in options.work:
        behaviors, settings, _ = WORK[scene]
        config = {"behaviors": dict.fromkeys(behaviors, BASE | settings)}
        if scene == "dictation":
            config["environment_parameters"] = {"digits": {"curriculum": LESSONS}}
        steps = {trainer: [] for trainer in TRAINERS}
        for seed in range(1, options.seeds + 1):
            for trainer in TRAINERS:
                flags = ["--seed", seed]
                run, report = peers.train(
                    trainer, f"{scene}-{trainer}-{seed}", config, ["--scene", scene], *flags
                )
                assert not report["violations"], report["violations"]
                steps[trainer].append(steps_to_target(run, scene))
        theirs, ours = map(statistics.median, steps.values())
        print(f"{scene}: {steps}; the medians' ratio is {ours / theirs:.2f}", flush=True)


if __name__ == "__main__":
    main()
