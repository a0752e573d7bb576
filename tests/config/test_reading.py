import re
from pathlib import Path

import pytest
import yaml
from helpers import SHARED, needs_shared
from hypothesis import given
from hypothesis import strategies as st

from rollick.checkpoints.folder import RunFolder
from rollick.config.load import load
from rollick.core.errors import ConfigError

CLEAN = """\
behaviors:
  Ball:  # 공 굴리기 🎮
    max_steps: 5000000
    hyperparameters:
      learning_rate: 0.0003
    network_settings:
      normalize: false
"""


def read(text, **flags):
    Path("a.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load("a.yaml", **flags)


def errors(text):
    with pytest.raises(ConfigError) as refusal:
        read(text)
    return str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp949"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(encoding, newline):
    assert read(CLEAN.replace("\n", newline).encode(encoding, "replace")) == read(CLEAN)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        *(("5000000", typed) for typed in ("5e6", "5.0e6", "5.0e+6", "5_000_000", "'5000000'")),
        *(("0.0003", typed) for typed in ("3e-4", "3.0E-4", ".0003")),
        *(("false", typed) for typed in ('"false"', "False", "no", "off")),
    ],
)
def test_a_value_reads_the_same_however_it_was_typed(clean, typed):
    assert read(CLEAN.replace(clean, typed)) == read(CLEAN)


@pytest.mark.parametrize(
    "text",
    ["", "behaviors:", "behaviors:\n  A:", "env_settings:\nengine_settings:", "curriculum: null"],
)
def test_empty_sections_load(text):
    assert read(text).for_behavior("A").max_steps == 500000


@pytest.mark.parametrize(
    ("section", "place"),
    [
        (
            "curriculum: {size: [1, 2]}",
            "under a parameter's name, inside `environment_parameters` at the top level",
        ),
        (
            "completion_criteria: {threshold: 1}",
            "in a lesson of a `curriculum`, inside `environment_parameters`",
        ),
        (
            "learning_rate: 0.1",
            "under `hyperparameters` or under the reward signal `curiosity`, `gail` or `rnd`",
        ),
        ("beta: 0.1", "under `hyperparameters` (with `trainer_type: ppo` or `poca`)"),
        ("gamma: 0.9", "under a reward signal, such as `extrinsic` in `reward_signals`"),
    ],
)
def test_a_misplaced_key_is_sent_to_each_of_its_places_once(section, place):
    assert errors(f"behaviors:\n  A:\n    {section}").endswith(f"It belongs {place}.")


def test_a_run_id_stays_as_it_was_typed():
    assert read("checkpoint_settings: {run_id: 1.10}").checkpoint_settings.run_id == "1.10"


@pytest.mark.parametrize(
    ("section", "warning"),
    [
        (
            "network_settings: {memory_size: 8}",
            "does not set `memory_size`. It belongs under `memory`",
        ),
        (
            "self_play: {team_change_steps: 8}",
            "does not set `team_change`. Did you mean `team_change`",
        ),
    ],
)
def test_a_key_that_mlagents_drops_is_dropped_with_a_warning(section, warning, caplog):
    behavior = read(f"behaviors:\n  A:\n    {section}").behaviors["A"]
    assert behavior.network_settings.memory is None
    assert behavior.self_play is None or behavior.self_play.team_change == 100000
    assert re.search(f"a.yaml, line 3: .*{warning}", caplog.text)


