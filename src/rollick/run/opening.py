"""What a run needs started: its game (the Editor, a build or a built-in one), and its workshop."""

from pathlib import Path

from rollick.config.options import EnvSettings
from rollick.config.run import RunSettings
from rollick.config.section import closest
from rollick.core.environment import Environment
from rollick.core.errors import ConfigError, GameError
from rollick.games.catalog import GAMES
from rollick.games.environment import GameEnvironment
from rollick.run.workshop import LocalWorkshop, ProcessWorkshop, Workshop
from rollick.store.folder import RunFolder
from rollick.unity.build import find_executable
from rollick.unity.environment import UnityEnvironment
from rollick.unity.player import EDITOR_PORT, PlayerOptions
from rollick.unity.process import Launch, RestartLimits
from rollick.unity.side_channels import Engine

_LAST_PORT = 65535


def open_environment(settings: RunSettings, folder: RunFolder, host: str | None) -> Environment:
    env = settings.env_settings
    if not env.env_path:
        if env.num_envs > 1:
            raise ConfigError("--num-envs needs a build, named with --env: there is one Editor.")
        return UnityEnvironment([_player(settings, host, 0, None)])
    if executable := find_executable(env.env_path):
        if env.base_port + env.num_envs - 1 > _LAST_PORT:
            raise ConfigError(f"The players' ports would pass {_LAST_PORT}. Lower --base-port.")
        launches = [_launch(settings, folder, i, executable) for i in range(env.num_envs)]
        return UnityEnvironment([_player(settings, host, *pair) for pair in enumerate(launches)])
    return _built_in(env.env_path, env)


def open_workshop(settings: RunSettings) -> Workshop:
    in_turns = settings.torch_settings.no_overlap or settings.checkpoint_settings.inference
    return LocalWorkshop() if in_turns else ProcessWorkshop()


def _built_in(name: str, env: EnvSettings) -> Environment:
    if name not in GAMES:
        similar = closest(name, GAMES)
        raise GameError(
            f"There is no build for this system at {Path(name).absolute()}, and no built-in game "
            f"of that name. " + (f"Did you mean `{similar}`?" if similar else "Check --env.")
        )
    if "num_areas" not in env.model_fields_set:
        env.num_areas = GAMES[name].default_areas
    return GameEnvironment(GAMES[name](env.num_areas * env.num_envs, env.seed))


def _player(
    settings: RunSettings, host: str | None, index: int, launch: Launch | None
) -> PlayerOptions:
    env = settings.env_settings
    window = settings.engine_settings.model_dump(exclude={"no_graphics", "no_graphics_monitor"})
    return PlayerOptions(
        port=env.base_port + index if launch else EDITOR_PORT,
        launch=launch,
        host=host,
        seed=(env.seed + index) % 2**31,
        areas=env.num_areas,
        # People take their time to press Play, and pause the Editor.
        timeout=env.timeout_wait if launch or "timeout_wait" in env.model_fields_set else None,
        engine=Engine(**window),
        picture_order=env.picture_order,
    )


def _launch(settings: RunSettings, folder: RunFolder, index: int, executable: Path) -> Launch:
    env, engine = settings.env_settings, settings.engine_settings
    limits = (
        env.max_lifetime_restarts,
        env.restarts_rate_limit_n,
        env.restarts_rate_limit_period_s,
    )
    return Launch(
        executable,
        folder.player_log(index),
        tuple(env.env_args or ()),
        graphics=not (engine.no_graphics or (engine.no_graphics_monitor and index > 0)),
        show_output=settings.debug,
        restarts=RestartLimits(*limits),
    )
