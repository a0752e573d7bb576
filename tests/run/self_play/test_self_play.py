import re
from pathlib import Path

import pytest
import torch
from arenas import Player, Report, chase, lock, nim, win_rate
from helpers import charts, quick, read_json, run
from scripted import Scripted

from rollick.checkpoints.checkpoint import read_checkpoint
from rollick.run.self_play.opponents import rating_change

SELF_PLAY = {"save_steps": 1000, "team_change": 3000, "swap_steps": 300, "window": 4}


def self_play(trainer="ppo", **changes):
    base = "sac" if trainer == "sac" else "ppo"
    return quick(
        base, {"trainer_type": trainer, "self_play": SELF_PLAY, "summary_freq": 2000}, changes
    )


def untrained(game):
    run(Scripted(game), self_play(max_steps=1), run_id="early")


def test_ratings():
    assert rating_change(1, 1200, 1200) == 0.5
    assert rating_change(0, 1600, 1200) == pytest.approx(-10 / 11)


@pytest.mark.parametrize("trainer", ["ppo", "sac", "poca"])
def test_a_symmetric_game_in_turns(trainer, caplog):
    caplog.set_level("DEBUG", "rollick")
    untrained(nim)
    caplog.clear()  # That run is warned that it has learnt nothing.
    run(Scripted(nim), self_play(trainer, max_steps=14000))
    assert caplog.text.count("learns now") == 14000 // 3200
    assert win_rate(nim, 0, "results/ppo/Nim.onnx", "results/early/Nim.onnx") > 0.8
    points = charts("results/ppo/Nim")
    assert list(points["Self-play/ELO"].values())[-1] > 1230
    assert max(points["Self-play/Wins against the First Snapshot"].values()) > 0.7
    shares = [
        points[f"Self-play/{kind} against the Pool"][4000] for kind in ("Wins", "Draws", "Losses")
    ]
    assert sum(shares) == pytest.approx(1)
    assert re.search(r"Training\. ELO: 1\d{3}\.\d{3}\.", caplog.text)
    assert "WARNING" not in caplog.text
    assert int(re.search(r"wins (\d+)%.* games against random", caplog.text)[1]) > 75


def test_an_asymmetric_game():
    untrained(chase)
    assert run(Scripted(chase), self_play(max_steps=12000)).completed
    for team, (own, other) in enumerate([("Hunter", "Hare"), ("Hare", "Hunter")]):
        assert win_rate(chase, team, f"results/ppo/{own}.onnx", f"results/early/{other}.onnx") > 0.8
    assert win_rate(chase, 0, "results/early/Hunter.onnx", "results/early/Hare.onnx") < 0.5


def test_a_resumed_run_has_the_pool_the_rating_and_the_turn():
    def saved():
        values = read_checkpoint(Path("results/ppo/Nim/checkpoint.pt")).values
        return {"pool": values["behavior"]["OpponentPool"], "turn": values["run"]["SelfPlay"]}

    run(Scripted(nim), self_play(max_steps=5800))
    before = saved()
    assert (len(before["pool"]["snapshots"]), before["turn"]["learning"]) == (5, 1)
    assert (
        read_json("results/ppo/run_logs/training_status.json")["Nim"]["elo"]
        == before["pool"]["rating"]
        != 1200
    )
    Path("results/ppo/run_logs/training_status.json").unlink()
    run(Scripted(nim), self_play(max_steps=5800), resume=True)
    torch.testing.assert_close(saved()["pool"], before["pool"], atol=0, rtol=0)
    assert saved()["turn"] == before["turn"]


def test_a_team_that_comes_late_is_an_opponent(caplog):
    episodes = iter(range(10**6))

    def late(rng, parameter):
        if next(episodes) > 1500:
            return (yield from nim(rng, parameter))
        alone = Player("Nim", 16, 3)
        yield [Report(alone, [0] * 16)]
        return [Report(alone, [0] * 16, done=True)], None

    run(Scripted(late), self_play(max_steps=4000))
    assert "Self-play/ELO" in charts("results/ppo/Nim")
    assert "WARNING" not in caplog.text


def test_one_team_is_named_as_the_cause(caplog):
    environment = Scripted(lock)
    assert run(environment, self_play(max_steps=4000)).completed
    assert caplog.text.count("all its agents are of one team") == 1


def test_rewards_that_never_show_a_loss_are_doubted(caplog):
    def generous(rng, parameter):
        reports, winner = yield from nim(rng, parameter)
        return [report._replace(reward=report.reward + 2) for report in reports], winner

    run(Scripted(generous), self_play(max_steps=3000))
    assert re.search(r"\d+ wins, 0 draws, 0 losses.*ELO means nothing", caplog.text)
