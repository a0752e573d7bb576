"""Pydantic's errors, reworded for a YAML file's author and traced to their lines."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from rollick.config.problems import Key, Place, Problems, written_key

Model = TypeVar("Model", bound=BaseModel)

NEEDS_SECTION = "must have `key: value` lines indented under it"
_CONTAINERS: dict[type, str] = {dict: "a section", list: "a list"}
_COMPLAINTS = {
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
    "dict_type": NEEDS_SECTION,
    "model_type": NEEDS_SECTION,
    "list_type": "must be a list, such as [a, b]",
    "string_type": "must be text",
    "string_too_short": "must have some text",
    "too_short": "must have at least one entry",
    "literal_error": "must be {expected}",
    "greater_than": "must be above {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be below {lt}",
    "less_than_equal": "must be at most {le}",
    "multiple_of": "must be a multiple of {multiple_of}",
}


def validated(section: type[Model], document: Any, source: str, problems: Problems) -> Model | None:
    """Give the document as that section, or else None, with its errors added to `problems`."""
    try:
        return section.model_validate(document, context=problems)
    except ValidationError as failure:
        errors = failure.errors()
    for error in errors:
        if error["type"] != "default_factory_not_called":  # It only follows from another error.
            key = _deepest_key(document, error["loc"]) or Key(source, Place(source, 1))
            problems.error(key.place, f"`{key}` {_complaint(error)}")
    return None


def _deepest_key(document: Any, path: tuple[int | str, ...]) -> Key | None:
    """The last key on `path` that the file has. A short form leaves some of them out."""
    found = None
    for part in path:
        if isinstance(document, dict) and part in document:
            written = written_key(document, part)
            found = written if isinstance(written, Key) else found
            document = document[part]
        elif isinstance(document, list) and isinstance(part, int) and part < len(document):
            document = document[part]
    return found


def _complaint(error: ErrorDetails) -> str:
    kind, given, context = error["type"], error["input"], error.get("ctx", {})
    if kind == "missing":
        return f"needs a `{error['loc'][-1]}`."
    if given is None:
        return "has no value. Give it one, or remove the line."
    if kind == "value_error":
        return str(context["error"])
    complaint = _COMPLAINTS[kind].format(**context) if kind in _COMPLAINTS else error["msg"]
    shown = _CONTAINERS.get(type(given), f"`{given}`")
    return f"{complaint}, not {shown}."
