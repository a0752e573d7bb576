"""A replay is written while its learner goes on."""

import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from rollick.checkpoints import replay
from rollick.checkpoints.replay import ReplayWriter, load_replay
from rollick.core.errors import ResultsError
from rollick.learn.data.batches import TrajectoryBatch
from rollick.learn.data.buffers import SequenceBuffer


def buffer():
    return SequenceBuffer((np.empty(0, np.int64),), 640, 1)


def add_episodes(ring, numbers):
    """Each has one step, and both of its rows hold its number."""
    for number in numbers:
        one, rows = np.ones(1, np.int64), SimpleNamespace(reward=np.full(2, number))
        batch = TrajectoryBatch(rows, np.arange(2), one, one, one > 0, one > 0, one, one)
        ring.add(batch, (rows.reward,))


def test_the_file_holds_the_replay_as_it_was_when_the_save_began(monkeypatch):
    may_write, write = threading.Event(), replay.write_plain
    monkeypatch.setattr(replay, "write_plain", lambda *x: may_write.wait(30) and write(*x))
    ring, writer, path = buffer(), ReplayWriter(), Path("replay.pt")
    add_episodes(ring, range(400))
    writer.start(path, ring)
    add_episodes(ring, range(400, 408))
    assert not path.exists()
    may_write.set()
    add_episodes(ring, range(408, 800))
    load_replay(path, restored := buffer())
    assert sorted(restored.columns[0]) == np.repeat(range(80, 400), 2).tolist()


def test_a_write_that_fails_is_not_passed_over():
    Path("taken").write_text("")
    writer = ReplayWriter()
    writer.start(Path("taken/replay.pt"), buffer())
    with pytest.raises(ResultsError, match="Cannot write"):
        writer.finish()
