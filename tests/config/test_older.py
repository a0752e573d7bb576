import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from rollick.cli.main import main
from rollick.config.load import load
from rollick.core.errors import ConfigError

FLAT = """
default:
    trainer: ppo
    batch_size: 512
    learning_rate_schedule: constant
    max_steps: 5.0e4
    memory_size: 256
    sequence_length: 32
    use_recurrent: false
    tau: 0.1
    reward_signals:
        extrinsic: {gamma: 0.9}
Maze:
    use_recurrent: true
    reward_signals:
        gail: {demo_path: a.demo, num_epoch: 3}
        curiosity: {encoding_size: 256}
    pretraining: {demo_path: a.demo, steps: 10}
Twin: Maze
Soft:
    trainer: sac
    train_interval: 4
    num_update: 2
    epsilon: 0.3
    self_play: {play_against_current_self_ratio: 0.3}
Clone:
    trainer: offline_bc
    demo_path: b.demo
    batches_per_epoch: 5
"""
CURRICULUM = {
    "measure": "progress",
    "thresholds": [0.1, 0.3],
    "min_lesson_length": 100,
    "parameters": {"height": [0, 4, 8]},
}
SAMPLERS = {
    "resampling-interval": 5000,
    "mass": {"sampler-type": "multirange_uniform", "intervals": [[7, 10], [15, 20]]},
}


def read(text, **flags):
    Path("a.yaml").write_text(text if isinstance(text, str) else yaml.dump(text))
    return load("a.yaml", **flags)


def test_a_flat_file_is_converted_with_one_notice(caplog):
    settings = read(FLAT)
    maze, soft, clone = (settings.behaviors[name] for name in ("Maze", "Soft", "Clone"))
    assert settings.behaviors["Twin"] == maze
    assert (maze.max_steps, maze.hyperparameters.beta_schedule) == (50000, "linear")
    assert (maze.network_settings.memory_size, maze.behavioral_cloning.steps) == (256, 10)
    widths = {
        name: x.network_settings.hidden_units for name, x in maze.reward_signals.active.items()
    }
    assert widths == {"gail": 64, "curiosity": 256}
    assert (soft.hyperparameters.tau, soft.hyperparameters.steps_per_update) == (0.1, 2)
    assert (soft.self_play.play_against_latest_model_ratio, soft.self_play.swap_steps) == (
        0.3,
        20000,
    )
    assert (clone.trainer_type, clone.demo_paths) == ("bc", ["b.demo"])
    assert settings.for_behavior("Other").reward_signals.extrinsic.gamma == 0.9
    (notice,) = caplog.messages
    assert "multiply those by its agents" in notice
    assert "`batches_per_epoch` has no equal" in notice
    assert read(settings.to_yaml()).model_dump() == settings.model_dump()


def test_the_oldest_discount_and_curiosity():
    signals = (
        read("A: {gamma: 0.9, use_curiosity: true, curiosity_enc_size: 32}")
        .behaviors["A"]
        .reward_signals
    )
    assert (signals.extrinsic.gamma, signals.curiosity.gamma) == (0.9, 0.9)
    assert signals.curiosity.network_settings.hidden_units == 32


def test_an_error_in_a_flat_file_has_its_own_line():
    with pytest.raises(ConfigError, match=r"^a\.yaml, line 4: `batch_size` must be a number"):
        read(FLAT.replace("512", "many"))


@pytest.mark.parametrize("form", ["folder", "yaml", "section"])
def test_curricula_and_samplers_of_each_age(form):
    Path("wall").mkdir()
    Path("wall/Jump.json").write_text(json.dumps(CURRICULUM, indent="\t"), encoding="utf-8-sig")
    Path("c.yaml").write_text(yaml.dump({"Jump": CURRICULUM}))
    Path("s.yaml").write_text(yaml.dump(SAMPLERS))
    if form == "section":
        settings = read({"curriculum": {"Jump": CURRICULUM}, "parameter_randomization": SAMPLERS})
    else:
        settings = read(
            FLAT, curriculum={"folder": "wall", "yaml": "c.yaml"}[form], sampler="s.yaml"
        )
    height, mass = (settings.environment_parameters[name] for name in ("height", "mass"))
    assert [lesson.value.sampler().arguments for lesson in height.curriculum] == [(0,), (4,), (8,)]
    assert [criteria.threshold for criteria in height.criteria] == [0.1, 0.3]
    shared = {
        "behavior": "Jump",
        "measure": "progress",
        "min_lesson_length": 100,
        "require_reset": True,
    }
    assert height.criteria[0].model_dump() == shared | {"signal_smoothing": False, "threshold": 0.1}
    assert str(mass.curriculum[0].value.sampler()) == "multirangeuniform 7, 10, 15, 20"


def test_a_curriculum_with_too_few_values_is_named():
    with pytest.raises(ConfigError, match="`height` needs 4 values"):
        read({"curriculum": {"Jump": CURRICULUM | {"thresholds": [0.1, 0.2, 0.3]}}})


def test_old_flags(capsys):
    Path("a.yaml").write_text(FLAT)
    flags = "--train --slow --cpu --worker-id 2 --save-freq 7 --keep-checkpoints=9"
    flags += " --num-runs 1 --lesson 1"
    assert main(["config", "a.yaml", *flags.split()]) == 0
    printed = yaml.safe_load(capsys.readouterr().out)
    assert (printed["env_settings"]["base_port"], printed["engine_settings"]["time_scale"]) == (
        5007,
        1,
    )
    assert (printed["torch_settings"], printed["checkpoint_settings"]["lesson"]) == (
        {"device": "cpu"},
        1,
    )
    for behavior in (printed["default_settings"], printed["behaviors"]["Maze"]):
        assert (behavior["checkpoint_interval"], behavior["keep_checkpoints"]) == (7, 9)


@given(st.data())
def test_any_value_in_an_old_file_loads_or_is_refused(data):
    document = yaml.safe_load(FLAT) | json.loads(
        json.dumps({"curriculum": {"A": CURRICULUM}, "parameter_randomization": SAMPLERS})
    )
    section, key = document, data.draw(st.sampled_from(list(document)))
    while isinstance(section[key], dict) and data.draw(st.integers(0, 4)):
        section = section[key]
        key = data.draw(st.sampled_from(list(section)))
    section[key] = data.draw(st.sampled_from([None, "x", 0, -1, [], [[1]], {}, {"a": 1}, "Twin"]))
    try:
        outcome = "behaviors" in read(document).to_yaml()
    except ConfigError as error:
        outcome = "a.yaml, line" in str(error)
    assert outcome


@pytest.mark.parametrize(
    ("items", "steps"),
    [("  args: [x]\n  dictitems:\n    A: {max_steps: 123}", {"A": 123}), ("- x", {})],
)
def test_the_python_tags_of_version_0_25_are_read_as_data(items, steps):
    kind = "!!python/object/apply:mlagents.trainers.settings.DefaultTrainerDict"
    argument = "!!python/object/apply:os.mkdir [ran]"
    Path("a.yaml").write_text(f"behaviors: {kind}\n{items.replace('x]', argument + ']')}")
    assert {name: x.max_steps for name, x in load("a.yaml").behaviors.items()} == steps
    assert not Path("ran").exists()
