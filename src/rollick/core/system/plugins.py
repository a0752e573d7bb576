"""What other packages add to Rollick, by entry point. `docs/plugins.md` describes each group."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from rollick.core.errors import ConfigError

TRAINER, ENCODER, GAME = "rollick.trainer_type", "rollick.encoder", "rollick.game"
STATS_WRITER = "mlagents.stats_writer"


@cache
def plugins(group: str) -> dict[str, EntryPoint]:
    """Find the installed plugins of a group, by their names in lower case."""
    return {point.name.lower(): point for point in entry_points(group=group)}


def load_plugin(group: str, name: str) -> Any:
    if not (point := plugins(group).get(name)):
        raise ConfigError(f"The plugin `{name}`, of the group {group}, is not installed.")
    try:
        return point.load()
    except Exception as error:
        raise ConfigError(
            f"The plugin `{name}`, in {point.value}, did not load: {error!r}."
        ) from error
