import pytest
import yaml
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
        ("reward_signals.extrinsic=null", "no signal left"),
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


def signals(config, *overrides):
    behaviors = load(config, set=overrides).all_behaviors
    return {name: set(x.reward_signals.active) for name, x in behaviors.items()}


@pytest.mark.parametrize("trainer", ["ppo", "auto"])
def test_a_reward_signal_is_added_to_those_that_a_behavior_has(trainer):
    curious, own = "reward_signals.curiosity.strength=0.02", {"trainer_type": trainer}
    novel = own | {"reward_signals": {"rnd": None}}
    both = {"extrinsic", "curiosity"}
    assert signals(None, f"trainer_type={trainer}", curious) == {"default_settings": both}
    assert signals({"behaviors": {"A": own, "B": novel, "C": None}}, curious) == {
        "A": both,
        "B": {"rnd", "curiosity"},
        "C": both,
    }
    assert signals({"default_settings": own}, f"A.{curious}")["A"] == both
    assert signals({"default_settings": novel}, f"A.{curious}")["A"] == {"rnd", "curiosity"}


def test_another_trainer_keeps_the_games_reward():
    config = {"default_settings": {}, "behaviors": {"A": {"reward_signals": {"rnd": None}}}}
    assert signals(config, "trainer_type=auto")["A"] == signals(config)["A"] == {"extrinsic", "rnd"}


@pytest.mark.parametrize("trainer", ["ppo", "auto"])
def test_null_removes_a_signal_and_lifts_max_steps_also_in_the_saved_file(trainer):
    both = {"extrinsic": None, "rnd": None}
    config = {"default_settings": {"trainer_type": trainer, "max_steps": 9, "reward_signals": both}}
    settings = load(config, set=["A.reward_signals.extrinsic=null", "A.max_steps=null"])
    for read in (settings, load(yaml.safe_load(settings.as_record()))):
        assert set(read.behaviors["A"].reward_signals.active) == {"rnd"}
        assert not read.behaviors["A"].has_max_steps
        assert read.default_settings.max_steps == 9
    assert signals(config, "reward_signals.rnd=") == {"default_settings": {"extrinsic"}}


def test_a_behavior_that_a_flat_file_does_not_list_keeps_its_defaults():
    flat = {"default": {"trainer": "ppo", "hidden_units": 7}}
    assert load(flat, set=["A.max_steps=5"]).behaviors["A"].network_settings.hidden_units == 7
