"""What was kept, added and dropped, as a short table for people."""

import itertools
from collections.abc import Iterable, Mapping, Sequence

from rollick.checkpoints.transfer.matching import Matching, match
from rollick.checkpoints.transfer.parts import AmbiguousError, Pair
from rollick.core.specs import BehaviorSpec
from rollick.core.wording import listed
from rollick.nn.policy import PolicyDesign

_MOST_SPANS = 4


def describe_changes(old: BehaviorSpec, new: BehaviorSpec) -> list[tuple[str, str]]:
    """Give a row for each way in which a game has changed. A new name alone is no change."""
    try:
        return [row for row in game_rows(match(old, new, {})) if row[1] != "kept"]
    except AmbiguousError:
        return [("it had", str(old)), ("it has", str(new))]


def game_rows(matching: Matching) -> list[tuple[str, str]]:
    """If anything has changed, give a row for each sensor and for each kind of action."""
    if matching.is_unchanged:
        return []
    shown = (pair for pair in matching.pairs if pair.new.size or pair.removed)
    rows = [(pair.new.name, _fate(pair)) for pair in shown]
    return rows + [(f"the old {part.name}", "dropped") for part in matching.dropped]


def network_rows(old: PolicyDesign, new: PolicyDesign) -> list[tuple[str, str]]:
    """Give a row for each of the network's settings that has changed."""
    before, now = (
        design.network.model_dump(exclude={"memory", "deterministic"})
        | {
            "memory_size": design.network.memory_size,
            "num_layers": max(1, design.network.num_layers),
            "normalize_pictures": bool(design.network.normalize_pictures),
            "normalize_entities": bool(design.network.normalize_entities),
            "pool_entities": bool(design.network.pool_entities),
            "layer_norm": bool(design.network.layer_norm),
        }
        for design in (old, new)
    )
    sensors = (*old.spec.sensors, *new.spec.sensors)
    had_pictures = any(sensor.is_picture for sensor in old.spec.sensors)
    had_entities = any(sensor.is_entities for sensor in old.spec.sensors)
    matters = {
        "normalize": any(sensor.is_vector for sensor in old.spec.sensors),
        "normalize_pictures": had_pictures,
        "normalize_entities": had_entities,
        "pool_entities": had_entities,
        "vis_encode_type": had_pictures,
        "goal_conditioning_type": any(sensor.goal for sensor in sensors),
    }
    changed = (key for key in now if before[key] != now[key] and matters.get(key, True))
    return [(key, f"was {before[key]}, is {now[key]}".lower()) for key in changed]


def kept_rows(kept: Mapping[str, bool]) -> list[tuple[str, str]]:
    """Give a row for the networks that were carried over, and one for those that were not."""
    titles = {True: "networks kept", False: "starting afresh"}
    names = {title: [x for x in kept if kept[x] == fate] for fate, title in titles.items()}
    return [(title, ", ".join(own)) for title, own in names.items() if own]


def as_table(rows: Sequence[tuple[str, str]]) -> str:
    width = max((len(name) for name, _ in rows), default=0)
    return "".join(f"\n  {name:<{width}}  {text}" for name, text in rows)


def _fate(pair: Pair) -> str:
    new, old = pair.new, pair.old
    if not (old and old.size):
        return f"added, with {_count(new.size, new.unit)}"
    # Each frame of a stack has the same changes, so those of the newest one are told.
    width, old_width = new.size // new.frames, old.size // old.frames
    added = [x - (new.size - width) for x in pair.added if x >= new.size - width]
    removed = [x - (old.size - old_width) for x in pair.removed if x >= old.size - old_width]
    parts = [f"kept {_count(width - len(added), new.unit)}" if added or removed else "kept"]
    if added and new.labels:
        parts.append(f"added {listed(f'`{new.labels[x]}`' for x in added)}")
    elif added:
        is_appended = added[0] == width - len(added)
        parts.append(f"added {len(added)} at {'the end' if is_appended else _spans(added)}")
    if removed and old.labels:
        parts.append(f"dropped {listed(f'`{old.labels[x]}`' for x in removed)}")
    elif removed:
        parts.append(f"dropped {len(removed)} at {_spans(removed)}")
    if old.frames != new.frames:
        parts.append(f"{_count(new.frames, 'frames')} instead of {old.frames}")
    if old.plain_name != new.plain_name:
        parts.append(f"was {old.name}")
    elif old.index != new.index:
        parts.append(f"moved from place {old.index} to {new.index}")
    return ", ".join(parts)


def _count(number: int, plural: str) -> str:
    return f"{number} {plural.removesuffix('s') if number == 1 else plural}"


def _spans(places: Iterable[int]) -> str:
    runs = [
        [x for _, x in run]
        for _, run in itertools.groupby(enumerate(places), lambda x: x[1] - x[0])
    ]
    spans = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    if len(spans) > _MOST_SPANS:
        spans[_MOST_SPANS:] = ["..."]
    return " ".join(spans)
