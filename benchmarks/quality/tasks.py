"""The games of `learning.py`: each with the score to reach, the steps allowed, and its exam."""

from pathlib import Path
from typing import NamedTuple

import rollick
from rollick.games.catalog import GAMES

EPISODES, MODELS_SCORED = 64, 5
MAX_EPISODE_STEPS = 5000
MAX_STEPS = 10**9
"""A run is told this, and ended from outside, so that it can be made longer."""


class Task(NamedTuple):
    """A score, and the steps allowed for it.

    Attributes:
        settings: What `auto` must be told.
        env: The game, unless the task's name says it. `{games}` stands for `--games-folder`.
        areas: By default, as many as Unity's own scene has.
        episodes: Those of its exam. Where each is won or lost, one says little.
        opponent: What the model plays against in its exam.
        parameters: The environment parameters of its exam.
        curriculum: The environment parameters of its training, as in a configuration.
        statistic: The game's own statistic that is the score, in place of the return.
    """

    score: float
    steps: int
    settings: dict | None = None
    env: str | None = None
    areas: int | None = None
    episodes: int = EPISODES
    opponent: str | None = None
    parameters: dict | None = None
    curriculum: dict | None = None
    statistic: str | None = None

    def marks(self, length):
        """The steps at which a run of this many times the steps allowed is scored."""
        interval = self.steps // MODELS_SCORED
        return range(interval, round(length * self.steps) + 1, interval)


def lessons(behavior, values, ends):
    """A curriculum in which each value holds until a step. The last one has no end."""
    made = [{"name": f"Lesson{index}", "value": value} for index, value in enumerate(values)]
    for lesson, end in zip(made, ends, strict=False):
        criteria = {"behavior": behavior, "measure": "progress", "threshold": end / MAX_STEPS}
        lesson["completion_criteria"] = criteria
    return {"curriculum": made}


def uniform(low, high):
    return {"sampler_type": "uniform", "sampler_parameters": {"min_value": low, "max_value": high}}


# These are Unity's lessons. Each takes the same share of the steps allowed as of Unity's budget.
WALLS = lessons(
    "BigWallJump", [uniform(0, 4), uniform(4, 7), uniform(6, 8), 8], [200_000, 600_000, 1_000_000]
)
TILES = lessons("Sorter", range(2, 21, 2), [450_000, *range(600_000, 1_125_001, 75_000)])
SELF_PLAY = {"self_play": {}}
TASKS = {
    "3DBall": Task(95, 20_000),
    "3DBallHard": Task(95, 25_000),
    "PushBlock": Task(4.5, 40_000, episodes=256),
    "SmallWallJump": Task(0.8, 100_000, episodes=512),
    "Crawler": Task(2000, 3_000_000),
    "Hallway": Task(0.7, 500_000, {"network_settings": {"memory": {"sequence_length": 32}}}),
    "Pyramids": Task(1.75, 750_000),
    "GridWorld": Task(0.8, 100_000),
    "FoodCollector": Task(10, 50_000),
    "GridFoodCollector": Task(10, 50_000),
    "DungeonEscape": Task(0.95, 250_000),
    "Reacher": Task(30, 250_000),
    "SoccerTwos": Task(0.8, 500_000, SELF_PLAY),
    "GridWorldColab": Task(0.8, 60_000),
    "Worm": Task(800, 300_000),
    "Walker": Task(1000, 6_000_000),
    "BigWallJump": Task(0.8, 2_000_000, episodes=512, curriculum={"big_wall_height": WALLS}),
    "PushBlockCollab": Task(8, 3_000_000),
    "Sorter": Task(6, 1_500_000, episodes=256, curriculum={"num_tiles": TILES}),
    "Match3VectorObs": Task(38.5, 300_000),
    "Visual3DBall": Task(95, 100_000),
    "gym:Acrobot-v1": Task(-100, 25_000),
    "gym:Pendulum-v1": Task(-200, 10_000),
    "gym:LunarLanderContinuous-v3": Task(200, 50_000),
    "gym:HalfCheetah-v5": Task(6500, 80_000),
    "NearSnake": Task(14, 15_000, env="{games}/snake.py:NearSnake", areas=8),
    "Snake": Task(14, 120_000, env="{games}/snake.py:Snake", areas=8),
    "Shooter5": Task(28, 25_000, env="{games}/shooter.py:Shooter5", areas=8),
    "Shooter": Task(25, 100_000, env="{games}/shooter.py:Shooter", areas=8),
    "NitroRacer": Task(
        0.95, 15_000, env="{games}/racer.py:NitroRacer", parameters={"unseen": 1}, statistic="Lap"
    ),
    "ConnectFour": Task(
        0.2,
        300_000,
        SELF_PLAY,
        "{games}/connect4.py:table",
        areas=64,
        episodes=256,
        opponent="heuristic",
    ),
    "Breakout": Task(8, 35_000, env="{games}/arcade.py:Breakout", areas=8),
    "SpaceInvaders": Task(30, 100_000, env="{games}/arcade.py:SpaceInvaders", areas=8),
}


def env_of(game, task, games: Path):
    return task.env.format(games=games) if task.env else game


def areas_of(game, task):
    return task.areas or (GAMES[game].load().default_areas if game in GAMES else 4)


def examine(game, task, env, model):
    """Score a model on fresh episodes: the first team's mean return, or else its group's."""
    sides = GAMES[game].load().sides if game in GAMES else []
    is_grouped = bool(sides) and sides[0].grouped
    seats = len(GAMES[game].load().seats) if sides and not is_grouped else 1
    rivals = [task.opponent] if task.opponent else ["random"] * len(sides[1:])
    behavior = model.parent.name
    found = rollick.evaluate(
        f"{behavior}={model}",
        *rivals,
        env=env,
        episodes=task.episodes,
        num_areas=EPISODES // seats,
        max_length=MAX_EPISODE_STEPS,
        parameters=task.parameters,
        seed=1000,
        quiet=True,
    )[behavior]
    if task.statistic:
        return found["statistics"][task.statistic]
    return found["mean_group_return" if is_grouped else "mean_return"]
