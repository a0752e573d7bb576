from dataclasses import replace

import numpy as np
import pytest
import torch
from arenas import Player, Report, sacrifice, success_rate
from helpers import charts, learner_for, quick, run, score, weights
from hypothesis import given
from hypothesis import strategies as st
from probes import HYBRID, Look, Obey, Remember, Search
from scripted import Scripted

from rollick.config.sections.network import NetworkSettings
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.core.steps import Actions
from rollick.learn.data.batches import merged, no_rows
from rollick.learn.data.group_steps import NOBODY, find_group_steps, pooled
from rollick.learn.data.tree import extended
from rollick.learn.values import group as poca
from rollick.nn.distribution import Action
from rollick.nn.group_critic import GroupCritic
from rollick.nn.policy import PolicyDesign
from rollick.run.collect.builders import GroupTrajectoryBuilder
from rollick.run.collect.trajectories import Trajectories

MEMORY = {"memory": {"sequence_length": 4, "memory_size": 32}}


@pytest.mark.parametrize("network", [{}, MEMORY], ids=["plain", "memory"])
def test_an_agent_learns_to_give_itself_up_for_its_group(network):
    settings = quick(trainer_type="poca", network_settings=network, max_steps=6000)
    run(Scripted(sacrifice), settings)
    assert success_rate(sacrifice, "results/ppo/Crew.onnx") > 0.9
    points = charts("results/ppo/Crew")
    assert {"Losses/Baseline Loss", "Environment/Group Cumulative Reward"} < points.keys()


def test_ppo_does_not_and_says_what_would(caplog):
    run(Scripted(sacrifice), quick(max_steps=6000))
    assert success_rate(sacrifice, "results/ppo/Crew.onnx") < 0.1
    assert "use `trainer_type: auto` or `poca`" in caplog.text


@pytest.mark.parametrize("probe", [Look, Search, Obey, Remember])
def test_agents_without_a_group_learn_with_every_sensor(probe):
    changes = {"network_settings": MEMORY, "max_steps": 10000} if probe is Remember else {}
    settings = quick(
        "ppo", {"hyperparameters": {"learning_rate": 2e-3}, "max_steps": 4000}, changes
    )
    assert score(probe.environment(HYBRID), settings | {"trainer_type": "poca"}) > 0.88


def comings_and_goings(ticks, ask):
    """Agents that each show (life, tick). `ticks` gets who is there, and what they earn."""

    def game(rng, parameter):
        players = [Player("A", 2, 1, seat=seat, grouped=True) for seat in range(4)]
        lives = {}
        while True:
            tick, reports = len(ticks), []
            for player in list(lives):
                if rng.random() < 0.2:
                    reports.append(
                        Report(player, [lives.pop(player), tick], rng.integers(9), done=True)
                    )
            survivors = set(lives)
            for player in players:
                if player in lives and rng.random() < ask:
                    reports.append(Report(player, [lives[player], tick], rng.integers(9)))
                elif player not in lives and rng.random() < 0.3:
                    lives[player] = 4 * tick + player.seat
                    reports.append(Report(player, [lives[player], tick]))
            ticks.append((set(lives.values()), survivors, sum(r.reward for r in reports)))
            yield reports

    return game


def blocks_of(game, seed, horizon, ticks):
    environment = Scripted(game, areas=1)
    environment.rng = np.random.default_rng(seed)
    spec = BehaviorSpec((SensorSpec("seen", (2,)),), ActionSpec(branches=(1,)))
    columns = no_rows(PolicyDesign(spec, NetworkSettings()))
    trajectories = Trajectories(columns)
    builder = GroupTrajectoryBuilder(trajectories, horizon)
    environment.reset()
    for _ in range(ticks):
        actions = {}
        for team, step in environment.receive().items():
            decided = None
            if asked := step.decisions:
                said = {
                    "observations": asked.observations,
                    "reward": asked.reward,
                    "group_reward": asked.group_reward,
                }
                decided = asked, extended(columns, len(asked.slots))._replace(**said)
                actions[team] = Actions(None, decided[1].action.discrete)
            builder.add(decided, step.endings)
        environment.send(actions)
        if trajectories.steps:
            yield trajectories.take_batch()


@given(st.integers(0, 10**6), st.integers(1, 8), st.sampled_from([0.5, 1]))
def test_a_block_holds_every_steps_groupmates_and_their_rewards(seed, horizon, ask):
    ticks, steps = [], []
    for batch in blocks_of(comings_and_goings(ticks, ask), seed, horizon, 50):
        group_steps, (life, tick) = (
            find_group_steps(batch),
            batch.rows.observations[0].astype(int).T,
        )
        rows = pooled(batch, group_steps)
        assert batch.lengths.max() <= horizon
        for row in np.flatnonzero(batch.is_step):
            steps.append((life[row], tick[row]))
            mates = [
                mate for mate in group_steps.members[group_steps.of_row[row]] if mate != NOBODY
            ]
            assert row in mates
            assert set(life[mates]) == ticks[tick[mates].max()][0]
            if ask == 1:
                _, survivors, earned = ticks[tick[row] + 1]
                assert (tick[mates] == tick[row]).all()
                assert (rows.reward[row + 1], rows.terminal[row + 1]) == (earned, not survivors)
    assert len(set(steps)) == len(steps) > 0


