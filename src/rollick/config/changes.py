"""`--changes`: what a user says about how a game's sensors and actions have changed.

VectorSensor: inserted 3-5, removed 7; Rays: was OldRays; branch 1: new
"""

import re
from typing import NamedTuple

_WORDS = "was|new|had|appended|inserted|removed"
_MOST_POSITIONS = 10**6
_FORMS = (
    "Write `NAME: inserted 3-5`, `NAME: removed 7`, `NAME: appended`, `NAME: was OLD_NAME`, "
    "`NAME: had 3 frames` or `NAME: new`, with `;` between names."
)


class Positions(NamedTuple):
    """Places in a vector, from 0. With `every`, they are places in each block of that size."""

    places: frozenset[int] = frozenset()
    every: int = 0

    def among(self, size: int) -> set[int]:
        blocks = range(0, size, self.every) if self.every else [0]
        return {start + place for start in blocks for place in self.places}


class Change(NamedTuple):
    """What was said of one sensor, one branch, or the continuous actions.

    Attributes:
        inserted: Counted in the new vector.
        removed: Counted in the old vector.
        frames: How many frames it used to stack, which a checkpoint of ML-Agents does not say.
        is_appended: There are further new values at the end.
    """

    was: str | None = None
    is_new: bool = False
    inserted: Positions = Positions()
    removed: Positions = Positions()
    frames: int | None = None
    is_appended: bool = False

    @property
    def places_values(self) -> bool:
        return bool(self.inserted.places or self.removed.places or self.is_appended)


def read_changes(text: str | None) -> dict[str, Change]:
    """Give each name's change.

    Raises:
        ValueError: The text has none of the known forms.
    """
    changes: dict[str, Change] = {}
    for entry in filter(str.strip, re.split(r"[;\n]", text or "")):
        if not (found := re.fullmatch(rf"\s*(\S.*?)\s*:\s*((?:{_WORDS})\b.*)", entry)):
            raise ValueError(f"cannot be read at `{entry.strip()}`. {_FORMS}")
        for clause in re.split(rf",\s*(?=(?:{_WORDS})\b)", found[2]):
            changes[found[1]] = _with(changes.get(found[1], Change()), clause.strip(" ,"))
    return changes


def _with(change: Change, clause: str) -> Change:
    match clause.split(maxsplit=1):
        case ["new"]:
            return change._replace(is_new=True)
        case ["appended"]:
            return change._replace(is_appended=True)
        case ["was", name]:
            return change._replace(was=name)
        case ["had", frames] if found := re.fullmatch(r"([1-9]\d*) frames?", frames):
            return change._replace(frames=int(found[1]))
        case ["inserted", places] if found_places := _positions(places, change.inserted):
            return change._replace(inserted=found_places)
        case ["removed", places] if found_places := _positions(places, change.removed):
            return change._replace(removed=found_places)
    raise ValueError(f"cannot be read at `{clause}`. {_FORMS}")


def _positions(text: str, earlier: Positions) -> Positions | None:
    if not (found := re.fullmatch(r"(\d[-\d, ]*?)(?: every ([1-9]\d*))?", text)):
        return None
    places, every = set(earlier.places), int(found[2] or 0)
    for span in re.split(r"[, ]+", re.sub(r" *- *", "-", found[1].strip(", "))):
        if not (ends := re.fullmatch(r"(\d+)(?:-(\d+))?", span)):
            return None
        first, last = int(ends[1]), int(ends[2] or ends[1])
        if not first <= last < (every or _MOST_POSITIONS):
            return None
        places.update(range(first, last + 1))
    return (
        None if earlier.places and earlier.every != every else Positions(frozenset(places), every)
    )
