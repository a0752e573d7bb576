"""The built-in games by name, and the configuration that comes with each."""

from pathlib import Path

from rollick.games.ball import Ball
from rollick.games.basic import Basic
from rollick.games.game import Game

GAMES: dict[str, type[Game]] = {Ball.name: Ball, Basic.name: Basic}


def bundled_config(name: str) -> Path:
    return Path(__file__).with_name("configs") / f"{name}.yaml"
