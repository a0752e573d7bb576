"""Libraries that only some features need."""

import importlib
from typing import Any

from rollick.core.errors import RollickError


def require(module: str, extra: str) -> Any:
    """Import an optional library, or raise an error that says which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise RollickError(
            f"This needs `{module}`, which comes with Rollick's extra `{extra}`. "
            f'Install it with: pip install "rollick[{extra}]"'
        ) from error
