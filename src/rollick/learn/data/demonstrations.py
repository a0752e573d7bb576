"""Recordings, as a buffer that can be drawn from like any other experience."""

from collections.abc import Sequence

import numpy as np

from rollick.core.recording import Recording
from rollick.core.specs import SensorSpec
from rollick.core.steps import Array, Ints
from rollick.learn.data.batches import Rows, TrajectoryBatch, no_rows
from rollick.learn.data.buffers import SequenceBuffer
from rollick.learn.data.tree import extended
from rollick.nn.distribution import Action
from rollick.nn.policy import PolicyDesign

HELD_OUT_SHARE = 0.1


def demonstrations(
    recordings: Sequence[Recording], design: PolicyDesign, sequence_length: int
) -> SequenceBuffer[Rows[Array]]:
    """Put recordings in a buffer, with actions in the game's units and every choice allowed."""
    records = sum(len(recording.done) for recording in recordings)
    buffer = SequenceBuffer(no_rows(design), records, sequence_length)
    for recording in recordings:
        batch = _batch(recording, design)
        buffer.add(batch, batch.rows)
    return buffer


def split_held_out(buffer: SequenceBuffer[Rows[Array]]) -> list[Ints]:
    """Give the sequences to train on, and the last ones, since a step is much like the next."""
    starts = buffer.starts()
    return np.split(starts, [len(starts) - int(HELD_OUT_SHARE * len(starts))])


def shuffled_batches(starts: Ints, size: int, rng: np.random.Generator) -> Ints:
    """Give one epoch of these sequences, as (batches, size)."""
    size = min(max(1, size), len(starts))
    return rng.permutation(starts)[: len(starts) // size * size].reshape(-1, size)


def _batch(recording: Recording, design: PolicyDesign) -> TrajectoryBatch:
    count, ends = len(recording.done), np.flatnonzero(~recording.is_step)
    rows = extended(no_rows(design)._replace(observations=()), count)._replace(
        observations=tuple(map(_as_stored, recording.observations, design.spec.sensors)),
        terminal=recording.done & ~recording.interrupted,
        allowed=np.ones((count, design.spec.actions.choices), np.bool_),
        action=Action(*recording.actions),
    )
    episodes, lengths = np.arange(len(ends)), np.diff(ends, prepend=-1) - 1
    first = np.ones(len(ends), np.bool_)
    return TrajectoryBatch(
        rows, np.arange(count), lengths, episodes, first, recording.done[ends], episodes, episodes
    )


def _as_stored(seen: Array, sensor: SensorSpec) -> Array:
    """Convert a recorded picture to the type that the game sends now: bytes or floats."""
    if seen.dtype == sensor.dtype:
        return seen
    return (
        np.rint(255 * seen.clip(0, 1)).astype(np.uint8) if sensor.bytes else seen / np.float32(255)
    )
