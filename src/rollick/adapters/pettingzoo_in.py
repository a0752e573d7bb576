"""Copies of a PettingZoo environment, parallel or turn-based, as one Rollick `Environment`."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pettingzoo import ParallelEnv

from rollick.adapters.spaces_in import SpaceAdapter
from rollick.core.environment import InThisProcess
from rollick.core.parameters import Parameters
from rollick.core.reports.records import Records
from rollick.core.steps import Actions, Record, Step, Team


class _AgentSpec(NamedTuple):
    number: int
    team: Team
    adapter: SpaceAdapter


class PettingZooEnvironment(InThisProcess):
    """Plays copies of a PettingZoo environment, with its agents sorted into behaviors and teams.

    `player_0` and `player_1` have the behavior `player`, if their spaces are the same. Two agents
    are two teams, as are the agents of a turn-based game. Otherwise, each behavior is a team, and
    in each copy a group.
    """

    def __init__(self, games: Sequence[Any], seed: int) -> None:
        self.parameters = Parameters()  # The game has no way to read them.
        self._records = Records()
        self._games, self._specs = games, _specs(games[0])
        self._sizes = Counter(spec.team for spec in self._specs.values())
        self._seeds: list[int | None] = [seed + area for area in range(len(games))]
        self._asked: dict[Team, list[tuple[int, str]]] = defaultdict(list)

    def reset(self) -> None:
        self._records.forget()
        self._asked.clear()
        for area in range(len(self._games)):
            self._begin(area)

    def receive(self) -> dict[Team, Step]:
        return self._records.take()

    def send(self, actions: Mapping[Team, Actions]) -> None:
        chosen: list[dict[str, Any]] = [{} for _ in self._games]
        for team, rows in actions.items():
            for (area, agent), *action in zip(self._asked.pop(team), *rows, strict=True):
                chosen[area][agent] = self._specs[agent].adapter.action(*action)
        for area, game in enumerate(self._games):
            if isinstance(game, ParallelEnv):
                seen, *outcomes = game.step(chosen[area])
                for agent in seen:
                    self._report(area, agent, seen[agent], *(x[agent] for x in outcomes))
            else:
                game.step(*chosen[area].values())
                self._take_turn(area)
            if not game.agents:
                self._begin(area)

    def close(self) -> None:
        for game in self._games:
            game.close()

    def _begin(self, area: int) -> None:
        game, seed = self._games[area], self._seeds[area]
        self._seeds[area] = None
        if isinstance(game, ParallelEnv):
            seen, infos = game.reset(seed=seed)
            for agent in game.agents:
                self._report(area, agent, seen[agent], 0, False, False, infos.get(agent, {}))
        else:
            game.reset(seed=seed)
            self._take_turn(area)

    def _take_turn(self, area: int) -> None:
        """Report the agent whose turn it is, after stepping past any whose episode is over."""
        game = self._games[area]
        while game.agents and self._report(area, game.agent_selection, *game.last()):
            game.step(None)

    def _report(
        self,
        area: int,
        agent: str,
        seen: Any,
        reward: float,
        terminated: bool,
        truncated: bool,
        info: Mapping[str, Any],
    ) -> bool:
        """Add a record for the agent, and return whether its episode is over."""
        number, team, adapter = self._specs[agent]
        if not (done := bool(terminated or truncated)):
            self._asked[team].append((area, agent))
        record = Record(
            id=area * len(self._specs) + number,
            spec=adapter.spec,
            allowed=adapter.allowed(seen, info),
            observations=adapter.observations(seen),
            reward=reward,
            done=done,
            interrupted=done and not terminated,
            group=1 + area if self._sizes[team] > 1 else 0,
        )
        self._records.add(team, record)
        return done


def _specs(game: Any) -> dict[str, _AgentSpec]:
    agents = game.possible_agents
    adapters = {x: SpaceAdapter(game.observation_space(x), game.action_space(x)) for x in agents}
    kinds = {agent: re.sub(r"_?\d+$", "", str(agent)) or "agent" for agent in agents}
    layouts = Counter(kind for kind, _ in {(kinds[x], adapters[x].spec.layout) for x in agents})
    behaviors = [kinds[agent] if layouts[kinds[agent]] == 1 else str(agent) for agent in agents]
    are_rivals = len(agents) == 2 or not isinstance(game, ParallelEnv)
    distinct = list(dict.fromkeys(behaviors))
    teams = [Team(x, i if are_rivals else distinct.index(x)) for i, x in enumerate(behaviors)]
    return {agent: _AgentSpec(i, teams[i], adapters[agent]) for i, agent in enumerate(agents)}
