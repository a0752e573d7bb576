"""What the agents of one behavior see and do."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

PictureOrder: TypeAlias = Literal["chw", "hwc"]
Version: TypeAlias = tuple[int, ...]
"""The numbers of a version, such as (2, 0, 1). One that is not known is empty."""


@dataclass(frozen=True)
class SensorSpec:
    """One sensor: a vector (n), a list of entities (entities, features) or a picture (C, H, W).

    Attributes:
        goal: It says what the agent should do, and not only what is around it.
        bytes: It is a picture of uint8, in which 255 stands for 1.
        written_as: The order in which Unity wrote it, if it is a picture that came as floats.
        frames: How many observations it stacks along its first axis, where that is known.
    """

    name: str
    shape: tuple[int, ...]
    goal: bool = False
    bytes: bool = False
    written_as: PictureOrder | None = field(default=None, compare=False)
    frames: int = field(default=1, compare=False)

    @property
    def is_vector(self) -> bool:
        return len(self.shape) == 1

    @property
    def is_entities(self) -> bool:
        return len(self.shape) == 2

    @property
    def is_picture(self) -> bool:
        return len(self.shape) == 3

    @property
    def is_empty(self) -> bool:
        """Whether the sensor's size is 0. It then keeps its place, and no network reads it."""
        return 0 in self.shape

    @property
    def dtype(self) -> type[np.generic]:
        return np.uint8 if self.bytes else np.float32


@dataclass(frozen=True)
class ActionSpec:
    """An agent's actions: how many are continuous, and the choices in each discrete branch."""

    continuous: int = 0
    branches: tuple[int, ...] = ()

    @property
    def choices(self) -> int:
        """The width of an action mask: all branches, joined."""
        return sum(self.branches)

    def __str__(self) -> str:
        noun = "action" if self.continuous == 1 else "actions"
        continuous = f"{self.continuous} continuous {noun}"
        branches = f"discrete branches of {list(self.branches)} choices"
        if self.continuous and self.branches:
            return f"{continuous} and {branches}"
        return branches if self.branches else continuous


@dataclass(frozen=True)
class BehaviorSpec:
    """The sensors and actions of a behavior.

    Attributes:
        unity_package: The version of com.unity.ml-agents that the game reported, if it is a Unity
            game. Models are exported for it.
        in_groups: Whether its agents have been seen in groups.
    """

    sensors: tuple[SensorSpec, ...]
    actions: ActionSpec
    unity_package: Version = field(default=(), compare=False)
    in_groups: bool = field(default=False, compare=False)

    @property
    def layout(self) -> tuple[object, ...]:
        """All that agents with one policy must share. Their sensors' names may differ."""
        return (*((sensor.shape, sensor.bytes) for sensor in self.sensors), self.actions)

    def __str__(self) -> str:
        sensors = ", ".join(f"`{sensor.name}` {sensor.shape}" for sensor in self.sensors)
        return f"the sensors {sensors} and {self.actions}"
