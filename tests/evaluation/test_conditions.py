"""What a command plays under, whom it waits for, and what it gives when it is stopped."""

import json
from pathlib import Path

import pytest
from helpers import quick, run
from known_games import Lottery

import rollick
from rollick.cli.main import INTERRUPTED, main
from rollick.evaluation.play import score_sheet
from rollick.evaluation.settings import game_settings
from rollick.games.environment import GameEnvironment

KNOWN = {"env": "known_games:Lottery", "num_areas": 16, "seed": 1}
AGENTS = """
from rollick.sdk import Agent, Group

class Early(Agent):
    branches = (2,)
    def observe(self):
        return [1.0]
    def act(self, action):
        self.add_reward(1)
        self.end_episode()

class Late(Early):
    pass

def late(area):
    area.add(Early())
    area.academy.before_tick.append(lambda tick: tick == 400 and area.add(Late()))

class Archer(Early):
    branches, continuous = (), 1
    def begin_episode(self):
        self.target = self.academy.rng.uniform(-1, 1)
    def act(self, action):
        self.add_reward(-abs(action.continuous[0] - self.target))
        self.end_episode()

class Sprinter(Early):
    def begin_episode(self):
        self.length = 1 if self.academy.rng.random() < 0.5 else 30
    def act(self, action):
        if self.step_count >= self.length:
            self.academy.record("Length", self.length)
            self.add_reward(self.length)
            self.end_episode()

class Stuck(Early):
    def act(self, action):
        if self.id:
            super().act(action)

class Fighter(Early):
    def act(self, action):
        pass

def arena(area):
    "Team 0 wins every match, after 40 ticks. Fighters die, and come back 7 ticks later."
    academy, groups, back = area.academy, [Group(), Group()], []
    def spawn(team):
        fighter = Fighter()
        fighter.team = team
        groups[team].add(area.add(fighter))
    def rule():
        if academy.ticks % 40 == 0:
            for team, group in enumerate(groups):
                group.add_reward(1 - 2 * team)
                group.end_episode()
        elif academy.ticks % 40 < 30:
            for fighter in [x for group in groups for x in group if academy.rng.random() < 0.1]:
                academy.remove(fighter)
                back.append((academy.ticks + 7, fighter.team))
        for due, team in back:
            if due == academy.ticks:
                spawn(team)
    for team in (0, 1) * int(academy.rng.integers(1, 3)):
        spawn(team)
    academy.after_tick.append(rule)

class Interrupted(Early):
    def act(self, action):
        if self.academy.ticks == self.academy.parameter("at", 0):
            raise KeyboardInterrupt
        super().act(action)
"""


@pytest.fixture(autouse=True)
def agents(in_empty_folder):
    Path("agents.py").write_text(AGENTS)


def test_a_run_plays_under_its_own_parameters_at_the_lesson_that_it_has_reached():
    def lesson(prize, threshold):
        criteria = {"behavior": "Known", "measure": "progress", "threshold": threshold}
        return {"name": str(prize), "value": prize, "completion_criteria": criteria}

    prizes = {"curriculum": [lesson(2, 0.1), lesson(3, 1), {"name": "last", "value": 4}]}
    sections = {"environment_parameters": {"p": 1, "prize": prizes}}
    run(GameEnvironment(Lottery(16, 0)), quick(max_steps=1600), sections)

    def score(model, **flags):
        return rollick.evaluate(model, **KNOWN, **flags)["Known"]["score"]

    assert [score("results/ppo"), score("results/ppo/Known/checkpoint.pt")] == [3, 3]
    assert [score("results/ppo", lesson="last"), score("results/ppo", config=sections)] == [4, 4]
    assert score("results/ppo", parameters={"prize": 7}) == 7
    assert [row["rating"] for row in rollick.rank("results/ppo", "random", **KNOWN)] == [3, 3]


