"""Which setting each flag sets. Names are as in Python: `run_id` for `--run-id`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic.fields import FieldInfo

from rollick.config.merging import overlay
from rollick.config.problems import Place, Problems, nested, placed
from rollick.config.sections.run import RunSettings
from rollick.config.sections.section import closest


class Flag(NamedTuple):
    """The setting behind a flag: its keys in a configuration, and its field."""

    path: tuple[str, ...]
    field: FieldInfo


_SECTIONS = ("checkpoint_settings", "env_settings", "engine_settings", "torch_settings")
_RENAMED = {
    "env_path": "env",
    "load_model": "load",
    "train_model": "train",
    "device": "torch_device",
}

FLAGS = {
    _RENAMED.get(key, key): Flag((name, key), field)
    for name in _SECTIONS
    for key, field in type(RunSettings.model_fields[name].default).model_fields.items()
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
        document = overlay(document, placed(nested(FLAGS[name].path, _as_typed(value)), place))
    return document


def _as_typed(value: Any) -> Any:
    """Give a value from Python, such as a number or a path, as the text of a command line."""
    if isinstance(value, list | tuple):
        return list(map(str, value))
    return None if value is None else str(value)
