"""What a built-in game has to say for itself: its rules, on arrays with a row for each area."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from rollick.core.parameters import Sampler
from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Actions, Array, Flags, Floats, Ints


class Game(ABC):
    """Areas of one agent each, which all decide at the same moments."""

    name: ClassVar[str]
    spec: ClassVar[BehaviorSpec]
    default_areas: ClassVar[int]
    max_decisions: ClassVar[float] = float("inf")

    def __init__(self, areas: int, seed: int) -> None:
        self.areas = areas
        self.rng = np.random.default_rng(seed)
        self._parameters: dict[str, tuple[Sampler, np.random.Generator]] = {}

    def set_parameters(self, parameters: Mapping[str, Sampler]) -> None:
        self._parameters = {
            name: (sampler, np.random.default_rng(sampler.seed))
            for name, sampler in parameters.items()
        }

    def parameter(self, name: str, default: float, count: int) -> Floats:
        """(count,) draws of an environment parameter."""
        if name not in self._parameters:
            return np.full(count, default)
        sampler, rng = self._parameters[name]
        return sampler.draw(rng, count)

    @abstractmethod
    def begin(self, areas: Ints) -> None:
        """Start an episode in these areas."""

    @abstractmethod
    def observe(self) -> tuple[Array, ...]:
        """New arrays, (areas, *shape) for each sensor."""

    @abstractmethod
    def act(self, actions: Actions) -> tuple[Floats, Flags]:
        """Play on to the next decision. Gives each area's reward, and whether its episode ended."""