def test_every_error_is_shown_at_once_with_its_line_and_fix():
    lines = [
        "engine_settings:",
        "  no_grahpics: true",
        "behaviors:",
        "  A:",
        "    save_steps: 5",
        "    max_steps: 5,000",
        "\t\tthreaded: maybe",
    ]
    assert errors("\n".join(lines)).splitlines()[1:] == [
        "  a.yaml, line 2: `no_grahpics` is not a setting of `engine_settings`. "
        "Did you mean `no_graphics`?",
        "  a.yaml, line 5: `save_steps` is not a setting of `A`. It belongs under `self_play`.",
        "  a.yaml, line 6: `max_steps` must be a number, not `5,000`. "
        "Use no commas, and a dot for decimals.",
        "  a.yaml, line 7: This line is indented with a tab. Use spaces.",
        "  a.yaml, line 7: `threaded` must be true or false, not `maybe`.",
    ]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('env_settings: {env_path: "C:\\builds\\new"}', "use single quotes"),
        (
            "a: &a [1, 1]\n"
            + "".join(
                f"{'a' * n}: &{'a' * n} [*{'a' * (n - 1)}, *{'a' * (n - 1)}]\n"
                for n in range(2, 25)
            ),
            "expands to more than",
        ),
        ("a: &a [*a]", "expands to more than"),
        ("#" * 2_000_000, "the limit for a configuration"),
        (b"\x89PNG\r\n\x1a\n", "This is not text"),
        ("just words", "Is this the right file"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_is_refused_with_its_cause(text, complaint):
    assert complaint in errors(text)


def test_a_flag_beats_the_file_even_with_the_default_value():
    assert read("env_settings: {base_port: 6000}", base_port="5005").env_settings.base_port == 5005


def test_behaviors_inherit_completed_defaults_and_no_other_trainers_keys():
    behaviors = read("""
        default_settings: {max_steps: 7, hyperparameters: {beta: 0.5, batch_size: 32}}
        behaviors:
          A: &a {hyperparameters: {learning_rate_schedule: constant}}
          B: {<<: *a, trainer_type: sac}
    """).behaviors
    a, b = (behaviors[name].hyperparameters for name in "AB")
    assert (a.beta, a.beta_schedule, a.learning_rate_schedule) == (0.5, "linear", "constant")
    assert (b.batch_size, b.buffer_size, behaviors["B"].max_steps) == (32, 50000, 7)


@needs_shared
def test_unitys_configurations_load_and_print_as_valid_input():
    paths = sorted((SHARED / "unity/configs").rglob("*.yaml"))
    assert len(paths) == 39
    for path in paths:
        settings = load(path).seeded()
        assert read(settings.to_yaml()).model_dump() == settings.model_dump()


WORDS = re.findall(r"(\w+):", load({"default_settings": {"self_play": {}}}).to_yaml())
scalars = st.none() | st.booleans() | st.integers(-2, 300) | st.floats() | st.text(max_size=5)
documents = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3)
    ),
)


def loads_or_is_refused(text):
    try:
        settings = read(text)
    except ConfigError as error:
        return "a.yaml" in str(error)
    return read(settings.to_yaml()).model_dump() == settings.model_dump()


@given(st.sampled_from(["default_settings", "behaviors", "environment_parameters"]), documents)
def test_any_document_round_trips_or_is_refused(section, document):
    assert loads_or_is_refused(yaml.dump({section: document}))


@given(
    st.integers(0, len(CLEAN)),
    st.text("\t\n :-[]{}&*!|>'\"%@`#\\é0", max_size=4),
    st.integers(0, 3),
)
def test_any_slip_of_the_hand_round_trips_or_is_refused(at, typed, lost):
    assert loads_or_is_refused(CLEAN[:at] + typed + CLEAN[at + lost :])


def test_an_empty_file_is_pointed_out(caplog):
    Path("a.yaml").write_text("# To do\n")
    assert load("a.yaml").default_settings.trainer_type == "ppo"
    assert "a.yaml, line 1: The file is empty" in caplog.text


FROM_WINDOWS = r"""
env_settings: {env_path: 'a\b'}
checkpoint_settings: {results_dir: 'a\b', initialize_from: 'old\run'}
default_settings:
  init_path: a\b
  behavioral_cloning: {demo_path: 'a\b'}
  reward_signals: {gail: {demo_path: 'a\b'}}
  self_play: {opponents: 'a\b'}
  evaluation: {opponents: 'a\b'}
"""


def test_paths_that_were_written_on_windows_lead_to_the_same_files():
    settings = read(FROM_WINDOWS)
    own, start = settings.default_settings, settings.checkpoint_settings
    paths = [settings.env_settings.env_path, start.results_dir, own.init_path, *own.demo_paths]
    paths += own.self_play.opponents + own.evaluation.opponents
    assert [Path(path).parts for path in paths] == [("a", "b")] * 7
    source = RunFolder(start.results_dir, start.initialize_from)
    assert source.path.parts[-4:] == ("a", "b", "old", "run")


def test_a_file_that_has_a_backslash_in_its_name_is_still_found():
    Path("a\\b").mkdir(parents=True)
    assert Path(read(FROM_WINDOWS).default_settings.init_path).exists()
