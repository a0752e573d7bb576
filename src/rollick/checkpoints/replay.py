"""`replay.pt`: a learner's replay buffer, which is too large to go into every checkpoint."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from rollick.checkpoints.checkpoint import read_plain, write_plain
from rollick.checkpoints.migrations import replay_from_format_4
from rollick.checkpoints.serialization import decode, encode
from rollick.core.errors import DamagedError, ResultsError
from rollick.core.state import Stateful
from rollick.core.system.names import newest
from rollick.learn.data.buffers import SequenceBuffer
from rollick.learn.data.replay import Replay

logger = logging.getLogger(__name__)


class ReplayWriter:
    """Writes one learner's replay from a thread, since a full one would freeze the game a while."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "replay")
        self._writing: Future[None] | None = None

    def start(self, path: Path, replay: SequenceBuffer[Any]) -> None:
        """Begin to write the replay as it is now. Its learner may go on at once."""
        self.finish()
        state = encode(replay.lend_state(self._wait))
        self._writing = self._thread.submit(write_plain, path, {"replay": state})

    def finish(self) -> None:
        """Wait until the file is whole, and raise whatever kept it from that."""
        writing, self._writing = self._writing, None
        if writing:
            writing.result()

    def check(self) -> None:
        """Raise the error of a write that has failed, but do not wait for one that goes on."""
        if self._writing and self._writing.done():
            self.finish()

    def _wait(self) -> None:
        """Wait for the write, but keep any error for later: the replay is taking in a batch."""
        if self._writing:
            self._writing.exception()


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
