import numpy as np
import pytest
import torch
from arenas import Player, Report, sacrifice, success_rate
from helpers import charts, quick, run, score
from hypothesis import given
from hypothesis import strategies as st
from probes import HYBRID, Look, Obey, Remember, Search
from scripted import Scripted

from rollick.config.network import NetworkSettings
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.core.steps import Actions
from rollick.learn.data.batches import no_rows
from rollick.learn.data.group_steps import NOBODY, find_group_steps, pooled
from rollick.learn.data.tree import extended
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
    assert "use `trainer_type: poca`" in caplog.text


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
