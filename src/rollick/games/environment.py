"""A built-in game, as an environment."""

from collections.abc import Mapping

import numpy as np

from rollick.core.parameters import Sampler
from rollick.core.statistics import Statistic
from rollick.core.steps import Actions, Decisions, Endings, Flags, Floats, Step, Team
from rollick.games.game import Game


class GameEnvironment:
    def __init__(self, game: Game) -> None:
        self._game, self._team = game, Team(game.name)
        self._decisions = np.zeros(game.areas, np.int64)
        # An area's episodes take two slots in turn, as one ends in the step that the next begins.
        self._slots = 2 * np.arange(game.areas)
        self._no_reward = np.zeros(game.areas, np.float32)
        self._no_group = np.zeros(game.areas, np.int64)
        self._allowed = np.ones((game.areas, game.spec.actions.choices), np.bool_)
        self._step = Step(game.spec, None, None)

    def set_parameters(self, parameters: Mapping[str, Sampler]) -> None:
        self._game.set_parameters(parameters)

    def reset(self) -> None:
        everywhere = np.ones(self._game.areas, np.bool_)
        self._step = Step(self._game.spec, self._ask(self._no_reward, everywhere), None)

    def receive(self) -> dict[Team, Step]:
        return {self._team: self._step}

    def send(self, actions: Mapping[Team, Actions]) -> None:
        reward, ended = self._game.act(actions[self._team])
        self._decisions += 1
        over = ended | (self._decisions >= self._game.max_decisions)
        endings = self._end(over, reward, ~ended) if over.any() else None
        self._step = Step(self._game.spec, self._ask(reward * ~over, over), endings)

    def take_statistics(self) -> list[Statistic]:
        return []

    def close(self) -> None:
        pass

    def _end(self, over: Flags, reward: Floats, interrupted: Flags) -> Endings:
        return Endings(
            self._slots[over],
            tuple(seen[over] for seen in self._game.observe()),
            reward[over],
            self._no_reward[over],
            self._no_group[over],
            interrupted[over],
        )

    def _ask(self, reward: Floats, beginning: Flags) -> Decisions:
        if beginning.any():
            self._game.begin(np.flatnonzero(beginning))
            self._decisions[beginning] = 0
            self._slots = self._slots ^ beginning
        seen = self._game.observe()
        return Decisions(
            self._slots, seen, reward, self._no_reward, self._no_group, beginning, self._allowed
        )
