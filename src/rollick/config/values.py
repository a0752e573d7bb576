"""Types for single settings, which take every spelling that people use."""

import math
import re
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BeforeValidator, Field


def number(value: Any) -> int | float:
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


def is_true(value: Any) -> bool:
    return str(value).lower() in ("true", "yes", "on", "1")


Float = Annotated[float, BeforeValidator(number)]
Int = Annotated[int, BeforeValidator(lambda value: int(number(value)))]
Positive = Annotated[Int, Field(ge=1)]
Count = Annotated[Int, Field(ge=0)]
Rate = Annotated[Float, Field(ge=0)]
Fraction = Annotated[Float, Field(ge=0, le=1)]
Seed = Annotated[Int, Field(ge=-1, lt=2**31)]
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
