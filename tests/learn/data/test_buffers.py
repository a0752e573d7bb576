"""Rows on their way from agents through builder into a buffer, against plain lists."""

import copy

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from rollick.config.sections.network import NetworkSettings
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.core.steps import Decisions, Endings
from rollick.learn.data.batches import no_rows
from rollick.learn.data.buffers import SequenceBuffer
from rollick.learn.data.episodes import EpisodeSums
from rollick.learn.data.recurrent import RecurrentStates
from rollick.learn.data.replay import Replay
from rollick.learn.data.tree import extended
from rollick.nn.memory import Memory
from rollick.nn.policy import PolicyDesign
from rollick.run.collect.builders import AgentTrajectoryBuilder
from rollick.run.collect.trajectories import Trajectories

SPEC = BehaviorSpec((SensorSpec("episode and time", (2,)),), ActionSpec(1))
COLUMNS = no_rows(PolicyDesign(SPEC, NetworkSettings()))
seeds, horizons, lengths = st.integers(0, 10**6), st.integers(1, 9), st.integers(1, 4)


def play(seed, horizon, abandon=0.0):
    """Agents that decide and end at random. Gives batches, and each finished episode's length."""
    rng, held = np.random.default_rng(seed), Trajectories(COLUMNS)
    builder = AgentTrajectoryBuilder(held, horizon)
    now = np.full((5, 2), -1)
    batches, finished, episodes = [], {}, 0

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
            builder.add((Decisions(*said(slots), first, None), rows), None)
        if len(slots := np.flatnonzero((rng.random(5) < 0.12) & (now[:, 0] >= 0))):
            now[slots, 1] += 1
            builder.add(None, Endings(*said(slots), slots < 0))
            finished.update(now[slots].tolist())
            now[slots] = -1
        if held.steps and rng.random() < 0.3:
            batches.append(held.take_batch())
    return batches + ([held.take_batch()] if held.steps else []), finished


def seen(batch):
    return batch.rows.observations[0]


@given(seeds, horizons)
def test_every_step_of_an_episode_leaves_once_and_before_its_outcome(seed, horizon):
    batches, finished = play(seed, horizon, abandon=0.05)
    steps = [tuple(row) for batch in batches for row in seen(batch)[batch.is_step]]
    assert len(steps) == len(set(steps))
    assert set(steps) >= {(episode, t) for episode, n in finished.items() for t in range(n)}
    for batch in batches:
        assert (np.diff(seen(batch), axis=0)[batch.is_step[:-1]] == [0, 1]).all()
        assert (batch.lengths[~batch.ended] == horizon).all()
        assert (batch.first == (seen(batch)[batch.starts, 1] == 0)).all()


@given(seeds, horizons)
def test_episode_sums_span_batches_and_forget_abandoned_episodes(seed, horizon):
    (batches, finished), sums = play(seed, horizon, abandon=0.05), EpisodeSums()
    found = [n for batch in batches for (n,) in sums.add(batch, np.ones((batch.steps, 1)))]
    assert sorted(found) == sorted(finished.values())


def check_sequences(buffer, length):
    """Gives the steps that the buffer holds."""
    now, then, real = buffer.span(buffer.starts())
    assert (buffer.columns[then] - buffer.columns[now] == [0, 1]).all()
    times = buffer.columns[now, 1].reshape(-1, length)
    assert (np.diff(times) == real.reshape(-1, length)[:, 1:]).all()
    return sorted(map(tuple, buffer.columns[now[real]]))


@given(seeds, horizons, lengths)
def test_a_growing_buffer_holds_each_step_and_each_observation_once(seed, horizon, length):
    batches, buffer = (
        play(seed, horizon)[0],
        SequenceBuffer(np.empty((0, 2)), 8, length, grows=True),
    )
    for batch in batches:
        buffer.add(batch, seen(batch))
    steps = [tuple(row) for batch in batches for row in seen(batch)[batch.is_step]]
    assert check_sequences(buffer, length) == sorted(steps)
    assert len(buffer) == len({tuple(row) for batch in batches for row in seen(batch)})


