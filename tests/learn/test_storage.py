"""Rows on their way from agents through staging into a table, against plain lists."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rollick.config.network import NetworkSettings
from rollick.core.errors import ConfigError
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.core.steps import Decisions, Endings
from rollick.learn.blocks import no_rows
from rollick.learn.episodes import EpisodeSums
from rollick.learn.recall import Recall
from rollick.learn.staging import SoloStaging
from rollick.learn.table import Table
from rollick.learn.trajectories import Trajectories
from rollick.learn.tree import extended
from rollick.nn.memory import Memory
from rollick.nn.policy import PolicyDesign

SPEC = BehaviorSpec((SensorSpec("episode and time", (2,)),), ActionSpec(1))
COLUMNS = no_rows(PolicyDesign(SPEC, NetworkSettings()))
seeds, horizons, lengths = st.integers(0, 10**6), st.integers(1, 9), st.integers(1, 4)


def play(seed, horizon, abandon=0.0):
    """Agents that decide and end at random. Gives blocks, and each finished episode's length."""
    rng, held = np.random.default_rng(seed), Trajectories(COLUMNS)
    staging = SoloStaging(held, horizon)
    now = np.full((5, 2), -1)
    blocks, finished, episodes = [], {}, 0

    def said(slots):
        return slots, slots, (now[slots],), 0 * slots, 0 * slots, 0 * slots

    for _ in range(60):
        slots = np.flatnonzero(rng.random(5) < 0.6)
        first = (now[slots, 0] < 0) | (rng.random(len(slots)) < abandon)
        now[slots, 1] += 1
        for slot in slots[first]:
            now[slot], episodes = (episodes, 0), episodes + 1
        if len(slots):
            rows = extended(COLUMNS, len(slots))._replace(observations=(now[slots],))
            staging.add((Decisions(*said(slots), first, None), rows), None)
        if len(slots := np.flatnonzero((rng.random(5) < 0.12) & (now[:, 0] >= 0))):
            now[slots, 1] += 1
            staging.add(None, Endings(*said(slots), slots < 0))
            finished.update(now[slots].tolist())
            now[slots] = -1
        if held.steps and rng.random() < 0.3:
            blocks.append(held.seal())
    return blocks + ([held.seal()] if held.steps else []), finished


def seen(block):
    return block.rows.observations[0]


@given(seeds, horizons)
def test_every_step_of_an_episode_leaves_once_and_before_its_outcome(seed, horizon):
    blocks, finished = play(seed, horizon, abandon=0.05)
    steps = [tuple(row) for block in blocks for row in seen(block)[block.is_step]]
    assert len(steps) == len(set(steps))
    assert set(steps) >= {(episode, t) for episode, n in finished.items() for t in range(n)}
    for block in blocks:
        assert (np.diff(seen(block), axis=0)[block.is_step[:-1]] == [0, 1]).all()
        assert (block.lengths[~block.ended] == horizon).all()
        assert (block.first == (seen(block)[block.starts, 1] == 0)).all()


@given(seeds, horizons)
def test_episode_sums_span_blocks_and_forget_abandoned_episodes(seed, horizon):
    (blocks, finished), sums = play(seed, horizon, abandon=0.05), EpisodeSums()
    found = [n for block in blocks for (n,) in sums.add(block, np.ones((block.steps, 1)))]
    assert sorted(found) == sorted(finished.values())


def check_sequences(table, length):
    """Gives the steps that the table holds."""
    now, then, real = table.span(table.starts())
    assert (table.columns[then] - table.columns[now] == [0, 1]).all()
    times = table.columns[now, 1].reshape(-1, length)
    assert (np.diff(times) == real.reshape(-1, length)[:, 1:]).all()
    return sorted(map(tuple, table.columns[now[real]]))


@given(seeds, horizons, lengths)
def test_a_growing_table_holds_each_step_and_each_observation_once(seed, horizon, length):
    blocks, table = play(seed, horizon)[0], Table(np.empty((0, 2)), 8, length)
    for block in blocks:
        table.grow_for(block)
        table.columns[table.place(block)] = seen(block)
    steps = [tuple(row) for block in blocks for row in seen(block)[block.is_step]]
    assert check_sequences(table, length) == sorted(steps)
    assert len(table) == len({tuple(row) for block in blocks for row in seen(block)})


@given(seeds, horizons, lengths, st.integers(10, 80), st.integers(10, 80))
def test_a_ring_keeps_its_links_as_it_wraps_and_is_restored(seed, horizon, length, size, new_size):
    table, restored = (Table(np.empty((0, 2)), rows, length) for rows in (size, new_size))
    for block in play(seed, horizon)[0]:
        table.columns[table.place(block)] = seen(block)
        held = check_sequences(table, length)
        assert tuple(seen(block)[-2]) in held
    assert set(table.draw_starts(np.random.default_rng(0), 3000)) == set(table.starts())
    restored.restore(**table.dump())
    kept = check_sequences(restored, length)
    assert kept == held if new_size >= size else set(kept) <= set(held)


def test_a_buffer_too_large_for_memory_is_refused_with_a_size_that_fits():
    pictures = np.empty((0, 3, 84, 84), np.uint8)
    with pytest.raises(ConfigError, match=r"21,168\.0 GB, at 21,168 bytes") as refusal:
        Table(pictures, 10**9, 1)
    fitting = int(str(refusal.value).split("buffer_size: ")[1].split("`")[0])
    assert Table(pictures, fitting, 1).columns.nbytes == fitting * 21168 > 0


@given(seeds, horizons, lengths)
@torch.no_grad()
def test_the_critic_remembers_each_agents_own_episode(seed, horizon, length):
    memory = Memory(2, 6)
    recall = Recall(memory, length)
    for block in play(seed, horizon, abandon=0.05)[0][:3]:
        outputs, before = recall(torch.from_numpy(seen(block)) / 10, block)
        for row in {*block.ends, *block.sequences(length).starts}:
            episode, time = seen(block)[row].tolist()
            history = torch.tensor([[episode, t] for t in range(int(time) + 1)]) / 10
            torch.testing.assert_close(outputs[row], memory(history, torch.zeros(1, 6))[0][-1])
            torch.testing.assert_close(outputs[row], memory(history[-1:], before[row, None])[0][0])
