import pickle
import re
from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rollick.checkpoints.transfer.matching import check_guess, match
from rollick.checkpoints.transfer.parts import AmbiguousError
from rollick.checkpoints.transfer.summary import game_rows
from rollick.config.changes import read_changes
from rollick.core.errors import ConfigError
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec

STACKED = "StackingSensor_size{}_VectorSensor_size{}"


def spec(sensors, branches=(2,), continuous=0):
    """A list of sizes gives sensors without names, as in ML-Agents' checkpoints."""
    if isinstance(sensors, list):
        sensors = {f"obs_{index}": size for index, size in enumerate(sensors)}
    vectors = tuple(SensorSpec(name, (size,)) for name, size in sensors.items())
    return BehaviorSpec(vectors, ActionSpec(continuous, branches))


def pasts(old, new, changes=""):
    pairs = match(spec(old), spec(new), read_changes(changes)).sensors
    return [(pair.old and pair.old.index, pair.columns) for pair in pairs]


@pytest.mark.parametrize(
    ("old", "new", "changes", "wanted"),
    [
        ({"A": 1, "B": 1}, {"B": 1, "A": 1}, "", [(1, [0]), (0, [0])]),
        ({"A": 1, "B": 2}, {"X": 1, "Y": 2}, "", [(0, [0]), (1, [0, 1])]),
        ({"A": 1, "B": 2}, {"C": 3, "B": 2}, "", [(None, [-1] * 3), (1, [0, 1])]),
        ({"VectorSensor_size2": 2}, {"VectorSensor_size3": 3}, "", [(0, [0, 1, -1])]),
        ({"VectorSensor_size2": 2}, {STACKED.format(2, 2): 4}, "", [(0, [-1, -1, 0, 1])]),
        ({STACKED.format(3, 1): 3}, {STACKED.format(2, 2): 4}, "", [(0, [1, -1, 2, -1])]),
        ({"A": 3}, {"A": 4}, "A: inserted 0-1, removed 1", [(0, [-1, -1, 0, 2])]),
        ({"A": 2}, {"A": 4}, "A: inserted 0, appended", [(0, [-1, 0, 1, -1])]),
        ({"Rays": 4}, {"Rays": 6}, "Rays: inserted 1 every 3", [(0, [0, -1, 1, 2, -1, 3])]),
        ({"a:b": 1}, {"C": 1, "c:d": 2}, "c:d: was a:b, appended", [(None, [-1]), (0, [0, -1])]),
        ([2, 1], {"B": 1, "New": 3, "A": 2}, "", [(1, [0]), (None, [-1] * 3), (0, [0, 1])]),
        ([2, 1], {"VectorSensor_size3": 3, "B": 1}, "", [(0, [0, 1, -1]), (1, [0])]),
        ([2], {STACKED.format(3, 2): 6}, "", [(0, [-1, -1, -1, -1, 0, 1])]),
        ([2], {STACKED.format(2, 2): 4}, "VectorSensor: had 2 frames", [(0, [0, -1, 1, -1])]),
    ],
)
def test_each_value_finds_its_past(old, new, changes, wanted):
    assert pasts(old, new, changes) == wanted


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (spec({"VectorSensor_size8": 8}), spec({"VectorSensor_size6": 6})),
        (spec({"RayPerceptionSensor": 35}), spec({"RayPerceptionSensor": 42})),
        (spec({"A": 2, "B": 3}), spec({"B": 3, "C": 2})),
        (spec({"Eyes": 35}), spec({"Eyes": 42})),
        (spec([35]), spec({"Eyes": 42})),
        (spec({"Body": 7}), spec({"Body": 10})),
        (spec([1], continuous=2), spec([1], continuous=3)),
        (spec([1], (2, 2)), spec([1], (2, 2, 2, 2))),
        (spec({"A": 2}), spec({"VectorSensor_size3": 3})),
        (spec([4]), spec({"A": 4, "B": 4})),
        (spec([2]), spec({STACKED.format(2, 2): 4})),
        (spec([1], (3, 2)), spec([1], (3, 4, 2))),
        (spec([1], (3,)), spec([1], (2,))),
        (spec([1], continuous=3), spec([1], continuous=2)),
    ],
)
def test_an_ambiguous_change_is_asked_about_and_each_offered_answer_works(old, new):
    with pytest.raises(AmbiguousError) as asked:
        match(old, new, {})
    answers = re.findall(r'--changes "(.*?)"', str(asked.value))
    assert answers
    for answer in answers:
        assert not match(old, new, read_changes(answer)).is_unchanged


