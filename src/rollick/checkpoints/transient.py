"""`moment.pt`: the game, its open episodes and all else that is in flight, for an exact resume.

It is no stored format. Its stamp ties it to one save, the same settings and the same code.
"""

import hashlib
import logging
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from rollick.checkpoints.checkpoint import read_plain, write_plain
from rollick.checkpoints.serialization import decode, encode
from rollick.config.sections.options import CheckpointSettings
from rollick.config.sections.run import RunSettings
from rollick.core.errors import ResultsError
from rollick.core.system.names import newest

logger = logging.getLogger(__name__)

_FREE_TO_CHANGE = re.compile(
    r"^ *(seed|max_steps|summary_freq|keep_checkpoints|checkpoint_interval|init_path"
    r"|stop_at_reward|normalize):.*\n",
    re.MULTILINE,
)


def fingerprint(settings: RunSettings, names: Iterable[str]) -> str:
    """Digest all settings that shape the state of a run with these behaviors."""
    behaviors = {x: settings.behaviors.get(x, settings.default_settings) for x in sorted(names)}
    others = {"default_settings": None, "checkpoint_settings": CheckpointSettings()}
    neutral = settings.model_copy(update={"behaviors": behaviors, **others})
    return hashlib.sha256(_FREE_TO_CHANGE.sub("", neutral.to_yaml()).encode()).hexdigest()


def write_transient_state(path: Path, stamp: list[Any], state: dict[str, Any]) -> None:
    write_plain(path, {"stamp": [*stamp, _code_digest()], "state": encode(state)})


def read_transient_state(path: Path, stamp: list[Any]) -> Any:
    """Read the state in `moment.pt`, or None if it is missing, damaged or has another stamp."""
    try:
        saved = read_plain(newest(path)) if newest(path).exists() else {}
    except ResultsError as error:
        logger.warning("%s Episodes that were open start afresh.", error)
        return None
    return decode(saved["state"]) if saved.get("stamp") == [*stamp, _code_digest()] else None


@cache
def _code_digest() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
