"""Each skill is learnt, and is not learnt once what it needs is taken away."""

import pytest
from helpers import charts, quick, run, score
from probes import (
    CONTINUOUS,
    DISCRETE,
    HYBRID,
    Echo,
    Endure,
    Faint,
    Look,
    Obey,
    Remember,
    Search,
    Wait,
)

LEARNT, GUESSED = 0.9, 0.8
MEMORY = {"network_settings": {"memory": {"sequence_length": 4, "memory_size": 32}}}
pytestmark = pytest.mark.parametrize("trainer", ["ppo", "sac"])


@pytest.mark.parametrize("actions", [CONTINUOUS, DISCRETE, HYBRID], ids=["c", "d", "both"])
def test_actions(trainer, actions):
    assert score(Echo.environment(actions), quick(trainer)) > LEARNT
    assert score(Echo.environment(actions, blind=True), quick(trainer)) < GUESSED


@pytest.mark.parametrize("probe", [Look, Search, Obey])
def test_sensors(trainer, probe):
    settings = quick(trainer, hyperparameters={"learning_rate": 1e-3}, max_steps=3000)
    assert score(probe.environment(), settings) > LEARNT
    assert score(probe.environment(blind=True), settings) < GUESSED


@pytest.mark.parametrize(
    "actions", [pytest.param(DISCRETE, marks=pytest.mark.long), HYBRID], ids=["d", "both"]
)
def test_memory(trainer, actions):
    settings = quick(trainer, max_steps=10000)
    assert score(Remember.environment(actions), quick(trainer, settings, MEMORY)) > LEARNT
    assert score(Remember.environment(actions), settings) < GUESSED


def test_normalization(trainer):
    # The statistics start from a mean of 0, which takes many steps to be outweighed.
    settings = quick(trainer, max_steps=12000)
    normalized = quick(trainer, settings, network_settings={"normalize": True})
    assert score(Faint.environment(), normalized) > LEARNT
    assert score(Faint.environment(), settings) < GUESSED


def test_a_late_reward_is_credited_across_trajectories(trainer):
    settings = quick(trainer, time_horizon=1, max_steps=9000)
    shortsighted = quick(trainer, settings, reward_signals={"extrinsic": {"gamma": 0}})
    assert score(Wait.environment(), settings) > LEARNT
    assert score(Wait.environment(), shortsighted) < GUESSED


@pytest.mark.parametrize(("mortal", "low", "high"), [(False, 4.5, 5.5), (True, 1.5, 3)])
def test_a_time_limit_is_no_death(trainer, mortal, low, high):
    signals = {"extrinsic": {"gamma": 0.8}}
    run(Endure.environment(mortal), quick(trainer, reward_signals=signals, summary_freq=1000))
    tag = {"ppo": "Policy/Extrinsic Value Estimate", "sac": "Policy/Extrinsic Value"}[trainer]
    *_, value = charts("results/ppo/Probe")[tag].values()
    assert low < value < high
