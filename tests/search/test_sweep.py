import csv
import subprocess
from pathlib import Path

import pytest
import yaml
from helpers import ROLLICK, behavior_settings, command, quick
from hypothesis import given
from hypothesis import strategies as st
from platforms import assert_ended, descendants, skip_under_wine

import rollick
from rollick.checkpoints.folder import RunFolder
from rollick.config.load import load
from rollick.core.errors import ConfigError, ResultsError, TrainingError
from rollick.search.space import Range, default_space, read_space, with_values

BEHAVIORS = {"A": behavior_settings({})}
CONFIG = {"default_settings": quick(hyperparameters={"learning_rate": 0}, max_steps=3000)}
GAME = """
from rollick.sdk import Agent

class Guess(Agent):
    branches = (2,)

    def observe(self):
        return 1.0

    def act(self, action):
        self.add_reward(action.discrete[0])
        self.end_episode()
"""


def space_of(text):
    Path("space.yaml").write_text(text, encoding="utf-8")
    return read_space("space.yaml", BEHAVIORS)


def sweep_line(*more):
    Path("a.yaml").write_text(yaml.safe_dump(CONFIG))
    Path("guess.py").write_text(GAME)
    game = ["--env", "guess.py:Guess", "--num-areas", "16", "--seed", "0"]
    return ["sweep", "a.yaml", "--space", "space.yaml", *game, *more]


def trials():
    return list(csv.DictReader(Path("results/sweep/trials.csv").read_text().splitlines()))


def test_values_take_their_settings_types():
    text = """\N{BYTE ORDER MARK}
hyperparameters:
  learning_rate: {min: 1e-4, max: 1, log: true}
  batch_size: {low: 32, high: 1e3}
network_settings.normalize: [yes, "false"]
"""
    space = space_of(text)
    assert space == {
        "hyperparameters.learning_rate": Range(1e-4, 1.0, log=True),
        "hyperparameters.batch_size": Range(32, 1000),
        "network_settings.normalize": [True, False],
    }
    assert [type(space[name].high) for name in list(space)[:2]] == [float, int]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("learning_rate: [0.1]", "Did you mean `hyperparameters.learning_rate`"),
        ("time_horizon: 5", "needs a list of values, or a range"),
        ("time_horizon: {min: 9, max: 3}", "needs a `min` below its `max`"),
        ("\ntime_horizon: [4, 0]", "line 2: `time_horizon` must be at least 1"),
        ("hyperparameters.beta: {min: 0, max: 1, log: true}", "above 0"),
        ("threaded: {min: 0, max: 1}", "is no number"),
        ("", "names no setting"),
    ],
)
def test_a_bad_space_is_explained(text, said):
    with pytest.raises(ConfigError, match=said):
        space_of(text)


KEYS = st.sampled_from(["hyperparameters", "beta", "time_horizon", "min", "max", "log", "a.b", ""])
ATOMS = st.sampled_from([None, -1, 0, 1, 0.5, 1e300, "nan", "x", True])


@given(st.recursive(ATOMS, lambda x: st.lists(x, max_size=3) | st.dictionaries(KEYS, x)))
def test_any_space_is_refused_or_gives_good_settings(written):
    try:
        space = space_of(yaml.safe_dump(written))
    except ConfigError:
        return
    assert behavior_settings(with_values(BEHAVIORS["A"], {k: x[0] for k, x in space.items()}))


@pytest.mark.parametrize("trainer", ["ppo", "sac", "poca"])
def test_default_spaces_fit_their_trainers(trainer):
    behavior = behavior_settings({"trainer_type": trainer})
    lows = {name: values[0] for name, values in default_space({"A": behavior}).items()}
    assert behavior_settings(with_values(behavior, lows)).hyperparameters.learning_rate == 1e-4


def test_a_sweep_survives_a_kill_and_a_failed_trial_and_finds_what_learns():
    space_of("hyperparameters.learning_rate: [0.003]\ninit_path: [missing.pt]")
    failing = command(*sweep_line("--trials", "2"))
    assert (failing.returncode, [x["state"] for x in trials()]) == (0, ["done", "failed"])
    assert "missing.pt" in trials()[1]["error"]

    space_of("hyperparameters.learning_rate: {min: 0.002, max: 0.004}")
    with pytest.raises(ResultsError, match="another configuration, space"):
        rollick.sweep("a.yaml", space="space.yaml", env="guess.py:Guess", num_areas=16)
    line = sweep_line("--trials", "3", "--jobs", "2")
    with subprocess.Popen([*ROLLICK, *line, "--force"], stdout=subprocess.PIPE, text=True) as sweep:
        assert any("is done" in said for said in sweep.stdout)
        family = descendants(sweep.pid)
        sweep.kill()
    assert_ended(family, 60)
    assert "learning_rate" in command(*line).stdout
    best, _, given = trials()
    assert float(best["last"]) > 0.9 > 0.7 > float(given["last"])
    found = load("results/sweep/best.yaml").default_settings.hyperparameters.learning_rate
    assert found == float(best["hyperparameters.learning_rate"])


@skip_under_wine("takes minutes to start Ray's processes")
@pytest.mark.long
def test_trials_run_on_ray():
    space_of("hyperparameters.learning_rate: [0.003]")
    done = command(*sweep_line("--trials", "2", "--jobs", "2", "--ray", "local"))
    assert done.returncode == 0, done.stderr
    assert [float(x["last"]) > 0.9 for x in trials()] == [True, False]


def test_a_configuration_that_does_not_train_ends_the_sweep():
    with pytest.raises(TrainingError, match=r"itself does not train.*no build"):
        rollick.sweep(CONFIG, env="Nowhere/Game")


def test_lessons_that_trials_reach_at_different_times_are_refused():
    criteria = {"measure": "reward", "behavior": "Basic", "threshold": 0.5}
    lessons = [
        {"name": "a", "value": 1, "completion_criteria": criteria},
        {"name": "b", "value": 2},
    ]
    with pytest.raises(ConfigError, match="measure: progress"):
        rollick.sweep({"environment_parameters": {"x": {"curriculum": lessons}}}, env="Basic")


def test_runs_are_repeated_over_seeds(capsys):
    config, flags = {"default_settings": quick(max_steps=4000)}, {"env": "Basic", "num_areas": 16}
    runs = rollick.repeat(config, 2, no_overlap=True, seed=7, **flags)
    seeds = [load(run.folder / "configuration.yaml").env_settings.seed for run in runs]
    assert ([run.folder.name for run in runs], seeds) == (["ppo-0", "ppo-1"], [7, 8])
    mean = sum(run.behaviors["Basic"].score for run in runs) / 2
    assert f"Basic, over 2 runs: score {mean:.3f}, with a standard" in capsys.readouterr().out
    with pytest.raises(ResultsError, match="already exists"):
        rollick.repeat(config, 3, **flags)

    for run in runs:  # As with a Unity build, whose open episodes are not saved.
        RunFolder(run.folder.parent, run.folder.name).transient_state.unlink()
    rollick.repeat(config, 2, no_overlap=True, seed=7, resume=True, **flags)
    assert f"Basic, over 2 runs: score {mean:.3f}, with a standard" in capsys.readouterr().out
