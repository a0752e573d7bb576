"""An environment behind a blocking `reset` and `step`, with actions and records for each agent."""

import atexit
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from rollick.adapters.spaces_out import as_actions
from rollick.core.environment import Environment
from rollick.core.reports.records import records_of
from rollick.core.steps import Record, Step, Team


class AgentKey(NamedTuple):
    """One agent of a game: its team, and its id there."""

    team: Team
    id: int

    def __str__(self) -> str:
        return f"{self.team.behavior}_{self.id}"


class Session:
    """A game that another library steps, and that is closed when the script ends."""

    def __init__(
        self, environment: Environment, reopen: Callable[[int], Environment] | None
    ) -> None:
        """Take over a game. `reopen` starts a new one with a seed, if it can be seeded."""
        self._environment, self._reopen = environment, reopen
        self._steps: dict[Team, Step] = {}
        self._latest: dict[AgentKey, Any] = {}
        atexit.register(self.close)

    def reset(self, seed: int | None = None) -> list[tuple[AgentKey, Record]]:
        if seed is not None and self._reopen:
            self._environment.close()
            self._environment = self._reopen(seed % 2**31)
        self._environment.reset()
        self._latest.clear()
        return self._receive()

    def step(self, actions: Mapping[AgentKey, Any]) -> list[tuple[AgentKey, Record]]:
        """Send actions, and return the next records. An agent without one repeats its last."""
        self._latest.update(actions)
        answers = {}
        for team, step in self._steps.items():
            if step.decisions:
                agents = [AgentKey(team, agent) for agent in step.decisions.agents.tolist()]
                answers[team] = as_actions(agents, self._latest, step.spec.actions)
        self._environment.send(answers)
        return self._receive()

    def close(self) -> None:
        atexit.unregister(self.close)
        self._environment.close()

    def _receive(self) -> list[tuple[AgentKey, Record]]:
        while not (steps := self._environment.receive()):
            self._environment.send({})
        self._steps = steps
        self._environment.take_statistics()
        return [(AgentKey(team, x.id), x) for team, step in steps.items() for x in records_of(step)]
