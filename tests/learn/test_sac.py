import math

import numpy as np
import pytest
import torch
from helpers import behavior_settings, charts, quick, run
from probes import CONTINUOUS, DISCRETE, HYBRID, Echo

from rollick.checkpoints.serialization import decode
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.learn.context import LearnerContext
from rollick.learn.data.batches import TrajectoryBatch, no_rows
from rollick.learn.data.tree import as_tensors, extended, take
from rollick.learn.sac import SAC, ReplayRows, entropies
from rollick.nn.distribution import Distribution

CPU = torch.device("cpu")


def build(actions):
    changes = {"batch_size": 4, "steps_per_update": 1, "init_entcoef": 0.5, "tau": 0.25}
    signals = {"extrinsic": {"gamma": 0.9, "strength": 2}}
    settings = behavior_settings(quick("sac", hyperparameters=changes, reward_signals=signals))
    spec = BehaviorSpec((SensorSpec("seen", (3,)),), actions)
    return SAC(spec, settings, LearnerContext(np.random.default_rng(0), CPU, list))


@torch.no_grad()
def make_constant(head, *outputs):
    weight, bias = head.parameters()
    weight.zero_()
    bias.copy_(torch.tensor(outputs))
    return bias


@pytest.mark.parametrize(("terminal", "q_target"), [(False, 2 * 1.5 + 0.9 * 2), (True, 2 * 1.5)])
def test_the_targets_of_one_step_worked_by_hand(terminal, q_target):
    sac = build(DISCRETE)
    make_constant(sac.policy.discrete, math.log(0.25), math.log(0.75))
    make_constant(sac.q[0].heads, 1, 3)
    make_constant(sac.q[1].heads, 2, 0)
    value, target = make_constant(sac.value.heads, 6), make_constant(sac.target.heads, 2)
    rows = extended(no_rows(sac.policy.design), 2)
    rows.allowed[:], rows.action.discrete[0] = True, 1
    rows.reward[:], rows.group_reward[:], rows.terminal[1] = [7, 1], [7, 0.5], terminal
    zero, one, yes = np.array([0]), np.array([1]), np.array([True])
    sac.add_batch(TrajectoryBatch(rows, np.arange(2), one, zero, yes, yes, zero, zero))
    assert list(sac.update(0)) == [1]

    bonus = 0.5 * -(0.25 * math.log(0.25) + 0.75 * math.log(0.75))
    expected_q1, expected_q2 = 0.25 * 1 + 0.75 * 3, 0.25 * 2 + 0.75 * 0
    wanted = {
        "Losses/Q1 Loss": (q_target - 3) ** 2 / 2,
        "Losses/Q2 Loss": (q_target - 0) ** 2 / 2,
        "Losses/Value Loss": (expected_q2 + bonus - 6) ** 2 / 2,
        "Losses/Policy Loss": -(expected_q1 + bonus),
    }
    found = {x[0]: x[1].item() for x in sac.optimizer.take_statistics() if x[0] in wanted}
    assert found == pytest.approx(wanted, rel=1e-4)
    assert value.item() == pytest.approx(6 - 3e-3)  # Adam's first step is the learning rate.
    assert target.item() == pytest.approx(0.75 * 2 + 0.25 * value.item())
    assert sac.temperatures.logs[1] < math.log(0.5)  # The entropy is above its target.


@torch.no_grad()
def test_the_targets_of_continuous_actions_against_a_plain_loop():
    sac = build(ActionSpec(2))
    for weight in sac.optimizer.state_dict().values():
        weight.add_(0.1 * torch.randn_like(weight))
    now, then = (as_tensors(extended(no_rows(sac.policy.design), 6), CPU) for _ in range(2))
    for column in (*now.observations, *then.observations, now.action.continuous, then.reward):
        column.normal_()
    then.terminal[::3] = True
    noise, temperature = torch.randn(6, 2), sac.temperatures.logs[0].exp()

    def q(index, seen, action):
        return sac.q[index].heads(sac.q[index].backbone.encode(seen, action)).item()

    losses = []
    for row in range(6):
        before, after = take((now, then), [row])
        seen, memory, taken = before.observations, before.memory, before.action.continuous.tanh()
        ahead = 0 if after.terminal else sac.target(after.observations, memory).item()
        q_target = 2 * after.reward.item() + 0.9 * ahead
        mean, log_deviation = sac.policy.continuous(sac.policy.backbone.encode(seen))
        sample = mean + log_deviation.exp() * noise[row]
        density = torch.distributions.Normal(mean, log_deviation.exp()).log_prob(sample)
        bonus = -(temperature * (density - (1 - sample.tanh() ** 2).log()).sum()).item()
        fresh = [q(index, seen, sample.tanh()) for index in (0, 1)]
        value_error = min(fresh) + bonus - sac.value(seen, memory).item()
        q_errors = [q_target - q(index, seen, taken) for index in (0, 1)]
        losses.append([-fresh[0] - bonus, *(error**2 / 2 for error in (value_error, *q_errors))])

    metrics = sac._loss(torch.full((6,), 1 / 6), ReplayRows(now, now.memory), then, noise).metrics
    found = [metrics[f"Losses/{name} Loss"].item() for name in ("Policy", "Value", "Q1", "Q2")]
    assert found == pytest.approx(np.mean(losses, 0), rel=1e-3)


