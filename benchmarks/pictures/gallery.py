"""What do the built-in games look like?

It draws `docs/gallery.webp`.
"""

import argparse
import itertools
from pathlib import Path

from PIL import Image, ImageDraw

from rollick.adapters.loading import load_game
from rollick.evaluation.play.match import MatchRunner

NAMES = (
    *("Basic", "3DBall", "GridWorld", "RollerBall", "PushBlock", "PushBlockCollab", "Hallway"),
    *("BigWallJump", "Pyramids", "FoodCollector", "SoccerTwos", "StrikersVsGoalie", "Tennis"),
    *("Bouncer", "Reacher", "DungeonEscape", "Sorter", "Match3", "Crawler", "Walker", "Worm"),
)
COLUMNS, WIDTH, HEIGHT = 7, 240, 180


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    sheet = Image.new("RGB", (COLUMNS * WIDTH, len(NAMES) // COLUMNS * HEIGHT))
    for index, name in enumerate(NAMES):
        environment = load_game(name, 1, seed=2)
        list(itertools.islice(MatchRunner(environment, 0).steps(), 5))
        picture = environment.game.draw(0).resize((WIDTH, HEIGHT), Image.Resampling.LANCZOS)
        style = {"font_size": 15, "stroke_width": 2, "stroke_fill": "white", "anchor": "ms"}
        ImageDraw.Draw(picture).text((WIDTH / 2, HEIGHT - 5), name, "black", **style)
        sheet.paste(picture, (index % COLUMNS * WIDTH, index // COLUMNS * HEIGHT))
    sheet.save(Path(__file__).resolve().parents[2] / "docs/gallery.webp", quality=80)


if __name__ == "__main__":
    main()
