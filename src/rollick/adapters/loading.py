"""A game that runs in Python, from the name that `--env` gives it."""

import importlib
import importlib.util
import inspect
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from rollick.core.environment import Environment
from rollick.core.errors import GameError
from rollick.core.system.plugins import GAME, load_plugin, plugins
from rollick.games.catalog import GAMES
from rollick.games.environment import GameEnvironment
from rollick.games.game import Game

FORMS = "a built-in game, file.py:name, module:name, gym:ID or pettingzoo:MODULE"


def is_python_game(name: str) -> bool:
    """Say whether `name` has the form of a Python game. `C:Game` is a path, and not a module."""
    forms = r"(gym|pettingzoo):.+|.+\.py(:\w*)?|\w[\w.]+:\w+"
    return bool(re.fullmatch(forms, name)) or (name not in GAMES and name.lower() in plugins(GAME))


def load_game(name: str, areas: int | None, seed: int, copies: int = 1) -> Environment:
    """Load a game. By default, a built-in one has as many areas as in Unity, and others one."""
    if name in GAMES:
        game = GAMES[name].load()
        return GameEnvironment(game((areas or game.default_areas) * copies, seed))
    if not is_python_game(name):
        raise GameError(f"`{name}` is not {FORMS}. `rollick games` lists the built-in ones.")
    if name.lower() in plugins(GAME):
        return _own(load_plugin(GAME, name.lower()), name, areas, seed)
    kind, _, rest = name.partition(":")
    if kind == "gym":
        if module_name := rest.rpartition(":")[0]:
            _import(module_name)  # Gymnasium would not look in the current folder.
        return _made(partial(_gym, rest), rest, areas or 1, seed)
    if kind == "pettingzoo":
        module = _import(rest)
        in_turns = ".classic." in f".{module.__name__}." or not hasattr(module, "parallel_env")
        make = _attribute(module, "env" if in_turns else "parallel_env")
        return _made(make, rest, areas or 1, seed)
    source, attribute = (name, "") if name.endswith(".py") else name.rsplit(":", 1)
    module = _run_file(Path(source)) if source.endswith(".py") else _import(source)
    return _own(_attribute(module, attribute), attribute, areas, seed)


def _own(maker: Any, name: str, areas: int | None, seed: int) -> Environment:
    from rollick.sdk import Agent
    from rollick.sdk.environment import AcademyEnvironment

    if inspect.isclass(maker) and issubclass(maker, Game):
        return GameEnvironment(maker(areas or maker.default_areas, seed))
    if inspect.isclass(maker) and issubclass(maker, Agent):
        return AcademyEnvironment(lambda area: area.add(maker()), areas or 1, seed)
    if not callable(maker):
        raise GameError(f"`{name}` must be a class or a function that makes the game.")
    named = inspect.signature(maker).parameters.values()
    needed = [x for x in named if x.default is x.empty and x.kind <= x.POSITIONAL_OR_KEYWORD]
    if all(x.name.endswith("config") for x in needed):
        return _made(lambda: maker(*map(_empty_config, needed)), name, areas or 1, seed)
    if inspect.isclass(maker) and hasattr(maker, "unwrapped"):  # Gymnasium's and PettingZoo's do.
        raise GameError(
            f"`{name}` needs {', '.join(f'`{x.name}`' for x in needed)}, which --env cannot give. "
            "Name a function that takes no argument and makes the game."
        )
    return AcademyEnvironment(maker, areas or 1, seed)


def _empty_config(parameter: inspect.Parameter) -> dict[str, Any] | None:
    """Give what asks a game for its defaults: None if its config is optional, or else no keys."""
    return None if re.search(r"\b(None|Optional)\b", str(parameter.annotation)) else {}


def _made(make: Callable[[], Any], name: str, areas: int, seed: int) -> Environment:
    import gymnasium
    import pettingzoo

    from rollick.adapters.gym_in import GymnasiumEnvironment
    from rollick.adapters.pettingzoo_in import PettingZooEnvironment

    if isinstance(first := make(), gymnasium.vector.VectorEnv):
        return GymnasiumEnvironment(name, first, seed)
    if isinstance(first, gymnasium.Env):
        vector = gymnasium.vector.SyncVectorEnv([lambda: first, *[make] * (areas - 1)])
        return GymnasiumEnvironment(name, vector, seed)
    if isinstance(first, pettingzoo.AECEnv | pettingzoo.ParallelEnv):
        return PettingZooEnvironment([first, *(make() for _ in range(areas - 1))], seed)
    raise GameError(
        f"`{name}` takes no `area`, so it should give a Gymnasium or PettingZoo environment, and "
        f"it gave {first!r}. A function that adds agents takes their `area`."
    )


def _gym(identifier: str) -> Any:
    import gymnasium

    try:
        return gymnasium.make(identifier)
    except (gymnasium.error.Error, ModuleNotFoundError) as error:
        raise GameError(f"Gymnasium cannot make `{identifier}`: {error}") from error


def _import(name: str) -> ModuleType:
    """Import a module, looking in the current folder too, as `python -m` does."""
    sys.path.append(str(Path.cwd()))
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise GameError(f"Cannot import `{name}`: {error}. Check --env, or install it.") from error


def _run_file(path: Path) -> ModuleType:
    """Import a file. It can import the files beside it, as it could if run as a script."""
    path = path.expanduser().absolute()
    spec = importlib.util.spec_from_file_location(f"rollick_game_{path.stem}", path)
    if not (path.is_file() and spec and spec.loader):
        raise GameError(f"There is no file {path}. Check --env.")
    sys.path.append(str(path.parent))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _attribute(module: ModuleType, name: str) -> Any:
    if not hasattr(module, name):
        own = (
            k for k, x in vars(module).items() if getattr(x, "__module__", "") == module.__name__
        )
        listed = ", ".join(f"`{other}`" for other in own) or "nothing"
        fault = f"has no `{name}`" if name else "needs a name after it, as in `game.py:Player`"
        raise GameError(f"{module.__file__} {fault}. It defines {listed}.")
    return getattr(module, name)
