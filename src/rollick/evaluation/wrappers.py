"""Functions that open any game for another library. They take its flags, with `_` for `-`."""

from typing import Any

from rollick.adapters.gym_out import GymEnv, GymVectorEnv
from rollick.adapters.pettingzoo_out import PettingZooEnv
from rollick.adapters.session import Session
from rollick.config.load import load
from rollick.core.environment import Environment
from rollick.core.errors import UsageError
from rollick.evaluation.play.launch import open_environment


def gym_env(env: str | None = None, **flags: Any) -> GymEnv:
    """A game with one agent, as a Gymnasium `Env`. Without `env`, it waits for the Editor."""
    return GymEnv(_session(env, {"num_areas": 1} | flags))


def gym_vector_env(env: str | None = None, **flags: Any) -> GymVectorEnv:
    """A game with one behavior, as a Gymnasium `VectorEnv` with a place for each agent."""
    return GymVectorEnv(_session(env, flags))


def pettingzoo_env(env: str | None = None, **flags: Any) -> PettingZooEnv:
    """Any game, as a PettingZoo `ParallelEnv`."""
    return PettingZooEnv(_session(env, {"num_areas": 1} | flags))


def _session(env: str | None, flags: dict[str, Any]) -> Session:
    if int(flags.get("num_envs", 1)) > 1:
        raise UsageError("These adapters run one copy of a game. Ask for `num_areas` instead.")

    def start(**seed: Any) -> Environment:
        return open_environment(load(env=env, **flags | seed).seeded())

    # The Editor cannot be reopened with a seed, since closing it ends Play mode.
    return Session(start(), (lambda seed: start(seed=seed)) if env else None)
