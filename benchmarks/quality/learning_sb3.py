"""How many game steps does Stable-Baselines3 take, beside `auto`?

    python -m benchmarks.quality.learning_sb3 Pendulum-v1 sac

It trains with the settings that RL Baselines3 Zoo has tuned for the game, and adds its curve to the
folder of `learning.py`. Its policy is scored without noise, as the Zoo does, which favours it.
"""

import argparse
import time
from pathlib import Path

import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from benchmarks.learning import FOLDER, Record
from benchmarks.quality.tasks import EPISODES, TASKS

LANDER, CHEETAH = "LunarLanderContinuous-v3", "HalfCheetah-v5"
ZOO = {
    ("Pendulum-v1", "sac"): {"learning_rate": 1e-3},
    ("Pendulum-v1", "ppo"): {
        "copies": 4,
        "n_steps": 1024,
        "gamma": 0.9,
        "learning_rate": 1e-3,
        "use_sde": True,
        "sde_sample_freq": 4,
    },
    (LANDER, "sac"): {
        "planned_steps": 500_000,
        "learning_rate": lambda left: 7.3e-4 * left,
        "tau": 0.01,
        "learning_starts": 10_000,
        "policy_kwargs": {"net_arch": [400, 300]},
    },
    (LANDER, "ppo"): {
        "copies": 16,
        "n_steps": 1024,
        "gae_lambda": 0.98,
        "gamma": 0.999,
        "n_epochs": 4,
        "ent_coef": 0.01,
    },
    (CHEETAH, "sac"): {"learning_starts": 10_000},
    (CHEETAH, "ppo"): {
        "normalize": True,
        "n_steps": 512,
        "gamma": 0.98,
        "gae_lambda": 0.92,
        "n_epochs": 20,
        "learning_rate": 2.0633e-5,
        "ent_coef": 4.01762e-4,
        "vf_coef": 0.58096,
        "clip_range": 0.1,
        "max_grad_norm": 0.8,
        "policy_kwargs": {
            "log_std_init": -2,
            "ortho_init": False,
            "activation_fn": torch.nn.ReLU,
            "net_arch": [256, 256],
        },
    },
}


class Scoring(BaseCallback):
    """Scores the model at each mark, and ends the training at the last."""

    def __init__(self, game, record, marks):
        super().__init__()
        self.game, self.record, self.marks = game, record, list(marks)
        self.began = time.process_time()

    def _on_step(self):
        if self.num_timesteps >= self.marks[0]:
            spent = time.process_time() - self.began
            games = make_vec_env(self.game, EPISODES, seed=1000)
            if trained := self.model.get_vec_normalize_env():
                games = VecNormalize(games, training=False, norm_reward=False)
                games.obs_rms = trained.obs_rms
            self.record.ms = 1000 * spent / self.num_timesteps
            self.record.add(self.marks.pop(0), evaluate_policy(self.model, games, EPISODES)[0])
            self.began = time.process_time() - spent
        return bool(self.marks)


def measure(game, trainer, seed, options):
    task = TASKS[f"gym:{game}"]
    record = Record(options.folder, f"gym:{game}", task.score, f"sb3-{trainer}", seed)
    marks, settings = task.marks(options.length), dict(ZOO[game, trainer])
    if marks[-1] not in record.scores:
        games = make_vec_env(game, settings.pop("copies", 1), seed)
        if settings.pop("normalize", False):
            games = VecNormalize(games, gamma=settings["gamma"])
        steps = settings.pop("planned_steps", marks[-1])
        model = {"ppo": PPO, "sac": SAC}[trainer]("MlpPolicy", games, seed=seed, **settings)
        model.learn(steps, Scoring(game, record, marks))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=sorted({game for game, _ in ZOO}))
    parser.add_argument("trainers", nargs="+", choices=["ppo", "sac"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--length", type=float, default=1)
    parser.add_argument("--folder", type=Path, default=FOLDER)
    options = parser.parse_args()
    torch.set_num_threads(1)
    for trainer in options.trainers:
        for seed in options.seeds:
            measure(options.game, trainer, seed, options)


if __name__ == "__main__":
    main()
