"""What the agents of one behavior see and do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SensorSpec:
    name: str
    shape: tuple[int, ...]
    goal: bool = False


@dataclass(frozen=True)
class ActionSpec:
    continuous: int = 0
    branches: tuple[int, ...] = ()

    @property
    def choices(self) -> int:
        """The width of an action mask: all branches, joined."""
        return sum(self.branches)


@dataclass(frozen=True)
class BehaviorSpec:
    sensors: tuple[SensorSpec, ...]
    actions: ActionSpec
