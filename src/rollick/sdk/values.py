"""Python values, as the floats that Unity's vector sensors make of them."""

import enum
import numbers
from collections.abc import Iterable, Iterator

import numpy as np

from rollick.core.errors import GameError


def one_hot(index: int, size: int) -> list[float]:
    """Return `size` floats with a 1 at `index`, or all zeros if that is out of range."""
    return [float(index == place) for place in range(size)]


def floats(value: object) -> Iterator[float]:
    """Flatten a value: numbers and flags as they are, enums one-hot, and sequences in order."""
    match value:
        case enum.Flag():
            yield from (float(value.value & x.value == x.value) for x in _members(value))
        case enum.Enum():
            yield from (float(member is value) for member in _members(value))
        case float() | numbers.Real() | np.bool_():
            yield float(value)
        case np.ndarray():
            yield from value.ravel().tolist()
        case Iterable() if not isinstance(value, str | set | frozenset | dict):
            for item in value:
                yield from floats(item)
        case _:
            raise GameError(f"{value!r} cannot be observed. Give numbers, enums or sequences.")


def _members(value: enum.Enum) -> list[enum.Enum]:
    members = list(dict.fromkeys(type(value).__members__.values()))
    is_numbered = all(isinstance(member.value, int) for member in members)
    return sorted(members, key=lambda member: member.value) if is_numbered else members
