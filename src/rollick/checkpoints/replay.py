"""`replay.pt`: a learner's replay buffer, which is too large to go into every checkpoint."""

import logging
from pathlib import Path

from rollick.checkpoints.checkpoint import read_plain, write_plain
from rollick.checkpoints.migrations import replay_from_format_4
from rollick.checkpoints.serialization import decode, encode
from rollick.core.errors import DamagedError, ResultsError
from rollick.core.state import Stateful
from rollick.core.system.names import newest
from rollick.learn.data.replay import Replay

logger = logging.getLogger(__name__)


def save_replay(path: Path, replay: Stateful) -> None:
    write_plain(path, {"replay": encode(replay.state_dict())})


def load_replay(path: Path, replay: Stateful) -> None:
    if not (path := newest(path)).exists():
        logger.warning("There is no %s, so the replay buffer starts empty.", path)
        return
    try:
        saved = read_plain(path)
        state = decode(saved["replay"])
        if isinstance(replay, Replay) and saved["format"] <= 4:
            state = replay_from_format_4(state)
        replay.load_state_dict(state)
    except DamagedError as error:
        logger.warning("%s The replay buffer starts empty.", error)
    except ValueError as error:
        raise ResultsError(f"Cannot use {path}: {error}. Move it away to go on.") from error
