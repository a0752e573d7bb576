"""A behavior's sensors and actions as rows of columns, which two versions of a game may share."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

from rollick.core.errors import ConfigError
from rollick.core.specs import (
    BehaviorSpec,
    SensorSpec,
    frames_by_name,
    plain_name,
    unstacked_name,
)

NEW = -1
CONTINUOUS = "continuous actions"
ACTUATORS_ARE_SORTED = (
    "They are at the end unless you added an actuator, since Unity sorts those by name."
)


@dataclass(frozen=True)
class Part:
    """A sensor, a branch, or the continuous actions, as a row of columns.

    Attributes:
        index: Its place among the sensors, or among the branches.
        kind: Only parts of one kind can be the same. A picture's includes its height and width.
        unit: What its columns are called: values, features, channels, choices or actions.
        size: The number of its columns, over all of its stacked frames.
        labels: The names of one frame's columns, if the user has given any.
    """

    index: int
    name: str
    kind: Hashable
    unit: str
    size: int
    frames: int = 1
    labels: tuple[str, ...] = ()

    @property
    def is_named(self) -> bool:
        """Whether the part has a name. ML-Agents' checkpoints and old Unity packages give none."""
        return not re.fullmatch(r"(obs_\d+)?", self.name)

    @property
    def unstacked_name(self) -> str:
        return unstacked_name(self.name)

    @property
    def plain_name(self) -> str:
        return plain_name(self.name)

    @property
    def grows_at_end(self) -> bool:
        """Whether the user's own code orders its columns, so that new ones usually come last.

        Unity orders the rest. Rays and boards repeat a block, and may have any name.
        """
        return self.kind in ("branch", "entities") or self.plain_name.startswith("VectorSensor")


class Pair(NamedTuple):
    """A sensor or action of the new game, with its counterpart in the old game, if it has one.

    Attributes:
        columns: The old column of each new one, or `NEW`.
        is_guess: It grew, and nobody has said that the new columns are at the end.
    """

    new: Part
    old: Part | None
    columns: list[int]
    is_guess: bool = False

    @property
    def added(self) -> list[int]:
        return [index for index, column in enumerate(self.columns) if column == NEW]

    @property
    def removed(self) -> list[int]:
        return sorted({*range(self.old.size if self.old else 0)} - {*self.columns})

    @property
    def is_unchanged(self) -> bool:
        stays = bool(self.old and self.old.index == self.new.index)
        return stays and not (self.added or self.removed)


class AmbiguousError(ConfigError):
    """There is more than one way to read a change. The message asks for `--changes`."""

    def __init__(self, question: str, *answers: str) -> None:
        listed = " or ".join(f'--changes "{answer}"' for answer in answers)
        # A copy, such as pickle makes, is given the whole message and no answers.
        super().__init__(f"{question} Say so with {listed}." if answers else question)


def parts_of(spec: BehaviorSpec) -> tuple[list[Part], Part, list[Part]]:
    """Give a behavior's sensors, its continuous actions and its branches."""
    sensors = [_sensor(index, x) for index, x in enumerate(spec.sensors) if not x.is_empty]
    actions = spec.actions
    continuous = Part(0, CONTINUOUS, "continuous", "actions", actions.continuous)
    branches = [
        Part(index, f"branch {index}", "branch", "choices", size, labels=actions.names_in(index))
        for index, size in enumerate(actions.branches)
    ]
    return sensors, replace(continuous, labels=actions.continuous_names), branches


def _sensor(index: int, sensor: SensorSpec) -> Part:
    name, shape, labels = sensor.name, sensor.shape, sensor.legend.columns
    if sensor.is_entities:
        return Part(index, name, "entities", "features", shape[1], labels=labels)
    # A checkpoint keeps the name, and not `frames`, so both sides go by that.
    unit, frames = "channels" if sensor.is_picture else "values", frames_by_name(name, shape)
    names_one_frame = len(labels) * frames == shape[0]
    return Part(index, name, shape[1:], unit, shape[0], frames, labels if names_one_frame else ())
