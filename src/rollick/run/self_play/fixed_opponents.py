"""The `opponents` of self-play, which never change, and the choice of whom to meet next."""

import itertools
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePath

import numpy as np

from rollick.config.sections.run import RunSettings
from rollick.config.sections.self_play import SelfPlaySettings
from rollick.core.errors import ConfigError, RollickError
from rollick.core.specs import BehaviorSpec
from rollick.core.state import Stateful
from rollick.core.steps import Ints, Team
from rollick.evaluation.models import read_player
from rollick.evaluation.play.players import HEURISTIC, NO_HEURISTIC, Player, PlayerName
from rollick.run.run import Run

MEMORY_GAMES = 200
"""An opponent's share of points is a running mean over about this many games."""
LEAST_WEIGHT = 0.02
"""An opponent that always loses is still drawn now and then, so that it stays beaten."""


class NamedOpponents:
    """The `opponents` of one behavior. They play its rivals, whatever behavior those have."""

    def __init__(self, opponents: Sequence[str], section: str) -> None:
        try:
            sources = list(map(PlayerName.parse, dict.fromkeys(opponents)))
        except RollickError as error:
            raise ConfigError(f"Check `opponents` under `{section}`. {error}") from error
        self._sources = dict(zip(_short_names(sources), sources, strict=True))
        self._players: dict[str, dict[str, Player]] = {name: {} for name in self._sources}

    def __contains__(self, name: str) -> bool:
        return name in self._sources

    def load_for(self, rival: str, spec: BehaviorSpec, behaviors: Collection[str]) -> None:
        """Read the opponents that may play the behavior `rival`, and check that they fit it."""
        for name, source in self._sources.items():
            if rival not in self._players[name] and source.may_play(rival, behaviors):
                self._players[name][rival] = _load(source, rival, spec)

    @property
    def unused(self) -> list[str]:
        """The opponents that may play none of the rivals that have appeared."""
        return [self._sources[name].model for name, each in self._players.items() if not each]

    def players(self, rival: str) -> dict[str, Player]:
        return {name: each[rival] for name, each in self._players.items() if rival in each}


class FixedOpponents(NamedOpponents, Stateful):
    """The named opponents that self-play trains against, and how each has fared.

    The ones that still win are drawn more often, by the square of their share of points. That is
    prioritised fictitious self-play (Vinyals et al., 2019).
    """

    state_attributes = ("_points", "_games", "_decisions")

    def __init__(self, settings: SelfPlaySettings) -> None:
        super().__init__(settings.opponents, "self_play")
        self._share = settings.opponent_share
        self._points: dict[str, float] = {}
        self._games = Counter[str]()
        self._decisions = Counter[bool]()

    def count(self, decisions: int, were_fixed: bool) -> None:
        """Note how many decisions the rivals have made since the last draw, and who made them."""
        self._decisions[were_fixed] += decisions

    def draw(self, rng: np.random.Generator) -> str | None:
        """Give an opponent's name, or None if the fixed ones have had their share so far."""
        names = [name for name, each in self._players.items() if each]
        is_due = self._decisions[True] <= self._share * self._decisions.total()
        if not (names and self._share and is_due):
            return None
        weights = np.array([self._points.get(name, 1) ** 2 + LEAST_WEIGHT for name in names])
        return names[rng.choice(len(names), p=weights / weights.sum())]

    def record(self, name: str, results: Ints) -> None:
        """Take in the learner's results against an opponent: 1, 0 or -1 for each game."""
        for result in results.tolist():
            self._games[name] += 1
            points, rate = self._points.get(name, 0), 1 / min(self._games[name], MEMORY_GAMES)
            self._points[name] = points + rate * ((1 - result) / 2 - points)


def load_opponents(named: Mapping[str, NamedOpponents], teams: Sequence[Team], run: Run) -> None:
    """Read each behavior's opponents for all of these teams that it plays against."""
    for own, rival in itertools.permutations(teams, 2):
        if own.number != rival.number and own.behavior in named:
            spec = run.behaviors[rival.behavior].design.spec
            named[own.behavior].load_for(rival.behavior, spec, run.behaviors)


def refuse_heuristic(settings: RunSettings) -> None:
    """Raise if any behavior has the heuristic among its `opponents`, for whichever rival."""
    for behavior in settings.all_behaviors.values():
        sections = {"self_play": behavior.self_play, "evaluation": behavior.evaluation}
        for name, section in sections.items():
            if section and any(x.split("=")[-1] == HEURISTIC.name for x in section.opponents):
                raise ConfigError(f"Check `opponents` under `{name}`. {NO_HEURISTIC}")


def _load(source: PlayerName, rival: str, spec: BehaviorSpec) -> Player:
    try:
        player = source.player(rival, spec, read_player)
        if source.is_model:
            player.load().sources(spec)
    except RollickError as error:
        raise ConfigError(f"One of the `opponents` cannot play `{rival}`. {error}") from error
    return player


def _short_names(sources: Sequence[PlayerName]) -> list[str]:
    """Give the shortest ends of the paths that tell them apart. A chart needs no user's name."""
    paths = [PurePath(source.model) for source in sources]
    for count in range(1, max((len(path.parts) for path in paths), default=0) + 1):
        if len(set(names := ["/".join(path.parts[-count:]) for path in paths])) == len(paths):
            return names
    return [f"{path.name} ({number})" for number, path in enumerate(paths, 1)]
