"""The base of all settings, and what happens to a key that a section does not have."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, ClassVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationInfo, model_validator

from rollick.config.problems import Key, Problems


class Section(BaseModel):
    """A section of settings. If validation's context is `Problems`, unknown keys go there."""

    model_config = ConfigDict(extra="forbid")

    home: ClassVar[str] = ""
    """Where the section is written, for the hint about a key that is in the wrong place."""
    lenient: ClassVar[bool] = False
    """Whether an unknown key is only a warning, because ML-Agents ignores it in this section."""
    retired: ClassVar[tuple[str, ...]] = ()
    """Keys that older versions of ML-Agents wrote."""
    synonyms: ClassVar[dict[str, str]] = {}
    """Wrong keys that are common, and too unlike the right one to be guessed."""

    def as_dict(self) -> dict[str, Any]:
        """The settings as plain values. Statistics plugins for ML-Agents call it by this name."""
        return self.model_dump(mode="json")

    def to_yaml(self) -> str:
        """The settings as YAML. It is ASCII, which any console and code page leaves unharmed."""
        return yaml.safe_dump(self.as_dict(), sort_keys=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, written: Any, info: ValidationInfo) -> Any:
        if written is None:
            return {}
        if not isinstance(written, dict) or not isinstance(info.context, Problems):
            return written
        for key, value in written.items():
            if key not in cls.model_fields:
                cls._report_unknown(key, value, info.context)
        return {key: value for key, value in written.items() if key in cls.model_fields}

    @classmethod
    def _report_unknown(cls, key: Key, value: Any, problems: Problems) -> None:
        if key in cls.retired:
            if value not in (None, "0"):
                problems.warn(key.place, f"`{key}` is no longer used, and is ignored.")
            return
        where = f"`{key.parents[-1]}`" if key.parents else "the top level"
        fault = f"`{key}` is not a setting of {where}."
        meant, fix = cls._advice(key)
        if cls.lenient:
            effect = f"does not set `{meant}`" if meant else "has no effect"
            problems.warn(key.place, f"{fault} It is ignored, as in ML-Agents, and {effect}. {fix}")
        else:
            problems.error(key.place, f"{fault} {fix}")

    @classmethod
    def _advice(cls, key: str) -> tuple[str | None, str]:
        """The setting that was likely meant, and a sentence on how to get it."""
        if homes := list(dict.fromkeys(_homes(key, Section))):
            return key, f"It belongs {' or '.join(homes)}."
        if meant := cls.synonyms.get(key) or closest(key, cls.model_fields):
            return meant, f"Did you mean `{meant}`?"
        if ":" in key:
            return None, "Put a space after the colon."
        return None, f"The settings there are: {', '.join(cls.model_fields)}."


def warn_at(key: str, message: str, info: ValidationInfo) -> None:
    """Warn from a validator at the line of this key, if the user wrote it."""
    if isinstance(key, Key) and info.context:
        info.context.warn(key.place, message)


def is_unset(value: object) -> bool:
    """Whether to leave one of Rollick's own settings out of a saved file, for ML-Agents' sake."""
    return value is None or value is False


def closest(word: str, candidates: Iterable[str]) -> str | None:
    """Give the candidate that a misspelt word most likely means, if any is near."""
    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    matches = get_close_matches(word.lower(), by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


def _homes(key: str, section: type[Section]) -> list[str]:
    """The places where `key` is a setting. A subclass that inherits it is not another place."""
    if section.home and key in section.model_fields:
        return [section.home]
    return [home for subclass in section.__subclasses__() for home in _homes(key, subclass)]
