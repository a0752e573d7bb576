from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import charts, quick, run, score
from probes import HYBRID, Echo, Remember

from rollick.checkpoints.checkpoint import read_checkpoint
from rollick.core.errors import GameError
from rollick.games.game import Outcome

NORMALIZED = {"network_settings": {"normalize": True}}


def saved():
    return read_checkpoint(Path("results/ppo/Probe/checkpoint.pt")).tensors


class Glitchy(Remember):
    share = 0.02

    def show(self, bit):
        spoilt = self.rng.choice(
            [np.nan, np.inf, 0], self.areas, p=[self.share / 2] * 2 + [1 - self.share]
        )
        return [(2 * bit - 1 + spoilt)[:, None]]

    def allowed(self, agents):
        return np.tile([True, True, True, True, False], (len(agents), 1))

    def act(self, actions):
        assert np.isfinite(actions.continuous).all()
        assert (actions.discrete[:, 1] != 2).all()
        reward, ended, _ = super().act(actions)
        return Outcome(np.where(self.rng.random(self.areas) < 0.005, np.nan, reward), ended)


@pytest.mark.parametrize(
    "settings", [quick(), quick("sac"), quick(trainer_type="poca")], ids=["ppo", "sac", "poca"]
)
def test_now_and_then_a_nan_costs_only_its_episode(settings, caplog):
    assert (
        score(
            Glitchy.environment(HYBRID), quick("ppo", NORMALIZED) | settings | {"max_steps": 9000}
        )
        > 0.8
    )
    assert "`Probe`, the sensor `bit` gave NaN or infinity at [0]" in caplog.text
    assert "a reward gave NaN" in caplog.text
    assert len(caplog.records) < 12
    assert "Losses/Skipped Steps" not in charts("results/ppo/Probe")


def test_the_normaliser_never_sees_one():
    run(Glitchy.environment(HYBRID), quick("ppo", NORMALIZED, max_steps=2000))
    assert saved()["policy.normalizer.sensors.0.deviation"].item() == pytest.approx(1, abs=0.01)


class Stuck(Echo):
    def show(self, bit):
        return [np.where(np.arange(self.areas) == 5, np.nan, bit)[:, None]]


@pytest.mark.parametrize(
    "game", [type("Worse", (Glitchy,), {"share": 0.3})(HYBRID), Stuck(areas=64)]
)
def test_if_they_keep_coming_the_run_stops_after_a_checkpoint(game):
    with pytest.raises(
        GameError, match=r"`Probe`, the sensor `bit` gave NaN .* at \[0\], again and again"
    ):
        run(type(game).environment(game.actions, areas=game.areas), quick(max_steps=10**6))
    assert all(torch.isfinite(tensor).all() for tensor in saved().values())


class Jackpot(Echo):
    paid = 0

    def act(self, actions):
        reward, ended, _ = super().act(actions)
        self.paid += 1
        reward[0] += 1e38 * (self.paid == 5)
        return Outcome(reward, ended)


def test_an_update_with_a_huge_reward_is_undone(caplog):
    run(Jackpot.environment(), quick(max_steps=400), no_overlap=True)
    assert saved()["adam.main.policy.discrete.logits.bias.count"] == 0
    assert "their updates were undone" in caplog.text
    for trainer in ("ppo", "sac"):
        assert score(Jackpot.environment(), quick(trainer)) > 0.9


def test_a_branch_with_no_choice_left_is_opened(caplog):
    shut = type("Shut", (Echo,), {"allowed": lambda self, agents: np.zeros((len(agents), 2), bool)})
    assert score(shut.environment(), quick(max_steps=2000)) > 0.9
    assert "forbade every choice of its branch 0" in caplog.text


class Hiccup(Echo):
    shown = 0

    def show(self, bit):
        self.shown += 1
        return [np.full((self.areas, 1), np.nan) if self.shown == 5 else 2 * bit[:, None] - 1]


def test_one_frame_of_nan_from_every_agent_is_one_fault():
    assert run(Hiccup.environment(areas=2000), quick(max_steps=12_000)).completed
