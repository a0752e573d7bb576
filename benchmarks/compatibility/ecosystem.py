"""Does Rollick work with other trainers, Gymnasium, and Unity's models and recordings?

`sb3` needs `stable-baselines3` in this environment.
"""

import re
import time

import numpy as np

import rollick
from benchmarks.support.peers import REPOSITORY, Peers
from rollick.adapters.loading import load_game

# By game: its models, and the episodes to play.
MODELS = {
    **{
        name: ([name], 200)
        for name in ("Basic", "GridWorldColab", "PushBlock", "Hallway", "Pyramids")
    },
    **{name: ([name], 200) for name in ("DungeonEscape", "Sorter", "SmallWallJump", "BigWallJump")},
    "3DBall": (["3DBall"], 40_000),  # Its mean turns on the one ball in a hundred that it drops.
    "3DBallHard": (["3DBallHard"], 4000),
    **{name: ([name], 20) for name in ("PushBlockCollab", "GridFoodCollector")},
    "SoccerTwos": (["SoccerTwos", "random"], 200),
}


def served(peers, options):
    """ML-Agents trains the built-in 3DBall, with Unity's configuration."""
    config = peers.config("ppo/3DBall", max_steps=160_000)
    build = peers.script("Served", "-m", "rollick", "serve", "3DBall")
    assert not peers.start("mlagents", "served", config, "--env", build, "--seed", 1).wait()
    log = peers.log("served")
    print(
        "ML-Agents' mean rewards on `rollick serve 3DBall`:",
        *re.findall(r"Mean Reward: (\d+\.\d)", log),
    )


def sb3(peers, options):
    from stable_baselines3 import PPO
    from stable_baselines3.common.evaluation import evaluate_policy

    game = {"env_args": ["--scene", "rays", "--agents", 1], "base_port": options.port}
    with rollick.gym_env(peers.build, **game) as env:
        model = PPO("MultiInputPolicy", env, n_steps=1024, learning_rate=1e-3, seed=1)
        before = evaluate_policy(model, env, 50, deterministic=False, warn=False)[0]
        after = evaluate_policy(model.learn(15_000), env, 50, deterministic=False, warn=False)[0]
    print(f"Stable-Baselines3 on the stand-in's `rays`: {before:.2f} before, and {after:.2f} after")


def gym(peers, options):
    for name, game in {"cartpole": "gym:CartPole-v1", "pendulum": "gym:Pendulum-v1"}.items():
        flags = {"run_id": name, "results_dir": peers.folder, "seed": 1, "quiet": True}
        results = rollick.train(REPOSITORY / f"examples/{name}.yaml", **flags)
        (score,) = rollick.evaluate(results.folder, env=game, num_areas=20, seed=1).values()
        print(f"{game}: {score['mean_return']:.1f}")


def models(peers, options):
    for name, (files, episodes) in MODELS.items():
        given = [x if x == "random" else peers.shared / f"unity/models/{x}.onnx" for x in files]
        areas = episodes // 5 if "Food" in name else episodes
        (score,) = rollick.evaluate(
            *given, env=name, episodes=episodes, num_areas=areas, seed=1
        ).values()
        wins = f", {score['wins'] / episodes:.0%} wins" if "wins" in score else ""
        print(f"{name}: {score['mean_return'] + score['mean_group_return']:.2f}{wins}", flush=True)


def clones(peers, options):
    for demo, game in {"ExpertBasic": "Basic", "test": "3DBall", "Expert3DBall": "3DBall"}.items():
        cloning = {"demo_path": str(peers.shared / f"unity/demos/{demo}.demo")}
        settings = {"trainer_type": "bc", "behavioral_cloning": cloning, "max_steps": 200_000}
        flags = {"run_id": demo, "results_dir": peers.folder, "seed": 1, "quiet": True}
        folder = rollick.train({"behaviors": {game: settings}}, **flags).folder
        score = rollick.evaluate(folder, env=game, num_areas=100, seed=1)[game]["mean_return"]
        print(f"A clone of {demo}.demo scores {score:.2f} in {game}")


def games(peers, options):
    """The games alone, with random actions, in seconds of this one core."""
    rng = np.random.default_rng(0)
    for name in ("3DBall", "PushBlock", "SoccerTwos", "GridWorld"):
        rates = {}
        for areas in (1, 64, 640):
            environment, decisions = load_game(name, areas, 0), 0
            environment.reset()
            start = time.process_time()
            while (spent := time.process_time() - start) < 1.5:
                actions = {
                    team: step.idle_actions() for team, step in environment.receive().items()
                }
                for continuous, discrete in actions.values():
                    continuous[:], decisions = (
                        rng.uniform(-1, 1, continuous.shape),
                        decisions + len(discrete),
                    )
                    discrete[:] = rng.random(discrete.shape) * environment.game.actions.branches
                environment.send(actions)
            rates[areas] = f"{decisions / spent:,.0f}"
        print(f"{name}: {rates[64]} decisions/s at 64 areas, and {rates[640]} at 640")


def main():
    checks = {check.__name__: check for check in (served, sb3, gym, models, clones, games)}
    parser = Peers.parser(__doc__)
    parser.add_argument("checks", nargs="*", default=list(checks), help=", ".join(checks))
    options = parser.parse_args()
    for name in options.checks:
        checks[name](Peers(options), options)


if __name__ == "__main__":
    main()
