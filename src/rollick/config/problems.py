"""Faults in a configuration, gathered so that all of them can be shown at once."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from rollick.core.errors import ConfigError, UsageError

logger = logging.getLogger(__name__)


class Place(NamedTuple):
    """Where a setting was written: a line of a file, or a flag, which has line 0."""

    source: str
    line: int = 0

    def __str__(self) -> str:
        return f"{self.source}, line {self.line}" if self.line else self.source


class Key(str):
    """A mapping's key that remembers where it was written, through any merging."""

    place: Place
    parents: tuple[str, ...]

    def __new__(cls, name: str, place: Place, parents: tuple[str, ...] = ()) -> Self:
        key = super().__new__(cls, name)
        key.place, key.parents = place, parents
        return key

    def __getnewargs__(self) -> tuple[Any, ...]:
        return str(self), self.place, self.parents


def placed(document: Any, place: Place, parents: tuple[str, ...] = ()) -> Any:
    """A copy of the document, in which a key with no `Place` gets that of its parent."""
    if isinstance(document, list):
        return [placed(item, place, parents) for item in document]
    if not isinstance(document, dict):
        return document
    keys = [key if isinstance(key, Key) else Key(key, place, parents) for key in document]
    return {key: placed(document[key], key.place, (*parents, key)) for key in keys}


def written_key(section: dict[Any, Any], name: str | int) -> Any:
    """Give the section's own key of this name, which is a `Key` if the user wrote it."""
    return next(key for key in section if key == name)


def nested(path: Sequence[str], value: Any) -> Any:
    """Give the document that holds only this value, under this path of keys."""
    for key in reversed(path):
        value = {key: value}
    return value


@dataclass
class Problems:
    """The errors and warnings of a configuration, each with its place.

    They are sets, since an inherited line is checked once for each behavior.
    """

    errors: set[tuple[Place, str]] = field(default_factory=set)
    warnings: set[tuple[Place, str]] = field(default_factory=set)

    def error(self, place: Place, message: str) -> None:
        self.errors.add((place, message))

    def warn(self, place: Place, message: str) -> None:
        self.warnings.add((place, message))

    def report(self) -> None:
        """Log the warnings, and raise if there is any error."""
        for place, message in sorted(self.warnings):
            logger.warning("%s: %s", place, message)
        if not self.errors:
            return
        lines = [f"{place}: {message}" for place, message in sorted(self.errors)]
        if len(lines) > 1:
            lines.insert(0, f"The configuration has {len(lines)} errors:")
        in_flags = not any(place.line for place, _ in self.errors)
        raise (UsageError if in_flags else ConfigError)("\n  ".join(lines))
