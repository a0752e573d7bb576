"""Environment parameters: numbers that the trainer defines and the game draws."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from rollick.core.steps import Floats

SamplerKind: TypeAlias = Literal["constant", "uniform", "gaussian", "multirangeuniform"]


@dataclass(frozen=True)
class Sampler:
    """`arguments`, by kind: (value), (min, max), (mean, deviation), or (min, max, min, max...)."""

    kind: SamplerKind
    arguments: tuple[float, ...]
    seed: int = 0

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
