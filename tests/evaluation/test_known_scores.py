"""Games whose true score is known: every figure's interval must hold it as often as it says."""

import math
from pathlib import Path

import numpy as np
import pytest
from helpers import quick, run
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from known_games import CrewLottery, Lottery, true_score

import rollick
from rollick.evaluation.play import score_sheet
from rollick.games.environment import GameEnvironment
from rollick.monitor.dashboard.runs import open_run

TRAPS = st.fixed_dictionaries(
    {
        "p": st.sampled_from([0.2, 0.5, 0.8]),
        "win_length": st.sampled_from([1, 3, 12]),
        "loss_length": st.sampled_from([1, 3, 12]),
        "stuck": st.sampled_from([0, 0, 300]),
        "glitch": st.sampled_from([0, 0, 1, 20]),
    }
)
GAMES, SEEDS = st.sampled_from([Lottery, CrewLottery]), st.integers(0, 10**6)


def coverage(measure, count, *strategies):
    """Give the share of drawn games in which `measure` gives an interval that holds the truth."""
    held, widths = [], []

    @settings(max_examples=count, phases=[Phase.generate])
    @given(st.tuples(*strategies))
    def collect(drawn):
        # Drawn examples resemble each other, and must not share their luck too.
        for (low, high), truth in measure(*drawn, len(held)):
            widths.append((high - low) / max(1, abs(truth)))
            held.append(low <= truth <= high)

    collect()
    assert max(widths) < 2, "An interval so wide would hold anything."
    assert np.median(widths) < 0.35
    return np.mean(held)


def flags_for(game, traps, areas, seed):
    name = f"known_games:{game.__name__}"
    return {"env": name, "parameters": traps, "num_areas": areas, "seed": seed, "quiet": True}


def test_eval():
    def measure(game, traps, areas, seed):
        found = rollick.evaluate("random", **flags_for(game, traps, areas, seed))["Known"]
        yield found["interval"], true_score(**traps)

    assert 0.9 <= coverage(measure, 100, GAMES, TRAPS, st.sampled_from([1, 16, 300])) < 1


def test_eval_without_episode_ends(monkeypatch):
    monkeypatch.setattr(score_sheet, "ENDLESS_DECISIONS", 1000)

    def measure(traps, seed):
        traps = traps | {"endless": 1, "stuck": 0, "glitch": 0}
        found = rollick.evaluate("random", episodes=30, **flags_for(Lottery, traps, 30, seed))
        assert found["Known"]["unit"] == "rate"
        yield found["Known"]["interval"], true_score(**traps)

    assert coverage(measure, 15, TRAPS) >= 0.8


def test_rank_by_return():
    def measure(game, traps, seed):
        flags = flags_for(game, traps | {"glitch": 0}, 16, seed)
        row, _ = rollick.rank("random", "heuristic", episodes=80, **flags)
        yield row["interval"], true_score(**traps)

    assert coverage(measure, 40, GAMES, TRAPS) >= 0.875


@pytest.mark.long
def test_eval_and_rank_between_teams_that_take_turns():
    duels = st.fixed_dictionaries(
        {
            "home": st.sampled_from([0.4, 0.5, 0.6]),
            "wipe_out": st.sampled_from([0, 1]),
            "respawn": st.sampled_from([0, 1]),
        }
    )

    def measure(duel, areas, seed):
        flags = {"env": "known_games:duel", "parameters": duel, "num_areas": areas, "seed": seed}
        # In four turns, the heuristic makes two good moves more, and so wins 70% of its games.
        found = rollick.evaluate("heuristic", "random", episodes=100, quiet=True, **flags)["Known"]
        assert [side["episodes"] for side in found["sides"].values()] == [50, 50]
        assert found["draws"] <= 2
        margin = 1.96 * math.sqrt(0.7 * 0.3 / 100)
        yield (found["wins"] / 100 - margin, found["wins"] / 100 + margin), 0.7
        rows = rollick.rank("heuristic", "random", episodes=40, quiet=True, **flags)
        (interval,) = (row["interval"] for row in rows if row["model"] == "heuristic")
        yield interval, 1200 + 200 * math.log10(0.7 / 0.3)

    assert coverage(measure, 24, duels, st.sampled_from([1, 8])) >= 0.875


@pytest.mark.parametrize("trainer", [pytest.param("ppo", marks=pytest.mark.long), "auto"])
def test_training_with_lessons_and_a_resume(trainer):
    def measure(game, traps, areas, has_lesson, resumes, is_endless, seed):
        parameters = traps | {"endless": int(is_endless and areas == 4)}
        if parameters["endless"]:
            parameters |= {"stuck": 0, "glitch": 0}
        truth, steps = true_score(**parameters), 12_000 + 100 * areas
        if has_lesson:  # The first pays far more, and must not count.
            criteria = {"behavior": "Known", "measure": "progress", "threshold": 0.2}
            easy = {"name": "Easy", "value": 5, "completion_criteria": criteria}
            parameters["prize"] = {"curriculum": [easy, {"name": "Real", "value": 1}]}
        own = {"trainer_type": "auto", "effort": 0.1, "network_settings": {"hidden_units": 8}}
        if trainer == "ppo":
            own = quick(hyperparameters={"batch_size": 1024, "buffer_size": 1024, "num_epoch": 1})
        sections, run_id = {"environment_parameters": parameters}, str(seed)
        for part in (2 / 3, 1) if resumes else (1,):
            environment = GameEnvironment(game(areas, seed + int(1000 * part)))
            own["max_steps"] = int(part * steps)
            resume = resumes and part == 1
            if resume:  # As with a Unity game, whose open episodes are not saved.
                Path("results", run_id, "run_logs/moment.pt").unlink()
            results = run(environment, own, sections, run_id=run_id, resume=resume, force=True)
        score = results.behaviors["Known"].estimate
        assert open_run(results.folder).behaviors[0].evidence.score == score
        yield score.interval, truth

    flags = [st.booleans()] * 3
    assert coverage(measure, 20, GAMES, TRAPS, st.sampled_from([4, 16, 200]), *flags) >= 0.85
