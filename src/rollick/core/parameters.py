"""Environment parameters: numbers that the trainer defines and the game draws."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from rollick.core.state import Stateful
from rollick.core.steps import Floats

SamplerKind: TypeAlias = Literal["constant", "uniform", "gaussian", "multirangeuniform"]


@dataclass(frozen=True)
class Sampler:
    """The value of an environment parameter: a constant, or a distribution to draw it from.

    `arguments`, by kind: (value), (min, max), (mean, deviation), or (min, max, min, max...).
    """

    kind: SamplerKind
    arguments: tuple[float, ...]
    seed: int = 0

    def __post_init__(self) -> None:
        values = self.arguments
        if self.kind == "constant":
            fits = len(values) == 1
        elif self.kind == "gaussian":
            fits = len(values) == 2 and values[1] >= 0
        else:
            ranges = list(zip(values[::2], values[1::2], strict=False))
            count = 2 if self.kind == "uniform" else max(2, 2 * len(ranges))
            fits = len(values) == count and all(low <= high for low, high in ranges)
        if not (fits and np.isfinite(values).all()):
            raise ValueError(f"{values} makes no {self.kind} sampler")

    def __str__(self) -> str:
        numbers = ", ".join(f"{x:g}" for x in self.arguments)
        return numbers if self.kind == "constant" else f"{self.kind} {numbers}"

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        if self.kind == "constant":
            return np.full(count, self.arguments[0])
        if self.kind == "gaussian":
            return rng.normal(self.arguments[0], self.arguments[1], count)
        low, high = np.reshape(self.arguments, (-1, 2)).T
        widths = high - low
        chosen = rng.choice(len(low), count, p=widths / widths.sum() if widths.any() else None)
        return np.asarray(rng.uniform(low[chosen], high[chosen]))


class Parameters(Stateful):
    """Environment parameters as a game reads them. Each sampler has its own random sequence."""

    state_attributes = ("_generators",)

    def __init__(self) -> None:
        self._samplers: dict[str, Sampler] = {}
        self._generators: dict[str, np.random.Generator] = {}
        self._listeners: dict[str, Callable[[float], None]] = {}
        self._drawn: set[str] = set()

    def set(self, samplers: Mapping[str, Sampler]) -> None:
        for name, sampler in samplers.items():
            self._samplers[name] = sampler
            self._generators[name] = np.random.default_rng(sampler.seed % 2**32)
            if sampler.kind == "constant" and name in self._listeners:
                self._listeners[name](sampler.arguments[0])

    def unset(self, name: str) -> bool:
        """Remove a parameter, so that the game's default holds. False if it has a listener."""
        self._samplers.pop(name, None)
        self._generators.pop(name, None)
        return name not in self._listeners

    def unread(self, names: Iterable[str]) -> list[str]:
        """Give those of these names that the game has never asked for."""
        return [name for name in names if name not in self._drawn and name not in self._listeners]

    def listen(self, name: str, listener: Callable[[float], None]) -> None:
        """Have a function called whenever the parameter is set to a constant."""
        self._listeners[name] = listener

    def draw(self, name: str, default: float, count: int) -> Floats:
        """Draw values (count,) of a parameter, or give the default if it was never set."""
        self._drawn.add(name)
        if name not in self._samplers:
            return np.full(count, float(default))
        return self._samplers[name].draw(self._generators[name], count)
