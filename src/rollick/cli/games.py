"""The commands for games in Python: `rollick games`, `watch`, `play` and `serve`."""

import argparse
import random
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from rollick.adapters.loading import FORMS, load_game
from rollick.core.environment import Environment
from rollick.core.errors import GameError, UsageError
from rollick.core.system.plugins import GAME, plugins
from rollick.evaluation.settings import conditions_of
from rollick.games.catalog import GAMES
from rollick.games.environment import GameEnvironment
from rollick.games.game import Game
from rollick.unity.player import EDITOR_PORT

if TYPE_CHECKING:
    from rollick.evaluation.play.match import MatchRunner
    from rollick.evaluation.play.players import Roster


def list_games() -> None:
    """List the built-in games."""
    print(f"{'Game':<21}{'Benchmark':>9}")
    for name, entry in GAMES.items():
        print(f"{name:<21}{entry.benchmark or '':>9}  {entry.about}")
    for plugin in plugins(GAME).values():
        print(f"{plugin.name:<30}  A plugin, in {plugin.module}")


def add_watch_arguments(parser: argparse.ArgumentParser) -> None:
    _add_game_arguments(parser)
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="write a GIF or video, with no window"
    )
    parser.add_argument(
        "--seconds", type=float, default=10, help="its length (default: %(default)s)"
    )


def watch(game: str, models: list[str], seed: int | None, out: Path | None, seconds: float) -> None:
    """Watch a game being played: a built-in one, or one in Python that can draw itself."""
    from rollick.evaluation.watching import Window, frames, screen_of, write_video

    runner, roster = _start(game, models, seed)
    environment = runner.environment
    with closing(environment):
        environment.reset()  # Some games add their agents only now.
        if not (screen := screen_of(environment)):
            raise GameError(f"{game} cannot draw itself. Give its agent, or its `Game`, a `draw`.")
        if out:
            write_video(frames(screen, runner, roster), out, screen.seconds, seconds)
            print(f"Wrote {out}.")
        else:
            Window(game).show(frames(screen, runner, roster), screen.seconds)


def add_play_arguments(parser: argparse.ArgumentParser) -> None:
    _add_game_arguments(parser)
    parser.add_argument("--record", type=Path, metavar="FILE.demo", help="record your play")


def play(game: str, models: list[str], seed: int | None, record: Path | None) -> None:
    """Play a built-in game by keyboard. The models play any other agents."""
    from rollick.evaluation.watching import KeyboardPlayer, Window

    runner, roster = _start(game, models, seed)
    environment = runner.environment
    if not isinstance(environment, GameEnvironment):
        raise GameError("Only a built-in game, or a subclass of `Game`, is played by keyboard.")
    if not (played := environment.game).keys:
        raise UsageError(f"{game} has too many actions for a keyboard.")
    if record and (record.exists() or not record.parent.is_dir()):
        raise UsageError(f"--record needs a new file in a folder that exists, and {record} is not.")
    print(f"The keys are {', '.join(played.keys)}, or the arrows. Escape ends the game.")
    window = Window(game)
    with closing(KeyboardPlayer(played, window.keys, record)) as player:
        window.show(player.join(runner, roster), played.seconds)


def add_serve_arguments(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = False
    parser.set_defaults(ignores_other_arguments=True)
    parser.add_argument("game", help=FORMS)
    parser.add_argument(
        "--mlagents-port",
        type=int,
        default=EDITOR_PORT,
        metavar="P",
        help="the trainer's port (default: the Editor's)",
    )
    parser.add_argument("--num-areas", type=int, metavar="N", help="overrule the trainer's number")


def serve(game: str, mlagents_port: int, num_areas: int | None) -> None:
    """Stand in for Unity, so that any ML-Agents trainer can train a Python game."""
    from rollick.unity import client

    load_game(game, 1, 0).close()  # A wrong name need not wait for a trainer.
    # A trainer asks for one area unless it is told otherwise, and a scene then keeps its own.
    with suppress(KeyboardInterrupt):  # That is how a server is ended.
        client.serve(
            lambda areas, seed: load_game(game, num_areas or (areas if areas > 1 else None), seed),
            mlagents_port,
        )


def _add_game_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("game", help="see `rollick games`; or file.py:name")
    parser.add_argument(
        "models",
        nargs="*",
        metavar="MODEL",
        help="as for `eval` (default: the heuristic, or random)",
    )
    parser.add_argument("--seed", type=int, metavar="N", help="the same seed gives the same game")


def _start(name: str, models: list[str], seed: int | None) -> tuple["MatchRunner", "Roster"]:
    from rollick.evaluation.models import read_player
    from rollick.evaluation.play.match import MatchRunner
    from rollick.evaluation.play.players import HEURISTIC, RANDOM, PlayerName, Roster

    seed = random.randrange(10000) if seed is None else seed % 2**31
    environment = load_game(name, 1, seed)
    default = HEURISTIC if _has_heuristic(environment) else RANDOM
    names = list(map(PlayerName.parse, models or [default.name]))
    environment.set_parameters(conditions_of([x.path for x in names if x.is_model]))
    return MatchRunner(environment, seed), Roster(names, read_player)


def _has_heuristic(environment: Environment) -> bool:
    from rollick.sdk import Agent
    from rollick.sdk.environment import AcademyEnvironment

    if isinstance(environment, AcademyEnvironment) and (agent := environment.drawing_agent):
        return type(agent).heuristic is not Agent.heuristic
    if isinstance(environment, GameEnvironment):
        return type(environment.game).heuristic is not Game.heuristic
    return False
