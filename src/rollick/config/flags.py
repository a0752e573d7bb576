"""Which setting each flag sets. Names are as in Python: `run_id` for `--run-id`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic.fields import FieldInfo

from rollick.config.problems import Key, Place, Problems
from rollick.config.sections.options import (
    CheckpointSettings,
    EngineSettings,
    EnvSettings,
    TorchSettings,
)
from rollick.config.sections.section import Section, closest


class Flag(NamedTuple):
    """The setting behind a flag: its keys in a configuration, and its field."""

    path: tuple[str, ...]
    field: FieldInfo


_SECTIONS: dict[str, type[Section]] = {
    "checkpoint_settings": CheckpointSettings,
    "env_settings": EnvSettings,
    "engine_settings": EngineSettings,
    "torch_settings": TorchSettings,
}
_RENAMED = {
    "env_path": "env",
    "load_model": "load",
    "train_model": "train",
    "device": "torch_device",
}

FLAGS = {
    _RENAMED.get(key, key): Flag((name, key), field)
    for name, section in _SECTIONS.items()
    for key, field in section.model_fields.items()
}
FLAGS["debug"] = Flag(
    ("debug",), FieldInfo(default=False, description="show tracebacks and players' output")
)


def spelling(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_document(flags: Mapping[str, Any], problems: Problems) -> dict[str, Any]:
    """The YAML that says the same as these flags."""
    document: dict[str, Any] = {}
    for name, value in flags.items():
        place = Place(spelling(name))
        if name not in FLAGS:
            meant = closest(name, FLAGS)
            problems.error(place, "There is no such flag." + (f" Try `{meant}`." if meant else ""))
            continue
        *parents, key = FLAGS[name].path
        section = document
        for parent in parents:
            section = section.setdefault(Key(parent, place), {})
        section[Key(key, place)] = _as_typed(value)
    return document


def _as_typed(value: Any) -> Any:
    """Numbers and paths from Python become text, as they are on a command line."""
    if isinstance(value, list | tuple):
        return list(map(str, value))
    return None if value is None else str(value)