@given(seeds, horizons, lengths, st.integers(10, 80), st.integers(10, 80))
def test_a_ring_keeps_its_links_as_it_wraps_and_is_restored(seed, horizon, length, size, new_size):
    buffer, restored = (SequenceBuffer(np.empty((0, 2)), rows, length) for rows in (size, new_size))
    for batch in play(seed, horizon)[0]:
        buffer.columns[buffer.place(batch)] = seen(batch)
        held = check_sequences(buffer, length)
        assert tuple(seen(batch)[-2]) in held
    assert set(buffer.draw_starts(np.random.default_rng(0), 3000)) == set(buffer.starts())
    restored.load_state_dict(buffer.state_dict())
    kept = check_sequences(restored, length)
    assert kept == held if new_size >= size else set(kept) <= set(held)


@given(seeds, horizons, st.integers(30, 200), st.integers(1, 50))
def test_a_replay_draws_steps_with_their_outcomes_in_one_shape(seed, horizon, size, steps):
    replay = Replay(PolicyDesign(SPEC, NetworkSettings()), size, horizon, None)
    rng, shapes = np.random.default_rng(seed), set()
    for batch in play(seed, horizon)[0]:
        batch.rows.reward[:] = seen(batch)[:, 1]
        replay.add_batch(batch)
        rows, is_step = replay.draw(rng, steps, recency=3)
        (places,) = rows.observations
        assert (is_step[0], is_step[-1]) == (True, False)
        assert (np.diff(places, axis=0)[is_step[:-1]] == [0, 1]).all()
        assert (rows.reward == places[:, 1] + 1)[is_step].all()
        shapes.add(is_step.shape)
    assert len(shapes) == 1


def test_recency_draws_the_newest_eighth_half_of_the_time():
    batches, buffer = play(0, 1)[0], SequenceBuffer(np.empty((0, 2)), 8000, 1)
    for batch in 240 * batches:
        newest = buffer.place(batch)[-1]
    ages = (newest - buffer.draw_starts(np.random.default_rng(0), 4000, recency=3)) % 8000
    assert 0.43 < (ages < 1000).mean() < 0.57


@given(seeds, horizons, lengths)
@torch.no_grad()
def test_the_critic_remembers_each_agents_own_episode(seed, horizon, length):
    memory = Memory(2, 6)
    recurrent = RecurrentStates(memory, length)
    for batch in play(seed, horizon, abandon=0.05)[0][:3]:
        outputs, before = recurrent(torch.from_numpy(seen(batch)) / 10, batch)
        for row in {*batch.ends, *batch.sequences(length).starts}:
            episode, time = seen(batch)[row].tolist()
            history = torch.tensor([[episode, t] for t in range(int(time) + 1)]) / 10
            torch.testing.assert_close(outputs[row], memory(history, torch.zeros(1, 6))[0][-1])
            torch.testing.assert_close(outputs[row], memory(history[-1:], before[row, None])[0][0])


@given(seeds, horizons, st.integers(40, 400))
def test_a_lent_state_stays_as_it_was_until_it_is_recalled(seed, horizon, capacity):
    batches, _ = play(seed, horizon)
    buffer, half = SequenceBuffer(COLUMNS, capacity, 2), len(batches) // 2
    for batch in batches[:half]:
        buffer.add(batch, batch.rows)
    expected, read = copy.deepcopy(buffer.state_dict()), []
    lent = buffer.lend_state(lambda: read.append(copy.deepcopy(lent)))
    for batch in batches[half:]:
        buffer.add(batch, batch.rows)

    def whole(state):
        columns = zip(*state["pieces"], strict=True)
        return [np.concatenate(x).tolist() for x in columns], state["written"], state["lasts"]

    assert whole([*read, lent][0]) == whole(expected)


def test_a_full_buffer_takes_in_some_steps_before_it_recalls_its_state():
    buffer, recalls = SequenceBuffer(COLUMNS, 3200, 2), []
    batches = [batch for seed in range(30) for batch in play(seed, 4)[0]]
    for batch in batches:
        buffer.add(batch, batch.rows)
    before = buffer.state_dict()["written"]
    buffer.lend_state(lambda: recalls.append(buffer.state_dict()["written"] - before))
    for batch in batches:
        buffer.add(batch, batch.rows)
    (rows,) = recalls
    assert 100 < rows < 200
