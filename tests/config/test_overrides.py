import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollick.cli.main import main
from rollick.config.load import load
from rollick.core.errors import RollickError, UsageError

TWO = {"behaviors": {"Driver": {"max_steps": 10}, "v1.2": None}}


def steps(config, overrides):
    return {name: x.max_steps for name, x in load(config, set=overrides).all_behaviors.items()}


@pytest.mark.parametrize(
    ("overrides", "wanted"),
    [
        (["max_steps=1e6"], [10**6, 10**6]),
        (["Driver.max_steps = 7"], [7, 500_000]),
        (["behaviors.v1.2.max_steps=7"], [10, 7]),
        (["max_steps=5", "v1.2.max_steps=7"], [5, 7]),
        ({"max_steps": 5}, [5, 5]),
    ],
)
def test_a_setting_is_overridden_for_all_behaviors_or_for_one(overrides, wanted):
    found = steps(TWO, overrides)
    assert [found["Driver"], found["v1.2"]] == wanted


def test_with_no_file_other_behaviors_keep_the_defaults():
    found = steps(None, ["max_steps=5", "Driver.max_steps=7"])
    assert found == {"Driver": 7, "default_settings": 5}


def test_sections_lists_and_paths():
    overrides = [
        "network_settings.memory={sequence_length: 8}",
        "Driver.network_settings.memory=",
        "environment_parameters.gravity=3",
        "env_settings.env_args=[a, b]",
        r"Driver.init_path=C:\runs #2\a=b.pt",
    ]
    settings = load(TWO, set=overrides)
    driver, other = (settings.behaviors[name] for name in ("Driver", "v1.2"))
    assert (driver.network_settings.memory, other.network_settings.sequence_length) == (None, 8)
    assert driver.init_path == r"C:\runs #2\a=b.pt"
    assert settings.env_settings.env_args == ["a", "b"]
    assert "gravity" in settings.environment_parameters


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("max_steps", "KEY=VALUE"),
        ("max_steps=many", "--set max_steps: `max_steps`"),
        ("max_step=5", "Did you mean `max_steps`"),
        ("Driver.max_step=5", "Did you mean `max_steps`"),
        ("learning_rate=1", "It belongs under `hyperparameters`"),
        ("driver.max_steps=5", "no behavior `driver`. Did you mean `Driver`"),
        ("env_settings.env_args=[a", "not valid YAML"),
    ],
)
def test_an_override_is_checked_like_the_file(override, message):
    with pytest.raises(UsageError, match=message):
        load(TWO, set=[override])


PIECES = ["behaviors", "Driver", "max_steps", "self_play", *"..==[{1:"]


@given(st.lists(st.sampled_from(PIECES)))
def test_any_override_is_taken_or_explained(words):
    try:
        assert "Driver" in load(TWO, set=["".join(words)]).behaviors
    except RollickError as error:
        assert "--set" in str(error) or "config, line" in str(error)  # noqa: PT017


def test_the_command_takes_it_more_than_once(capsys):
    assert main(["config", "--set", "trainer_type=sac", "--set", "hyperparameters.tau=0.5"]) == 0
    assert "tau: 0.5" in capsys.readouterr().out
