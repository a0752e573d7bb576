import numpy as np
import pytest
import torch
from helpers import charts, learner_for, quick, run, score
from hypothesis import given
from hypothesis import strategies as st
from probes import HYBRID, Echo, Remember

from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.learn.data.batches import TrajectoryBatch, no_rows
from rollick.learn.data.returns import advantages
from rollick.learn.data.tree import extended
from rollick.learn.guards import collapse_loss
from rollick.learn.on_policy import clipped_loss


def test_returns_worked_by_hand():
    # Two steps and a death, then one step that is cut short.
    rewards = torch.tensor([[1.0], [2], [99], [3], [99]])
    values = torch.tensor([[1.0], [4], [50], [2], [8]])
    discounts = torch.tensor([[0.5], [0], [0.5], [0.5], [0.5]])
    is_step = torch.tensor([True, True, False, True, False])
    returns = values + advantages(rewards, discounts, values, is_step, lambd=0.5)
    assert returns[is_step].flatten().tolist() == [1 + 0.5 * (0.5 * 4 + 0.5 * 2), 2, 3 + 0.5 * 8]


@given(st.lists(st.integers(1, 40), min_size=1, max_size=5), st.floats(0, 1))
def test_returns_equal_a_plain_loop(lengths, lambd):
    is_step = torch.tensor([step < n for n in lengths for step in range(n + 1)])
    rewards, discounts, values = torch.rand(3, len(is_step), 2)
    wanted = values.clone()
    for t in reversed(is_step.nonzero().flatten().tolist()):
        wanted[t] = rewards[t] + discounts[t] * torch.lerp(values[t + 1], wanted[t + 1], lambd)
    torch.testing.assert_close(
        values + advantages(rewards, discounts, values, is_step, lambd), wanted
    )


def test_each_column_is_clipped_by_itself():
    ratios = torch.tensor([[1.5, 1.1], [0.5, 1.5]], requires_grad=True)
    clipped_loss(ratios, torch.tensor([2.0, -1]), torch.tensor(0.2)).sum().backward()
    assert ratios.grad.tolist() == [[0, -2], [0, 1]]


def build(probabilities, lags=False, **hyperparameters):
    """A learner whose one branch starts with these probabilities, and whose critic says 0."""
    spec = BehaviorSpec((SensorSpec("seen", (1,)),), ActionSpec(0, (len(probabilities),)))
    ppo = learner_for(spec, quick(hyperparameters={"beta": 0} | hyperparameters), lags)
    with torch.no_grad():
        for head in (ppo.policy.discrete, ppo.estimator.network.heads):
            for weight in head.parameters():
                weight.zero_()
        ppo.policy.discrete.logits.bias.copy_(torch.tensor(probabilities).log())
    return ppo


def one_step_episodes(ppo, choices, probabilities, rewards, seen=0):
    """Give it episodes in which these choices were made, when they were as likely as this."""
    count = len(choices)
    rows, each, yes = extended(no_rows(ppo.policy.design), 2 * count), np.arange(count), [True]
    rows.allowed[:], rows.terminal[1::2], rows.reward[1::2] = True, True, rewards
    rows.action.discrete[::2, 0], rows.log_probs[::2, 0] = choices, np.log(probabilities)
    rows.observations[0][::2, 0] = seen
    ends = (np.ones(count, int), each, np.array(yes * count), np.array(yes * count), each, each)
    ppo.add_batch(TrajectoryBatch(rows, np.arange(2 * count), *ends))


@pytest.mark.parametrize(
    ("lags", "weights"),
    [
        # Ratios to the weights that acted are 2, 0.5, 8 and 1.25. The clip stops the first three.
        (False, [0, 0, 0, 1.25]),
        # Around today's weights nothing is clipped, and each ratio, up to 4, weighs its step.
        (True, [2, 0.5, 4, 1.25]),
    ],
)
def test_the_gradient_of_stale_steps_worked_by_hand(lags, weights):
    ppo = build([0.6, 0.4], lags, batch_size=4, buffer_size=4, num_epoch=1)
    choices, gains = np.array([0, 1, 0, 1]), np.array([1, -1, 1, -1])
    one_step_episodes(ppo, choices, [0.3, 0.8, 0.075, 0.32], rewards=gains)
    list(ppo.update(0))
    scores = np.eye(2)[choices] - [0.6, 0.4]  # The gradients of the log-probabilities.
    wanted = -(gains * weights) @ scores / 4
    first_moment = ppo.optimizer.state_dict()["adam.main.policy.discrete.logits.bias.average"]
    np.testing.assert_allclose(first_moment / 0.1, wanted, rtol=1e-4)


def test_only_a_choice_that_has_lost_half_of_all_probability_is_pulled_back():
    old, new = torch.tensor([0.9, 0.9, 0.4, 0.1]), torch.tensor([0.1, 0.5, 1e-9, 0.9])
    wanted = torch.tensor([np.log(0.4 / 0.1), 0, 0, 0], dtype=torch.float32)
    torch.testing.assert_close(collapse_loss(new.log(), old.log()), wanted)


def test_noise_in_the_advantages_does_not_make_a_sure_choice_impossible():
    ppo = build([0.99, 0.01], learning_rate=0.01, num_epoch=10)
    seen = np.tile([-1, 1], 128)
    one_step_episodes(ppo, [0] * 256, [0.99] * 256, rewards=1e-4 * seen, seen=seen)
    list(ppo.update(0))
    distribution, _ = ppo.policy([-torch.ones(1, 1)], torch.ones(1, 2).bool(), torch.ones(1, 0))
    assert distribution.branches[0].exp()[0, 0] > 0.2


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
