import pytest
import torch
from helpers import charts, quick, run
from probes import CONTINUOUS, HYBRID, Echo

from rollick.learn.algorithms.sac import entropies
from rollick.nn.distribution import Distribution
from rollick.store.serialization import decode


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
