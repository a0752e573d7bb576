"""Rollick trains game agents. Start with `rollick.train`."""

from typing import TYPE_CHECKING, Any

from rollick.core.errors import RollickError
from rollick.core.version import __version__

if TYPE_CHECKING:
    from rollick.api import train

__all__ = ["RollickError", "__version__", "train"]


def __getattr__(name: str) -> Any:
    """A game that imports Rollick does not pay for the trainer."""
    if name == "train":
        from rollick.api import train

        return train
    raise AttributeError(f"module 'rollick' has no attribute {name!r}")
