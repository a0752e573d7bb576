"""A game that stays open while many models are measured in it."""

import itertools
import logging
import math
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import onnxruntime

from rollick import api
from rollick.config.load import Config
from rollick.config.run import RunSettings
from rollick.core.actor import Actor
from rollick.core.environment import GameClosed
from rollick.core.errors import GameError, ModelError, UsageError
from rollick.core.parameters import Sampler
from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Step, Team
from rollick.evaluation.episodes import MAX_LENGTH, Episode, EpisodeCounter
from rollick.evaluation.launch import open_environment
from rollick.evaluation.players import RANDOM, ActorSource, Player, make_actor, play, sources_for
from rollick.run.models import load_model
from rollick.terminal import printing

logger = logging.getLogger(__name__)

Lineup: TypeAlias = Callable[[Team], Player | Actor]
"""Says who plays each team."""
Measure: TypeAlias = Literal["wins", "return"]
ModelName: TypeAlias = str | os.PathLike[str]

_LEAST_STEPS_TO_MEET, _MOST_STEPS_TO_MEET = 50, 3000


class Evaluator:
    """Plays any number of matches in one game.

    Attributes:
        specs: Those of the teams that have appeared so far.
    """

    def __init__(
        self,
        settings: RunSettings,
        samplers: Mapping[str, Sampler],
        host: str | None,
        max_length: int,
        by: Measure | None,
        deterministic: bool,
    ) -> None:
        self.specs: dict[Team, BehaviorSpec] = {}
        self.seed = settings.env_settings.seed
        self.rng = np.random.default_rng(self.seed)
        self._settings, self._samplers, self._host = settings, samplers, host
        self._max_length, self._by, self._deterministic = max_length, by, deterministic
        self._load = cache(load_model)
        onnxruntime.set_seed(self.seed)
        self._open()

    @property
    def behaviors(self) -> dict[str, BehaviorSpec]:
        return {team.behavior: spec for team, spec in self.specs.items()}

    @property
    def measure(self) -> Measure:
        has_rivals = len({team.number for team in self.specs}) > 1
        if self._by == "wins" and not has_rivals:
            raise UsageError("--by wins needs a game of two teams.")
        return self._by or ("wins" if has_rivals else "return")

    def meet(self, has_all: Callable[[Collection[str]], bool] = bool) -> None:
        """Play at random for a moment, and longer if `has_all` still misses a behavior."""
        for count, _ in enumerate(filter(None, self.steps(lambda team: RANDOM))):
            enough = _LEAST_STEPS_TO_MEET if has_all(self.behaviors) else _MOST_STEPS_TO_MEET
            if count >= enough:
                return

    def restart(self, seed: int) -> None:
        """Start the game anew, so that one seed gives one set of episodes. The Editor plays on."""
        if self._settings.env_settings.env_path:
            self.close()
            self._settings.env_settings.seed = seed % 2**31
            self._open()

    def lineup(self, sources: Sequence[ActorSource]) -> Lineup:
        """Have each team played by the source that fits its behavior best."""

        def player(team: Team) -> Player:
            name = team.behavior
            if not (fitting := sources_for(name, self.behaviors, sources)):
                raise ModelError(
                    f"No model is given for the behavior `{name}`. "
                    f"Add `--with {name}=file.onnx`, or `--with {name}={RANDOM}`."
                )
            return sources[fitting[0]].player(name, self.specs[team], self._load)

        return player

    def actor(self, player: Player, team: Team, deterministic: bool = False) -> Actor:
        spec, deterministic = self.specs[team], deterministic or self._deterministic
        return make_actor(player, team, spec, self._environment, self.rng, deterministic)

    def steps(self, lineup: Lineup) -> Iterator[dict[Team, Step]]:
        """Start every episode afresh, and play for as long as the caller takes steps."""

        def new_actor(team: Team, steps: Mapping[Team, Step]) -> Actor:
            self.specs |= {team: step.spec for team, step in steps.items()}
            player = lineup(team)
            return player if callable(player) else self.actor(player, team)

        return play(self._environment, {}, new_actor)

    def scores(
        self, own: Lineup, others: Lineup, behaviors: Collection[str], episodes: int
    ) -> list[float]:
        """Let `own` play these behaviors, and give its score in each of about so many episodes.

        By wins, it plays each side in turn against `others`, for 1 a win and 0.5 a draw. By return,
        it plays all sides at once, and a group's return counts too.
        """
        teams = sorted(team for team in self.specs if team.behavior in behaviors)
        if self.measure == "return":
            lineup = _mixed(own, others, behaviors, None)
            played = self._episodes(lineup, teams, math.ceil(episodes / len(teams)))
            return [episode.reward + episode.group_reward for episode in played]
        sides, played = {team.number: team for team in teams}, []
        for side, team in sides.items():
            lineup = _mixed(own, others, behaviors, side)
            played += self._episodes(lineup, [team], math.ceil(episodes / len(sides)))
        return [(episode.result + 1) / 2 for episode in played]

    def close(self) -> None:
        self._environment.close()

    def _open(self) -> None:
        self._environment = open_environment(self._settings, self._host)
        self._environment.set_parameters(self._samplers)

    def _episodes(self, lineup: Lineup, teams: Sequence[Team], count: int) -> list[Episode]:
        counters = {team: EpisodeCounter(count, self._max_length) for team in teams}
        for steps in self.steps(lineup):
            for team in steps.keys() & counters.keys():
                counters[team].add(steps[team])
            if all(counter.is_complete for counter in counters.values()):
                break
        return [*itertools.chain.from_iterable(counter.finished for counter in counters.values())]


@contextmanager
def open_evaluator(
    models: Sequence[Path],
    *,
    by: Measure | None = None,
    deterministic: bool = False,
    max_length: int = MAX_LENGTH,
    config: Config = None,
    lesson: int | str | None = None,
    parameters: Mapping[str, float] | None = None,
    host: str | None = None,
    quiet: bool = False,
    **flags: Any,
) -> Iterator[Evaluator]:
    """Start the game that the flags name. A `lesson` may be one of the run of `models`."""
    if max_length < 1 or by not in (None, "wins", "return"):
        raise UsageError("--max-length must be at least 1, and --by must be `wins` or `return`.")
    with printing(logging.WARNING if quiet else logging.INFO):
        settings, samplers = api.game_settings(models, config, lesson, parameters, **flags)
        with closing(Evaluator(settings, samplers, host, max_length, by, deterministic)) as game:
            try:
                yield game
            except GameClosed:
                raise GameError("The game was stopped before the measuring was done.") from None


def parse_sources(models: Iterable[ModelName]) -> list[ActorSource]:
    return [ActorSource.parse(os.fspath(model)) for model in models]


def behavior_for(source: ActorSource, behaviors: Collection[str]) -> str:
    """Give the one behavior of the game that a model is for."""
    fitting = [name for name in behaviors if source.may_play(name, behaviors)]
    if len(fitting) != 1:
        listed = ", ".join(f"`{name}`" for name in behaviors)
        fault = "may be for several" if fitting else "is for none"
        raise UsageError(
            f"{source.model} {fault} of the game's behaviors, which are {listed}. "
            f"Name one, as in `{(fitting or [*behaviors])[0]}={source.model}`."
        )
    return fitting[0]


def _mixed(own: Lineup, others: Lineup, behaviors: Collection[str], side: int | None) -> Lineup:
    def player(team: Team) -> Player | Actor:
        return (own if team.behavior in behaviors and side in (None, team.number) else others)(team)

    return player
