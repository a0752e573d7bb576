"""Which of a sensor's or an action's columns are which of its earlier version's."""

from dataclasses import replace

from rollick.checkpoints.transfer.parts import (
    ACTUATORS_ARE_SORTED,
    CONTINUOUS,
    NEW,
    AmbiguousError,
    Pair,
    Part,
)
from rollick.config.changes import Change, Positions
from rollick.core.errors import ConfigError


def align(new: Part, old: Part | None, change: Change) -> Pair:
    """Find the old column of each new one. Stacked frames come oldest first."""
    if old is None:
        if change not in (Change(), Change(is_new=True)):
            raise ConfigError(
                f"`{new.name}` is new, so --changes can say no more of it. If it is not, say only "
                f"what it `was`, and how it changed."
            )
        return Pair(new, None, [NEW] * new.size)
    frames = change.frames or _frames_before(new, old, change)
    if old.size % frames:
        raise ConfigError(f"--changes: {old.size} {old.unit} cannot be {frames} frames.")
    if not new.is_named and old.size == new.size:
        new = replace(new, frames=frames)
    old, width = replace(old, frames=frames), old.size // frames
    change = _by_labels(new, old, change)
    one_frame = _align_frame(new, width, new.size // new.frames, change)
    starts = [(frame + frames - new.frames) * width for frame in range(new.frames)]
    columns = [NEW if min(x, start) < 0 else start + x for start in starts for x in one_frame]
    return Pair(new, old, columns, is_guess=NEW in one_frame and not change.places_values)


def _by_labels(new: Part, old: Part, change: Change) -> Change:
    """Place the columns that `--changes` calls by name, or that the two legends show to differ.

    Where the size is the same, a new name is only that.
    """
    inserted, removed = change.inserted, change.removed
    is_told_apart = all(0 < len(x.labels) == len(set(x.labels)) for x in (old, new))
    if not change.places_values and is_told_apart and len(old.labels) != len(new.labels):
        inserted = Positions(names=tuple(x for x in new.labels if x not in old.labels))
        removed = Positions(names=tuple(x for x in old.labels if x not in new.labels))
        kept = [[x for x in a.labels if x in b.labels] for a, b in ((old, new), (new, old))]
        if (inserted.names and removed.names) or kept[0] != kept[1]:
            raise AmbiguousError(
                f"`{new.name}` has another size, and some of its names have changed or moved. "
                "Which are new or gone, and not just renamed?",
                f"{new.plain_name}: inserted NAME, removed NAME",
            )
    return change._replace(inserted=_placed(inserted, new), removed=_placed(removed, old))


def _placed(positions: Positions, part: Part) -> Positions:
    """Give the positions with their names turned into indices."""
    for name in positions.names:
        if part.labels.count(name) != 1:
            known = ", ".join(f"`{label}`" for label in part.labels) or "no names in its `legend`"
            raise ConfigError(f"--changes names `{name}`, and `{part.name}` has {known}.")
    indices = positions.indices | {part.labels.index(name) for name in positions.names}
    return Positions(indices, positions.every)


def _frames_before(new: Part, old: Part, change: Change) -> int:
    if old.is_named:
        return old.frames
    if old.size == new.size or new.frames == 1:
        return new.frames
    width = new.size // new.frames
    readings = []
    if old.size % new.frames == 0 and (old.size < new.size or change.places_values):
        readings.append(new.frames)
    if old.size % width == 0 and not change.places_values:
        readings.append(old.size // width)
    if len(readings) != 1:
        raise AmbiguousError(
            f"`{new.name}` had {old.size} {old.unit}, and now has {new.frames} frames of {width}. "
            "How many frames did it stack before?",
            *(f"{new.plain_name}: had {frames} frames" for frames in readings or [1]),
        )
    return readings[0]


def _align_frame(part: Part, before: int, now: int, change: Change) -> list[int]:
    name, sizes = part.plain_name, f"`{part.name}` had {before} {part.unit}, and now has {now}."
    if not change.places_values and 0 < now < before:
        raise AmbiguousError(
            f"{sizes} Which were removed, counting from 0?", f"{name}: removed {_span(now, before)}"
        )
    if not change.places_values and 0 < before < now and not part.grows_at_end:
        question, answers = f"{sizes} Which are new, counting from 0?", ["appended"]
        if part.name == CONTINUOUS:
            question += f" {ACTUATORS_ARE_SORTED}"
            answers.append(f"inserted {_span(0, now - before)}")
        elif part.unit == "values":
            question += " A new tag adds one to each ray, and a new type one to each cell."
            answers = [*_new_tags(name, before, now), "appended", "new"]
        raise AmbiguousError(question, *(f"{name}: {answer}" for answer in answers))
    inserted, removed = change.inserted.among(now), change.removed.among(before)
    kept = [column for column in range(before) if now and column not in removed]
    places = [column for column in range(now) if column not in inserted]
    is_inside = max(inserted, default=-1) < now and max(removed, default=-1) < before
    adds_up = len(kept) < len(places) if change.is_appended else len(kept) == len(places)
    if change.places_values and not (is_inside and adds_up):
        raise ConfigError(
            f"{sizes} That does not fit --changes, which has {len(inserted)} inserted, "
            f"{len(removed)} removed and {'some' if change.is_appended else 'none'} `appended`. "
            "Positions count from 0, within one frame of a stack."
        )
    old_columns = dict(zip(places, kept, strict=False))
    return [old_columns.get(column, NEW) for column in range(now)]


def _new_tags(name: str, before: int, now: int) -> list[str]:
    """Guess how to say that rays gained tags, or a board cell types, if the sizes allow that.

    Rays are odd in number, and each has two more values after its tags.
    """
    counts = [x for x in range(2, before // 2 + 1) if before % x == now % x == 0]
    rays = [x for x in counts if x % 2 and before // x > 2]
    if not counts:
        return []
    count, after = (rays[-1], 2) if rays and "Match3" not in name else (counts[-1], 0)
    return [f"inserted {_span(before // count - after, now // count - after)} every {now // count}"]


def _span(start: int, stop: int) -> str:
    return f"{start}-{stop - 1}" if stop - start > 1 else str(start)
