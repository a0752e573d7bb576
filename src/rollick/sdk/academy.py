"""The academy, which steps a game's agents and batches their requests for decisions."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from rollick.core.environment import GameClosed
from rollick.core.errors import GameError
from rollick.core.parameters import Parameters
from rollick.core.reports.records import Records
from rollick.core.statistics import Aggregation, Statistic
from rollick.core.steps import Actions, Array, Record, Team
from rollick.sdk.actuators import Action, Actuators
from rollick.sdk.channels import Channels
from rollick.sdk.model import Model, ModelActor
from rollick.sdk.recorder import Recorder


class Steppable(Protocol):
    """What an academy needs of an agent. `Agent` imports this module, and implements it."""

    id: int
    _action: Action
    _actuators: Actuators
    _is_in_episode: bool

    def _enable(self, academy: "Academy", number: int) -> None: ...
    def _disable(self) -> None: ...
    def _begin(self) -> None: ...
    def _abandon(self) -> None: ...
    def _request(self, tick: int) -> None: ...
    def _ask(self) -> None: ...
    def _act(self) -> None: ...


SomeAgent = TypeVar("SomeAgent", bound=Steppable)


class DecisionQueue:
    """The records that wait for one policy, and the agents that wait for its actions."""

    def __init__(self) -> None:
        self.records = Records()
        self.deciding: dict[Team, list[Steppable]] = defaultdict(list)

    def submit(self, agent: Steppable, team: Team, record: Record) -> None:
        self.records.add(team, record)
        if not record.done:
            self.deciding[team].append(agent)

    def answer(self, actions: Mapping[Team, Actions]) -> None:
        for team, chosen in actions.items():
            rows = zip(self.deciding.pop(team), *map(np.array, chosen), strict=True)
            for agent, continuous, discrete in rows:
                if agent._is_in_episode:
                    agent._action = Action(continuous, discrete)

    def forget(self) -> None:
        self.records.forget()
        self.deciding.clear()


class ModelQueue(DecisionQueue):
    """A queue of decisions that an ONNX model answers."""

    def __init__(self, model: Model, deterministic: bool, rng: np.random.Generator) -> None:
        super().__init__()
        self._make_actor = partial(ModelActor, model, deterministic=deterministic, rng=rng)
        self._actors: dict[Team, ModelActor] = {}

    def decide(self) -> None:
        for team, step in self.records.take().items():
            if step.decisions:
                if team not in self._actors:
                    self._actors[team] = self._make_actor(step.spec)
                self.answer({team: self._actors[team](step.decisions)})


class Academy(AbstractContextManager["Academy"]):
    """Holds a game's agents, and steps them tick by tick.

    A tick asks the agents that are due, decides for them, lets them act, and moves the world.

    Attributes:
        rng: Draw from this, and one seed gives one game.
        ticks: Since the last reset.
        before_tick: Functions to call with `ticks`, before agents are asked.
        after_tick: Functions to call once they have acted: the place for the game's physics.
        on_reset: Functions to call at the start, and whenever a trainer resets the game.
    """

    def __init__(self, seed: int | None = None, *, trainer: DecisionQueue | None = None) -> None:
        self.rng = np.random.default_rng(seed)
        self.ticks = 0
        self.before_tick: list[Callable[[int], None]] = []
        self.after_tick: list[Callable[[], None]] = []
        self.on_reset: list[Callable[[], None]] = []
        self.parameters = Parameters()
        self.channels = Channels()
        self.statistics: list[Statistic] = []
        self._trainer = trainer
        self._agents: dict[int, Steppable] = {}
        self._ids = itertools.count()
        self._models: dict[str, ModelQueue] = {}
        self._undecided: list[Steppable] = []
        self._recorders: set[Recorder] = set()
        self._has_begun = self._is_stepping = False

    def __contains__(self, agent: Steppable) -> bool:
        return self._agents.get(getattr(agent, "id", -1)) is agent

    def __exit__(self, *failure: object) -> None:
        self.close()

    @property
    def agents(self) -> list[Any]:
        return list(self._agents.values())

    def add(self, agent: SomeAgent) -> SomeAgent:
        """Add an agent to the game, at any time. One that was removed may be added again."""
        if agent not in self:
            agent._enable(self, next(self._ids))
            self._agents[agent.id] = agent
            if self._has_begun:
                agent._begin()
        return agent

    def remove(self, agent: Steppable) -> None:
        """Take an agent out of the game. Its episode ends, and it leaves its group."""
        if agent in self:
            agent._disable()
            del self._agents[agent.id]

    def replicate(
        self, build: Callable[["Area"], object], count: int, separation: float = 10
    ) -> None:
        """Build `count` copies of an area, with their origins on a cubic grid."""
        side = next(side for side in itertools.count(1) if side**3 >= count)
        for index in range(count):
            place = (index % side, index // side % side, index // side**2)
            build(Area(self, index, separation * np.array(place, float)))

    def parameter(self, name: str, default: float) -> float:
        """Return an environment parameter. One that has a sampler is drawn anew at each call."""
        return float(self.parameters.draw(name, default, 1)[0])

    def record(
        self, tag: str, value: float, aggregation: Aggregation = Aggregation.AVERAGE
    ) -> None:
        """Record a value for the trainer's chart named `tag`."""
        if self._trainer and math.isfinite(value):
            self.statistics.append(Statistic(tag, value, aggregation))

    def step(self) -> None:
        """Run one tick, with each agent played by its model or else by its heuristic.

        Raises:
            GameClosed: A recorder has reached its limit.
        """
        self.ask()
        self.act()

    def reset(self) -> None:
        """Start every episode afresh. Open ones are abandoned."""
        self.ticks = 0
        self._is_stepping = False
        self._undecided = []
        for queue in filter(None, (self._trainer, *self._models.values())):
            queue.forget()
        for agent in self.agents:
            agent._abandon()
        self._has_begun = False  # Or an agent that `on_reset` adds would begin twice.
        for reset in self.on_reset:
            reset()
        self._has_begun = True
        self._for_each(lambda agent: agent._begin())

    def ask(self) -> None:
        """Run the first half of a tick, in which agents observe and request decisions."""
        if self._is_stepping:
            raise GameError("The academy was stepped from within one of its own steps.")
        if not self._has_begun:
            self.reset()
        self._is_stepping = True
        for prepare in self.before_tick:
            prepare(self.ticks)
        self._for_each(lambda agent: agent._request(self.ticks))
        self.ticks += 1
        self._for_each(lambda agent: agent._ask())

    def act(self) -> None:
        """Run the second half of a tick, in which agents act. A trainer must have answered."""
        for queue in self._models.values():
            queue.decide()
        undecided, self._undecided = self._undecided, []
        for agent in undecided:
            agent._action = agent._actuators.heuristic()
        self._for_each(lambda agent: agent._act())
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

    def _for_each(self, do: Callable[[Steppable], None]) -> None:
        """Call `do` for each agent, although agents may add and remove each other meanwhile."""
        for number, agent in list(self._agents.items()):
            if number in self._agents:
                do(agent)

    def _model_queue(self, path: str, deterministic: bool) -> ModelQueue:
        if path not in self._models:
            self._models[path] = ModelQueue(Model(path), deterministic, self.rng.spawn(1)[0])
        return self._models[path]


class Area(NamedTuple):
    """One copy of a game. Its `origin` (3,) matters only where copies share a world."""

    academy: Academy
    number: int
    origin: Array

    def add(self, agent: SomeAgent) -> SomeAgent:
        """Add an agent to the area's academy."""
        return self.academy.add(agent)
