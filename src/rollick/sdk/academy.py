"""The academy, which steps a game's agents and finds each one its policy."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple, TypeVar

import numpy as np

from rollick.core.environment import GameClosed
from rollick.core.errors import GameError
from rollick.core.parameters import Parameters
from rollick.core.records import Record, Records
from rollick.core.statistics import Aggregation, Statistic
from rollick.core.steps import Actions, Array, Step, Team
from rollick.sdk.actuators import Action
from rollick.sdk.agent import Agent
from rollick.sdk.channels import Channels
from rollick.sdk.model import Model, ModelActor
from rollick.sdk.recorder import Recorder

SomeAgent = TypeVar("SomeAgent", bound=Agent)


class Desk:
    """Where the records for one policy wait, with the agents that want an answer."""

    def __init__(self) -> None:
        self.records = Records()
        self.deciding: dict[Team, list[Agent]] = defaultdict(list)

    def submit(self, agent: Agent, record: Record) -> None:
        self.records.add(agent._team, record)
        if not record.done:
            self.deciding[agent._team].append(agent)

    def answer(self, actions: Mapping[Team, Actions]) -> None:
        for team, chosen in actions.items():
            rows = zip(self.deciding.pop(team), *map(np.array, chosen), strict=True)
            for agent, continuous, discrete in rows:
                if agent._is_in_episode:
                    agent._action = Action(continuous, discrete)

    def forget(self) -> None:
        self.records.forget()
        self.deciding.clear()


class ModelDesk(Desk):
    def __init__(self, model: Model, deterministic: bool, rng: np.random.Generator) -> None:
        super().__init__()
        self._model, self._deterministic, self._rng = model, deterministic, rng
        self._actors: dict[Team, ModelActor] = {}

    def decide(self) -> None:
        for team, step in self.records.take().items():
            if step.decisions:
                self.answer({team: self._actor(team, step)(step.decisions)})

    def _actor(self, team: Team, step: Step) -> ModelActor:
        if team not in self._actors:
            self._actors[team] = ModelActor(self._model, step.spec, self._deterministic, self._rng)
        return self._actors[team]


class Academy(AbstractContextManager["Academy"]):
    """A tick asks the agents that are due, decides for them, lets them act, and moves the world.

    Attributes:
        rng: Draw from this, and one seed gives one game.
        ticks: Since the last reset.
        before_tick: Functions to call with `ticks`, before agents are asked.
        after_tick: Functions to call once they have acted: the place for the game's physics.
        on_reset: Functions to call at the start, and whenever a trainer resets the game.
    """

    def __init__(self, seed: int | None = None, *, trainer: Desk | None = None) -> None:
        self.rng, self.ticks = np.random.default_rng(seed), 0
        self.before_tick: list[Callable[[int], None]] = []
        self.after_tick: list[Callable[[], None]] = []
        self.on_reset: list[Callable[[], None]] = []
        self.parameters, self.channels = Parameters(), Channels()
        self.statistics: list[Statistic] = []
        self._trainer = trainer
        self._agents: dict[int, Agent] = {}
        self._ids = itertools.count()
        self._models: dict[str, ModelDesk] = {}
        self._guessing: list[Agent] = []
        self._recorders: set[Recorder] = set()
        self._has_begun = self._is_stepping = False

    def __contains__(self, agent: Agent) -> bool:
        return self._agents.get(getattr(agent, "id", -1)) is agent

    def __exit__(self, *failure: object) -> None:
        self.close()

    @property
    def agents(self) -> list[Agent]:
        return list(self._agents.values())

    def add(self, agent: SomeAgent) -> SomeAgent:
        """At any time. An agent that was removed may be added again."""
        if agent not in self:
            agent._enable(self, next(self._ids))
            self._agents[agent.id] = agent
            if self._has_begun:
                agent._begin()
        return agent

    def remove(self, agent: Agent) -> None:
        """Its episode ends, and it leaves its group."""
        if agent in self:
            agent._close_episode(interrupted=False)
            del self._agents[agent.id]
            if agent.group:
                agent.group.remove(agent)

    def replicate(
        self, build: Callable[["Area"], object], count: int, separation: float = 10
    ) -> None:
        """Build so many copies of an area. Their origins lie on a cubic grid."""
        side = next(side for side in itertools.count(1) if side**3 >= count)
        for index in range(count):
            place = (index % side, index // side % side, index // side**2)
            build(Area(self, index, separation * np.array(place, float)))

    def parameter(self, name: str, default: float) -> float:
        """An environment parameter. One that has a sampler is drawn anew at each call."""
        return float(self.parameters.draw(name, default, 1)[0])

    def record(
        self, tag: str, value: float, aggregation: Aggregation = Aggregation.AVERAGE
    ) -> None:
        """Add to a chart of the trainer's."""
        if self._trainer and math.isfinite(value):
            self.statistics.append(Statistic(tag, value, aggregation))

    def step(self) -> None:
        """One tick, with each agent played by its model or else by its heuristic.

        Raises:
            GameClosed: A recorder has reached its limit.
        """
        self.ask()
        self.act()

    def reset(self) -> None:
        """Start every episode afresh. Open ones are abandoned."""
        self.ticks, self._is_stepping, self._guessing = 0, False, []
        for desk in filter(None, (self._trainer, *self._models.values())):
            desk.forget()
        for agent in self.agents:
            agent._abandon()
        self._has_begun = False  # Or an agent that `on_reset` adds would begin twice.
        for reset in self.on_reset:
            reset()
        self._has_begun = True
        self._for_each(Agent._begin)

    def ask(self) -> None:
        """The first half of a tick."""
        if self._is_stepping:
            raise GameError("The academy was stepped from within one of its own steps.")
        if not self._has_begun:
            self.reset()
        self._is_stepping = True
        for prepare in self.before_tick:
            prepare(self.ticks)
        self._for_each(lambda agent: agent._request(self.ticks))
        self.ticks += 1
        self._for_each(Agent._ask)

    def act(self) -> None:
        """The second half, once a trainer has answered."""
        for desk in self._models.values():
            desk.decide()
        guessing, self._guessing = self._guessing, []
        for agent in guessing:
            agent._action = agent._actuators.heuristic()
        self._for_each(Agent._act)
        for move in self.after_tick:
            move()
        self._is_stepping = False
        if not self._trainer:
            self.channels.take()
        if any(recorder.is_full for recorder in self._recorders):
            self.close()
            raise GameClosed

    def close(self) -> None:
        """Finish the agents' recordings."""
        for recorder in self._recorders:
            recorder.close()

    def _for_each(self, do: Callable[[Agent], None]) -> None:
        """Agents may add and remove each other meanwhile."""
        for number, agent in list(self._agents.items()):
            if number in self._agents:
                do(agent)

    def _submit(self, agent: Agent, record: Record) -> None:
        if self._trainer and agent.played_by == "any":
            self._trainer.submit(agent, record)
        elif agent.model and agent.played_by != "heuristic":
            if (path := str(agent.model)) not in self._models:
                self._models[path] = ModelDesk(
                    Model(path), agent.deterministic, self.rng.spawn(1)[0]
                )
            self._models[path].submit(agent, record)
        elif agent.played_by == "model":
            raise GameError(
                f"An agent of `{agent._team.behavior}` is to play a model, and has none."
            )
        elif not record.done:
            self._guessing.append(agent)


class Area(NamedTuple):
    """One copy of a game. Its `origin` (3,) matters only where copies share a world."""

    academy: Academy
    number: int
    origin: Array

    def add(self, agent: SomeAgent) -> SomeAgent:
        return self.academy.add(agent)