def test_the_continuous_entropy_is_that_of_the_squashed_sample():
    mean, log_deviation, noise = torch.randn(3, 50, 2) / 2
    distribution = Distribution(mean, log_deviation, [])
    sampled = distribution.sample_continuous(noise)
    normal = torch.distributions.Normal(mean, log_deviation.exp())
    squashed = torch.distributions.TransformedDistribution(
        normal, torch.distributions.TanhTransform()
    )
    wanted = -squashed.log_prob(sampled.tanh()).sum(1)
    torch.testing.assert_close(
        entropies(distribution, sampled, noise)[:, 0], wanted, atol=1e-3, rtol=0
    )


def test_updates_follow_steps_per_update_after_the_first_steps():
    changes = {"buffer_init_steps": 320, "steps_per_update": 2.5}
    settings = quick("sac", hyperparameters=changes, max_steps=960)
    results = run(Echo.environment(), settings, no_overlap=True)
    assert results.behaviors["Probe"].gradient_steps == pytest.approx(640 / 2.5, abs=65 / 2.5)


def test_resuming_keeps_the_temperatures_and_owes_no_updates():
    settings = quick("sac", summary_freq=200, max_steps=3200)
    run(Echo.environment(HYBRID), settings)
    more = run(Echo.environment(HYBRID), settings | {"max_steps": 3520}, resume=True)
    assert 32 <= more.behaviors["Probe"].gradient_steps <= 40
    for kind in ("Continuous", "Discrete"):
        points = charts("results/ppo/Probe")[f"Policy/{kind} Entropy Coeff"]
        assert points[3200] != pytest.approx(0.05, rel=0.2)
        assert points[3400] == pytest.approx(points[3200], rel=0.1)


def test_the_replay_is_saved_on_request_and_read_into_a_buffer_of_another_size(caplog):
    def rows_saved():
        return sum(
            len(piece[0])
            for piece in decode(torch.load("results/ppo/Probe/replay.pt")["replay"])["pieces"]
        )

    def train(steps, save, size=5000, **flags):
        changes = {"save_replay_buffer": save, "buffer_size": size}
        settings = quick("sac", hyperparameters=changes, max_steps=steps)
        run(Echo.environment(CONTINUOUS), settings, **flags)

    train(160, save=False)
    train(320, save=True, resume=True)
    assert "the replay buffer starts empty" in caplog.text
    assert 2 * 96 <= rows_saved() <= 2 * 320  # An episode here is a step and its outcome.
    train(480, save=True, resume=True, size=500)
    assert rows_saved() == 500


@pytest.mark.parametrize(
    ("saved", "size", "first", "learning"),
    [(True, 5000, 960, 640), (True, 200, 960, 640), (True, 5000, 320, 256), (False, 5000, 960, 0)],
    ids=["enough", "a small ring", "some of them", "no replay"],
)
def test_a_replay_that_came_back_counts_towards_the_first_steps(saved, size, first, learning):
    changes = {"buffer_init_steps": 640, "save_replay_buffer": saved, "buffer_size": size}
    settings = quick("sac", hyperparameters=changes, max_steps=first)
    run(Echo.environment(), settings, no_overlap=True)  # Its last batch comes too late to be kept.
    settings["max_steps"] += 640
    more = run(Echo.environment(areas=8), settings, resume=True, no_overlap=True)
    assert more.behaviors["Probe"].gradient_steps == pytest.approx(learning / 8, abs=64 / 8)