@pytest.mark.parametrize(
    ("name", "blocks", "answer"),
    [
        ("Eyes", 7, "3 every 6"),
        ("Match3 Sensor (cells)", 72, "5 every 6"),
        ("Gems", 64, "5 every 6"),
    ],
)
def test_a_new_tag_or_cell_type_is_guessed_whatever_the_name(name, blocks, answer):
    with pytest.raises(AmbiguousError, match=f"inserted {answer}"):
        pasts({name: blocks * 5}, {name: blocks * 6})


def test_a_new_actuator_may_come_first():
    with pytest.raises(AmbiguousError) as asked:
        match(spec([1], (3, 2)), spec([1], (3, 2, 2)), {})
    message = str(pickle.loads(pickle.dumps(asked.value)))
    assert message.endswith('--changes "branch 2: new" or --changes "branch 1: new".')


@pytest.mark.parametrize(
    ("means", "answer"),
    [([0, 50, 0, 9], None), ([9, 0, 50, 0], "0"), ([0, 9, 50, 9, 0], "1 3"), ([0, 99, 0, 9], None)],
)
def test_the_old_statistics_show_values_that_are_not_at_the_end(means, answer):
    old, new = (spec({f"VectorSensor_size{size}": size}) for size in (3, len(means)))
    rows = np.random.default_rng(0).normal(means, 1, (200, len(means)))
    rows[0] = 1e9  # A glitch.
    asks = pytest.raises(AmbiguousError, match=f'"VectorSensor: inserted {answer}"')
    with asks if answer else nullcontext():
        check_guess(match(old, new, {}).sensors[0], rows, np.array([0, 50, 0]), np.ones(3))


def test_branches_grow_and_move():
    def columns(old, new):
        return [pair.columns for pair in match(spec([1], old), spec([1], new), {}).branches]

    assert columns((2,), (3,)) == [[0, 1, -1]]
    assert columns((3,), (3, 2)) == [[0, 1, 2], [-1, -1]]
    assert columns((3,), (2, 3)) == [[-1, -1], [0, 1, 2]]
    assert columns((2, 3), (3,)) == [[0, 1, 2]]


@pytest.mark.parametrize(
    "changes",
    [
        *("B: new", "A: inserted 1-2", "A: inserted 4", "A: was B", "A: new, inserted 0"),
        *("A: removed 0", "A: inserted 0, removed 1", "A: inserted 0, appended"),
    ],
)
def test_changes_that_do_not_fit_are_refused(changes):
    with pytest.raises(ConfigError, match="--changes"):
        pasts({"A": 3}, {"A": 4}, changes)


def test_the_table_tells_what_happened():
    old = spec({"Gone": 5, "VectorSensor_size4": 4})
    new = spec({STACKED.format(2, 5): 10, "Radar": 3}, (3, 4))
    changes = read_changes("VectorSensor: inserted 1-2, removed 3")
    assert dict(game_rows(match(old, new, changes))) == {
        STACKED.format(2, 5): "kept 3 values, added 2 at 1-2, dropped 1 at 3, 2 frames instead of 1"
        ", moved from place 1 to 0",
        "Radar": "added, with 3 values",
        "branch 0": "kept 2 choices, added 1 at the end",
        "branch 1": "added, with 4 choices",
        "the old Gone": "dropped",
    }


WORDS = ["A", ":", ";", ",", " ", "-", "1", "25", "9" * 12, " every ", "inserted ", "was ", "new"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(WORDS), max_size=8).map("".join))
def test_any_text_is_read_or_refused_with_the_forms(text):
    try:
        assert all(read_changes(f"A: {text}"))
    except ValueError as error:
        assert "NAME: inserted 3-5" in str(error)  # noqa: PT017


@given(st.sets(st.integers(0, 99), min_size=1), st.sampled_from([" ", ",", ", "]))
def test_positions_are_read_however_they_are_separated(places, separator):
    change = read_changes(f"A: removed {separator.join(map(str, places))}, inserted 1 - 2;")["A"]
    assert (change.removed.among(100), change.inserted.among(100)) == (places, {1, 2})
