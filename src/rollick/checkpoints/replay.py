"""`replay.pt`: a learner's replay buffer, which is too large to go into every checkpoint."""

import logging
from pathlib import Path

from rollick.checkpoints.checkpoint import read_plain, write_plain
from rollick.checkpoints.serialization import decode, encode
from rollick.core.errors import DamagedError, ResultsError
from rollick.core.state import Stateful
from rollick.core.system.names import newest

logger = logging.getLogger(__name__)


def save_replay(path: Path, replay: Stateful) -> None:
    write_plain(path, {"replay": encode(replay.state_dict())})


def load_replay(path: Path, replay: Stateful) -> None:
    if not (path := newest(path)).exists():
        logger.warning("There is no %s, so the replay buffer starts empty.", path)
        return
    try:
        replay.load_state_dict(decode(read_plain(path)["replay"]))
    except DamagedError as error:
        logger.warning("%s The replay buffer starts empty.", error)
    except ValueError as error:
        raise ResultsError(f"Cannot use {path}: {error}. Move it away to go on.") from error
