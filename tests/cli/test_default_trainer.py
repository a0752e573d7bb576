"""Which trainer a run gets where no file names one."""

import sys
from pathlib import Path

import pytest
import yaml

import rollick
from rollick.checkpoints.start.settings import read_settings
from rollick.cli.main import main, mlagents_learn

SHORT = ["--env", "Basic", "--set", "max_steps=300"]


def saved_trainer(behavior="Basic", run="ppo"):
    saved = yaml.safe_load(Path("results", run, "configuration.yaml").read_text())
    return saved["behaviors"][behavior]["trainer_type"]


def test_no_file_means_auto(capsys):
    assert main(["train", *SHORT]) == 0
    assert saved_trainer(run="run1") == "auto"
    assert "`auto` has chosen" in capsys.readouterr().out


def test_runs_of_auto_are_numbered_and_the_latest_is_resumed():
    def train(**flags):
        results = rollick.train(env="Basic", quiet=True, **{"set": {"max_steps": 300}} | flags)
        return results.folder.name

    assert [train(), train(), train(force=True)] == ["run1", "run2", "run2"]
    assert train(resume=True, set={"max_steps": 600}) == "run2"
    assert train(set={"max_steps": 300, "trainer_type": "ppo"}) == "ppo"
    assert train(resume=True) == "ppo"


def test_mlagents_learn_keeps_its_name_for_a_run_of_auto(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["mlagents-learn", *SHORT, "--set", "trainer_type=auto"])
    assert mlagents_learn() == 0
    assert saved_trainer() == "auto"


@pytest.mark.parametrize(
    ("env", "overrides", "is_self_play"),
    [
        ("known_games:duel", {}, True),
        ("known_games:duel", {"self_play": None}, False),
        ("known_games:duel", {"trainer_type": "ppo"}, False),
        ("known_games:Lottery", {}, False),
    ],
)
def test_with_no_file_two_teams_get_self_play_even_in_turns(env, overrides, is_self_play):
    flags = {"env": env, "num_areas": 1, "run_id": "a", "quiet": True}
    rollick.train(set={"max_steps": 100} | overrides, **flags)
    assert (
        bool(read_settings("results/a/configuration.yaml").behaviors["Known"].self_play)
        == is_self_play
    )


def test_mlagents_learn_keeps_to_ppo_and_so_does_a_resume_of_its_run(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["mlagents-learn", *SHORT])
    assert mlagents_learn() == 0
    assert saved_trainer() == "ppo"
    assert main(["train", "--resume", "--set", "max_steps=600"]) == 0
    assert saved_trainer() == "ppo"


@pytest.mark.parametrize("text", ["", "behaviors: {Basic: {max_steps: 5}}"])
def test_a_file_that_names_no_trainer_means_ppo(text):
    Path("a.yaml").write_text(text)
    assert read_settings("a.yaml").for_behavior("Basic").trainer_type == "ppo"


def test_a_built_in_games_run_is_resumed_with_its_own_trainer():
    assert read_settings("3DBall").behaviors["3DBall"].trainer_type == "auto"
    rollick.train({"behaviors": {"3DBall": {"max_steps": 300}}}, env="3DBall", quiet=True)
    results = rollick.train("3DBall", resume=True, set={"max_steps": 600}, quiet=True)
    assert results.behaviors["3DBall"].steps >= 600
    assert saved_trainer("3DBall") == "ppo"
