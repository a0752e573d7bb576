import numpy as np
import pytest
import torch
from helpers import charts, quick, run, score
from hypothesis import given
from hypothesis import strategies as st
from probes import HYBRID, Echo, Remember

from rollick.learn.algorithms.ppo import clipped_loss
from rollick.learn.data.returns import lambda_returns


def test_returns_worked_by_hand():
    # Two steps and a death, then one step that is cut short.
    rewards = torch.tensor([[1.0], [2], [99], [3], [99]])
    values = torch.tensor([[1.0], [4], [50], [2], [8]])
    discounts = torch.tensor([[0.5], [0], [0.5], [0.5], [0.5]])
    is_step = torch.tensor([True, True, False, True, False])
    returns = lambda_returns(rewards, discounts, values, is_step, lambd=0.5)
    assert returns[is_step].flatten().tolist() == [1 + 0.5 * (0.5 * 4 + 0.5 * 2), 2, 3 + 0.5 * 8]


@given(st.lists(st.integers(1, 40), min_size=1, max_size=5), st.floats(0, 1))
def test_returns_equal_a_plain_loop(lengths, lambd):
    is_step = torch.tensor([step < n for n in lengths for step in range(n + 1)])
    rewards, discounts, values = torch.rand(3, len(is_step), 2)
    wanted = values.clone()
    for t in reversed(is_step.nonzero().flatten().tolist()):
        wanted[t] = rewards[t] + discounts[t] * torch.lerp(values[t + 1], wanted[t + 1], lambd)
    torch.testing.assert_close(lambda_returns(rewards, discounts, values, is_step, lambd), wanted)


def test_each_column_is_clipped_by_itself():
    ratios = torch.tensor([[1.5, 1.1], [0.5, 1.5]], requires_grad=True)
    clipped_loss(ratios, torch.tensor([2.0, -1]), torch.tensor(0.2)).sum().backward()
    assert ratios.grad.tolist() == [[0, -2], [0, 1]]


def test_the_updates_are_those_that_the_file_asks_for():
    # 16 steps arrive at a time, so an update has 272: four whole batches in each of five epochs.
    settings = quick(hyperparameters={"num_epoch": 5}, max_steps=272 * 3 + 100)
    progress = run(Echo.environment(), settings).behaviors["Probe"]
    assert (progress.gradient_steps, progress.batch_size) == (3 * 5 * 4, 64)


def test_a_batch_larger_than_the_buffer_still_learns(caplog):
    settings = quick(hyperparameters={"batch_size": 5000, "learning_rate": 0.02})
    assert score(Echo.environment(), settings) > 0.9
    assert "`batch_size` is above `buffer_size`" in caplog.text


def test_linear_schedules():
    changes = {"learning_rate": 1e-3, "epsilon": 0.3, "beta": 0.02, "beta_schedule": "constant"}
    settings = quick(hyperparameters=changes, max_steps=1088, summary_freq=320)
    run(Echo.environment(), settings, no_overlap=True)
    points = charts("results/ppo/Probe")  # The first update is a quarter of the way through.
    first = [points[f"Policy/{tag}"][320] for tag in ("Learning Rate", "Epsilon", "Beta")]
    np.testing.assert_allclose(first, [0.75e-3, 0.25, 0.02], rtol=1e-5)


@pytest.mark.parametrize(("probe", "memory"), [(Echo, None), (Remember, {"sequence_length": 4})])
def test_shared_critic(probe, memory):
    changes = {"hyperparameters": {"shared_critic": True}, "network_settings": {"memory": memory}}
    assert score(probe.environment(HYBRID), quick("ppo", changes, max_steps=10000)) > 0.9


def test_a_step_that_is_not_finite_leaves_the_weights_alone(caplog):
    run(Echo.environment(), quick(reward_signals={"extrinsic": {"strength": 1e38}}, max_steps=900))
    tensors = torch.load("results/ppo/Probe/checkpoint.pt")["tensors"]
    assert all(tensor.isfinite().all() for tensor in tensors.values())
    assert "gradient steps were not finite" in caplog.text
