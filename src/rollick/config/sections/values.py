"""Types for single settings, which take every spelling that people use."""

import math
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer

from rollick.core.system.plugins import plugins


def number(value: Any) -> int | float:
    """Read a number in any of YAML's spellings, or as `5e6`. Raises ValueError."""
    text = str(value).strip().replace("_", "")
    if re.fullmatch(r"0[0-7]+", text):
        return int(text, 8)  # As in YAML 1.1, and so in ML-Agents.
    with suppress(ValueError):
        return int(text, 0)
    with suppress(ValueError):
        if math.isfinite(real := float(text)):
            return real
    fix = " Use no commas, and a dot for decimals." if re.search(r"\d,\d", text) else ""
    raise ValueError(f"must be a number, not `{value}`.{fix}")


def seconds(value: Any) -> float:
    """Read a time with its unit, such as `45m`, as seconds. Raises ValueError."""
    found = re.fullmatch(r"(.*?) *(s|m|min|h|d)", str(value).strip().lower())
    if not found:
        raise ValueError(f"needs a unit, as in 90s, 45m, 8h or 2d, and not `{value}` alone.")
    return number(found[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[found[2][0]]


def name_among(built_in: Iterable[str], group: str) -> BeforeValidator:
    """A validator that takes a built-in name in upper or lower case, or a plugin's name."""

    def check(value: Any) -> str:
        name = str(value).lower()
        if name not in built_in and name not in plugins(group):
            *others, last = map(repr, [*built_in, *plugins(group)])
            raise ValueError(f"must be {', '.join(others)} or {last}, not `{value}`.")
        return name

    return BeforeValidator(check)


def local_path(path: str) -> str:
    """Give a path that may have been written on Windows in the form that this system reads."""
    # A drive is on no other system, so such a path is left for an error to quote as it was written.
    if PureWindowsPath(path).drive or os.path.exists(path):  # noqa: PTH110 (Path raises if too long)
        return path
    return path.replace("\\", os.sep)


def is_true(value: Any) -> bool:
    return str(value).lower() in ("true", "yes", "on", "1")


Float = Annotated[float, BeforeValidator(number)]
Int = Annotated[int, BeforeValidator(lambda value: int(number(value)))]
Positive = Annotated[Int, Field(ge=1)]
Count = Annotated[Int, Field(ge=0)]
Rate = Annotated[Float, Field(ge=0)]
Fraction = Annotated[Float, Field(ge=0, le=1)]
Seed = Annotated[Int, Field(ge=-1, lt=2**31)]
Seconds = Annotated[
    float, BeforeValidator(seconds), Field(gt=0), PlainSerializer(lambda x: f"{x:g}s")
]
LocalPath = Annotated[str, AfterValidator(local_path)]
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