@pytest.mark.parametrize("interrupted", [False, True])
def test_an_agent_removed_by_the_winning_action_gets_the_groups_reward(interrupted):
    def game(rng, parameter):
        hero, other = (Player("A", 2, 1, seat=seat, grouped=True) for seat in range(2))
        yield [Report(hero, [0, 0]), Report(other, [1, 0])]
        return [
            Report(hero, [0, 1], done=True),
            Report(other, [1, 1], 0, 5, True, interrupted),
        ], None

    (batch,) = blocks_of(game, 0, 9, 2)
    group_steps = find_group_steps(batch)
    rows = pooled(batch, group_steps)
    assert (rows.group_reward[1], rows.terminal[1]) == (5, not interrupted)
    assert list(group_steps.members[group_steps.of_row[1]]) == (
        [3, NOBODY] if interrupted else [1, 3]
    )


@torch.no_grad()
def test_a_baseline_knows_the_others_actions_and_not_its_own_or_an_empty_seats():
    spec = BehaviorSpec((SensorSpec("seen", (2,)),), ActionSpec(1))
    critic, seen = (
        GroupCritic(spec, NetworkSettings(hidden_units=8), ["extrinsic"]),
        torch.randn(3, 2),
    )
    present, is_self = torch.tensor([[True, True, False]]), torch.tensor([[True, False, False]])

    def changes(seat):
        before, after = (
            critic.encode([seen], actions, present, torch.tensor([0]), is_self)
            for actions in (torch.zeros(3, 1), torch.eye(3)[:, seat, None])
        )
        return [not torch.equal(*pair) for pair in zip(before, after, strict=True)]

    assert list(map(changes, range(3))) == [[False, False], [False, True], [False, False]]


@pytest.mark.parametrize("at_once", [2**22, 300], ids=["whole", "in chunks"])
@torch.no_grad()
def test_baselines_returns_and_advantages_against_a_plain_loop(at_once, monkeypatch):
    monkeypatch.setattr(poca, "_ATTENTION_VALUES", at_once)
    ticks, gamma, lambd = [], 0.99, 0.95
    batch = merged(list(blocks_of(comings_and_goings(ticks, ask=1), 3, 5, 30)))
    seen = torch.tensor(batch.rows.observations[0]) / 50
    actions, none = torch.randn(len(seen), 1), np.empty((len(seen), 0), np.int64)
    rows = batch.rows._replace(
        observations=(seen.numpy(),), action=Action(actions.numpy(), none), allowed=none > 0
    )
    spec = BehaviorSpec((SensorSpec("seen", (2,)),), ActionSpec(1))
    learner = learner_for(spec, quick(trainer_type="poca", network_settings={"hidden_units": 8}))
    critic = learner.estimator.network
    for weight in critic.parameters():
        weight.normal_(std=0.5)
    learner.add_batch(replace(batch, rows=rows))

    def estimate(acting, observing):
        """One pass of the critic over exactly these agents, with no padding."""
        with_actions = critic.action_embedding(torch.cat([seen, actions], 1)[acting])
        agents = torch.cat([critic.observation_embedding(seen[observing]), with_actions])[None]
        features = critic.trunk(critic.attention(agents, torch.ones(agents.shape[:2], dtype=bool)))
        return critic.estimate(features, torch.tensor([agents.shape[1]])).item()

    group_steps, wanted = find_group_steps(batch), []
    groups = [[x for x in group_steps.members[at] if x != NOBODY] for at in group_steps.of_row]
    time = batch.rows.observations[0][:, 1].astype(int)
    for row in reversed(np.flatnonzero(batch.is_step)):
        _, survivors, earned = ticks[time[row] + 1]
        ahead = estimate([], groups[row + 1]) if survivors else 0
        if batch.is_step[row + 1]:
            ahead = (1 - lambd) * ahead + lambd * wanted[0][0]
        target = earned + gamma * ahead
        baseline = estimate([mate for mate in groups[row] if mate != row], [row])
        wanted.insert(0, (target, baseline, target - baseline))

    stored = learner.rollouts.buffer.columns
    columns = np.c_[stored.returns, stored.baselines, stored.advantage]
    assert {len(group) for group in groups} >= {2, 3, 4}
    order = np.lexsort(seen[batch.is_step].numpy().T)
    places = learner.rollouts.buffer.starts()
    places = places[np.lexsort(stored.rows.observations[0][places].T)]
    np.testing.assert_allclose(columns[places], np.array(wanted)[order], atol=1e-4)


def test_a_baseline_earns_nothing_by_moving_far_from_its_old_estimate():
    estimates, old, returns = torch.tensor([0.1, 0.9, -1]), torch.zeros(3), torch.ones(3)
    errors = poca.clipped_error(estimates, old, returns, torch.tensor(0.2))
    assert errors.tolist() == pytest.approx([0.9**2, 0.8**2, 2**2])


@pytest.mark.parametrize("network", [{}, MEMORY], ids=["plain", "memory"])
def test_training_in_chunks_equals_training_at_once(network, monkeypatch):
    settings = quick(trainer_type="poca", network_settings=network, max_steps=400)
    run(Scripted(sacrifice), settings, run_id="whole", no_overlap=True)
    monkeypatch.setattr(poca, "_ATTENTION_VALUES", 2000)
    results = run(Scripted(sacrifice), settings, run_id="chunks", no_overlap=True)
    assert results.behaviors["Crew"].gradient_steps >= 12
    # The key's bias has no effect, so its gradient is rounding error, which Adam magnifies.
    whole, chunks = (
        {name: x for name, x in weights(run_id)["Crew"].items() if "key.bias" not in name}
        for run_id in ("whole", "chunks")
    )
    torch.testing.assert_close(chunks, whole, atol=2e-4, rtol=1e-3)
