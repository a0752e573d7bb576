"""Running averages of a network's weights."""

from functools import cached_property

from torch import nn

from rollick.learn.compute.in_place import InPlace


class Averaging:
    """Moves the weights of `average` towards those of `network`, which has the same design."""

    def __init__(self, average: nn.Module, network: nn.Module) -> None:
        self._pairs = list(zip(average.parameters(), network.parameters(), strict=True))

    def move(self, share: float) -> None:
        self._moving(share)

    @cached_property
    def _moving(self) -> InPlace:
        return InPlace(lambda old, new, share: [old.lerp(new, share)], self._pairs, 1, numbers=1)
