"""A lock of ten digits opens once in a million tries at random."""

import pytest
from arenas import lock, success_rate
from helpers import charts, quick, run
from scripted import Scripted

from rollick.learn.rewards.exploration import RewardRate

OWN = {"network_settings": {"hidden_units": 32}, "learning_rate": 1e-3}


def opens(seed, **signals):
    settings = quick(
        reward_signals={"extrinsic": {}} | signals, max_steps=30000, hyperparameters={"beta": 0.02}
    )
    run(Scripted(lock), settings, seed=seed)
    return success_rate(lock, "results/ppo/Lock.onnx")


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("signal", ["curiosity", "rnd"])
def test_a_signal_opens_it(signal, seed):
    assert opens(seed, **{signal: OWN | {"strength": 0.1, "gamma": 0.9}}) > 0.8


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_plain_ppo_does_not(seed):
    assert opens(seed) == 0


def test_rewards_count_as_scarce_by_how_often_they_have_come_of_late():
    rate = RewardRate()
    rate.add(1000, 5)
    assert (rate.shortfall(100), rate.shortfall(400)) == (0.5, 0)
    rate.add(10 * RewardRate.HALF_LIFE, 0)
    assert rate.shortfall(400) > 0.9999


def test_curiosity_of_strength_0_pays_nothing():
    run(Scripted(lock), quick(reward_signals={"curiosity": {"strength": 0}}, max_steps=900))
    assert set(charts("results/ppo/Lock")["Policy/Curiosity Reward"].values()) == {0}
