"""The built-in games by name, and the configuration that comes with each."""

import pkgutil
from pathlib import Path
from typing import NamedTuple

from rollick.games.game import Game


class Entry(NamedTuple):
    """A built-in game. `benchmark` is the mean reward, or group reward, that Unity publishes."""

    where: str
    benchmark: float | None
    about: str

    def load(self) -> type[Game]:
        """Import the game's class. This is put off, since Numba and MuJoCo are slow to import."""
        game: type[Game] = pkgutil.resolve_name(f"rollick.games.{self.where}")
        return game


GAMES = {
    "Basic": Entry("basic:Basic", 0.93, "Walk to the large goal"),
    "3DBall": Entry("ball:Ball", 100, "Balance a ball on a cube"),
    "3DBallHard": Entry("ball:HardBall", 100, "The same, without seeing its velocity"),
    "Visual3DBall": Entry("ball:VisualBall", 100, "The same, through a camera"),
    "GridWorld": Entry("grid_world:GridWorld", 0.8, "Step on the mark that the goal names"),
    "GridWorldColab": Entry("grid_world:ColabGridWorld", 0.8, "Step on the plus"),
    "RollerBall": Entry("roller_ball:RollerBall", None, "Roll to the cube"),
    "PushBlock": Entry("push_block:PushBlock", 4.5, "Push the block to the goal"),
    "PushBlockCollab": Entry("push_block:Collab", 11, "Push heavy blocks together"),
    "Hallway": Entry("hallway:Hallway", 0.7, "Remember a symbol, and find its twin"),
    "WallJump": Entry("wall_jump:WallJump", 0.8, "Get over a wall, with two behaviors"),
    "SmallWallJump": Entry("wall_jump:SmallWallJump", 0.8, "Jump over a low wall"),
    "BigWallJump": Entry("wall_jump:BigWallJump", 0.8, "Push a block to a high wall, and jump"),
    "Pyramids": Entry("pyramids:Pyramids", 1.75, "Find the switch, and then the gold"),
    "FoodCollector": Entry("food:FoodCollector", 10, "Eat green food, and no red"),
    "GridFoodCollector": Entry("food:GridFoodCollector", 10, "The same, seeing a grid"),
    "VisualFoodCollector": Entry("food:VisualFoodCollector", 10, "The same, through a camera"),
    "SoccerTwos": Entry("soccer:SoccerTwos", None, "Two against two"),
    "StrikersVsGoalie": Entry("soccer:StrikersVsGoalie", None, "Two strikers against a goalie"),
    "Tennis": Entry("tennis:Tennis", None, "One against one"),
    "Bouncer": Entry("bouncer:Bouncer", 10, "Jump to the target, deciding at each landing"),
    "Reacher": Entry("reacher:Reacher", 30, "Keep a hand in a moving sphere"),
    "DungeonEscape": Entry("dungeon:DungeonEscape", 1, "One falls for the key, and the rest flee"),
    "Sorter": Entry("sorter:Sorter", None, "Touch the tiles in ascending order"),
    "Match3": Entry("match3:Match3", 38.5, "Make lines of three, with two behaviors"),
    "Match3VectorObs": Entry("match3:VectorMatch3", 38.5, "The one that sees vectors"),
    "Match3VisualObs": Entry("match3:VisualMatch3", 39.5, "The one that sees pictures"),
    "Crawler": Entry("crawler:Crawler", 3000, "Run to the target on four legs"),
    "Walker": Entry("walker:Walker", 2500, "Walk to the target on two"),
    "Worm": Entry("worm:Worm", 800, "Wriggle to the target"),
}


def bundled_config(name: str) -> Path:
    return Path(__file__).with_name("configs") / f"{name}.yaml"
