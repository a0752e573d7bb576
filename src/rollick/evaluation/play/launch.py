"""Starting the game that `--env` names: the Editor, a build, or one in Python."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from rollick.adapters.loading import FORMS, is_python_game, load_game
from rollick.config.sections.run import RunSettings
from rollick.config.sections.section import closest
from rollick.core.environment import Environment
from rollick.core.errors import ConfigError, GameError
from rollick.core.supervisor import Supervisor
from rollick.games.catalog import GAMES
from rollick.unity.build import find_executable
from rollick.unity.environment import UnityGameEnvironment
from rollick.unity.player import EDITOR_PORT, PlayerOptions
from rollick.unity.process import Launch
from rollick.unity.server import free_port
from rollick.unity.side_channels import EngineConfig

_LAST_PORT = 65535


def open_environment(
    settings: RunSettings, host: str | None = None, log: Callable[[int], Path] | None = None
) -> Environment:
    """Start the game that the settings name. `log` gives each player's log file by its number."""
    env, name = settings.env_settings, settings.env_settings.env_path
    if not name:
        if env.num_envs > 1:
            raise ConfigError("--num-envs needs a build, named with --env: there is one Editor.")
        return _players(settings, host, [], None)
    is_script = is_python_game(name) and not os.access(name, os.X_OK)
    if not is_script and (executable := find_executable(name)):
        program = [str(executable)]
    elif is_python_game(name) and env.num_envs > 1:
        program = [sys.executable, "-P", "-m", "rollick", "serve", name]
        log = None
        load_game(name, 1, env.seed).close()  # So that a wrong name is reported once, and here.
    else:
        return _in_this_process(name, settings)
    if env.base_port + env.num_envs - 1 > _LAST_PORT:
        raise ConfigError(f"The players' ports would pass {_LAST_PORT}. Lower --base-port.")
    return _players(settings, host, program, log)


def _in_this_process(name: str, settings: RunSettings) -> Environment:
    env = settings.env_settings
    if not (name in GAMES or is_python_game(name)):
        similar = closest(name, GAMES)
        fix = f"Did you mean `{similar}`?" if similar else f"--env takes a build, {FORMS}."
        raise GameError(
            f"There is no build for this system at {Path(name).absolute()}, and no built-in game "
            f"of that name. {fix}"
        )
    if name in GAMES and "num_areas" not in env.model_fields_set:
        env.num_areas = GAMES[name].load().default_areas
    areas = env.num_areas if "num_areas" in env.model_fields_set else None
    return load_game(name, areas, env.seed, env.num_envs)


def _players(
    settings: RunSettings, host: str | None, program: list[str], log: Callable[[int], Path] | None
) -> Environment:
    """Start the copies of `program` under a supervisor. Without one, wait for the Editor."""
    env, engine, players = settings.env_settings, settings.engine_settings, []
    for index in range(env.num_envs):
        launch = Launch(
            tuple(program),
            log(index) if log else None,
            tuple(env.env_args or ()),
            graphics=not (engine.no_graphics or (engine.no_graphics_monitor and index > 0)),
            show_output=settings.debug,
        )
        port = env.base_port + index if env.base_port else free_port()
        options = PlayerOptions(
            port=port if program else (env.editor_port or EDITOR_PORT),
            launch=launch if program else None,
            host=host,
            seed=(env.seed + index) % 2**31,
            areas=env.num_areas,
            # People take their time to press Play, and pause the Editor.
            timeout=env.timeout_wait if program or "timeout_wait" in env.model_fields_set else None,
            engine=EngineConfig(
                **engine.model_dump(exclude={"no_graphics", "no_graphics_monitor"})
            ),
            picture_order=env.picture_order,
        )
        players.append(options)
    return Supervisor(
        UnityGameEnvironment(players),
        env.max_lifetime_restarts,
        env.restarts_rate_limit_n,
        env.restarts_rate_limit_period_s,
    )