def test_a_parameter_that_the_game_never_reads_is_named(capsys):
    rollick.evaluate("random", parameters={"prize": 1, "prise": 2}, **KNOWN)
    warned = capsys.readouterr().err
    assert ("`prise`" in warned, "`prize`" in warned) == (True, False)


def test_a_behavior_that_appears_late_is_waited_for():
    rollick.train({"default_settings": quick(max_steps=600)}, env="agents.py:late", quiet=True)
    for models in (["results/ppo"], ["results/ppo/Late.onnx", "random"]):
        scores = rollick.evaluate(*models, env="agents.py:late", episodes=5)
        assert scores["Late"]["model"] == models[0]
    assert scores["Early"]["model"] == "random"


def test_random_play_does_not_draw_the_games_own_numbers():
    found = rollick.evaluate("random", env="agents.py:Archer", episodes=1000, seed=3)["Archer"]
    assert found["score"] == pytest.approx(-2 / 3, abs=0.06)


def test_the_games_statistics_are_of_the_episodes_that_were_scored():
    found = rollick.evaluate("random", env="agents.py:Sprinter", num_areas=100, seed=1)["Sprinter"]
    assert found["statistics"]["Length"] == pytest.approx(found["score"])
    assert found["score"] > 10


def test_a_match_goes_on_while_a_whole_side_waits_to_respawn():
    found = rollick.evaluate("random", env="agents.py:arena", num_areas=4, episodes=40, seed=1)
    assert (found["Fighter"]["wins"], found["Fighter"]["teams"]["1"]["losses"]) == (40, 40)


def test_one_stuck_agent_is_not_waited_for_to_the_end(monkeypatch):
    monkeypatch.setattr(score_sheet, "ENDLESS_DECISIONS", 100)
    found = rollick.evaluate("random", env="agents.py:Stuck", num_areas=2)["Stuck"]
    assert (found["score"], found["endings"]["max_length"]) == (0.99, 1)
    assert found["mean_length"] < 15


def test_ctrl_c_gives_the_figures_so_far_and_fails_the_command(capsys):
    game = ["--env", "agents.py:Interrupted", "--json", "--parameter"]
    assert main(["eval", "random", "--episodes", "1000", *game, "at=150"]) == INTERRUPTED
    found = json.loads(capsys.readouterr().out)["Interrupted"]
    assert (found["episodes"], found["stopped_by"]) == (149, "interrupt")
    assert main(["rank", "random", "heuristic", *game, "at=5"]) == INTERRUPTED
    assert main(["eval", "random", "--min-return", "0", "--episodes", "999", *game, "at=150"]) == 1


def test_an_interrupted_distillation_keeps_its_student():
    settings = {"default_settings": quick(max_steps=16)}
    rollick.train(settings, env="agents.py:Interrupted", quiet=True)
    line = ["distill", "results/ppo", "--hidden-units", "2", "--out", "small.onnx"]
    assert main([*line, "--env", "agents.py:Interrupted", "--parameter", "at=500"]) == INTERRUPTED
    assert rollick.evaluate("small.onnx", env="agents.py:Interrupted")["Interrupted"]["score"] == 1


def test_a_time_limit_gives_the_figures_so_far():
    found = rollick.evaluate("random", episodes=10**9, time_limit="0.005m", **KNOWN)["Known"]
    assert found["stopped_by"] == "limit"
    assert found["score"] == pytest.approx(0.5, abs=0.2)


@pytest.mark.parametrize(
    ("trained", "flags", "played"),
    [(8, {}, 8), (2000, {}, 64), (8, {"num_areas": 2}, 2), (8, {"env": "Basic"}, 1)],
)
def test_a_runs_own_game_is_played_in_as_many_areas_as_it_was_trained_in(trained, flags, played):
    Path("run").mkdir()
    written = {"env_settings": {"env_path": "RollerBall", "num_areas": trained}}
    Path("run/configuration.yaml").write_text(json.dumps(written))
    settings, _ = game_settings([Path("run/RollerBall.onnx")], **{"env": "RollerBall"} | flags)
    assert settings.env_settings.num_areas == played
