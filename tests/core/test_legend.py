"""Names for values and choices, from the settings or a game to a checkpoint and `--changes`."""

from dataclasses import replace

import numpy as np
import pytest
from flawed import Case, Racer, environment, variant
from helpers import quick, run

from rollick.checkpoints.transfer.matching import match
from rollick.checkpoints.transfer.parts import NEW, AmbiguousError
from rollick.config.changes import read_changes
from rollick.config.load import load
from rollick.core.errors import ConfigError
from rollick.core.legend import with_legend
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.sdk import Fan, Pose

RAYS = SensorSpec("StackingSensor_size2_Eyes", (40,), frames=2)
SPEC = BehaviorSpec((RAYS, SensorSpec("VectorSensor_size2", (2,))), ActionSpec(1, (2, 3)))


def named(*names):
    sensor = SensorSpec(f"VectorSensor_size{len(names)}", (len(names),))
    return with_legend(BehaviorSpec((sensor,), ActionSpec(1)), {"VectorSensor": names})


def test_names_are_read_as_people_type_them(tmp_path):
    (path := tmp_path / "a.yaml").write_text("""
default_settings:
  legend:
    VectorSensor: [1, no]
    Eyes: {tags: [wall, coin], spread: 90}
    branch 0: [off, on]
    continuous: [steer]
""")
    spec = with_legend(SPEC, load(path).default_settings.as_dict()["legend"])
    assert spec.sensors[1].legend.columns == ("1", "no")
    assert spec.sensors[0].legend.columns[4:6] == ("ray 45° right: wall", "ray 45° right: coin")
    assert spec.actions.choice_names == (("off", "on"), ())
    assert spec.actions.label(0) == "`steer`"
    assert spec == SPEC


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ({"VectorSensor": ["a"]}, "a list of 2 names"),
        ({"VectorSensor": "ab"}, "a list of 2 names"),
        ({"Eyes": {"tags": ["wall"]}}, "do not fit its 20 values"),
        ({"branch 2": ["a"]}, "`continuous`, `branch 0`, `branch 1`"),
    ],
)
def test_names_that_do_not_fit_are_refused(written, said):
    with pytest.raises(ConfigError, match=said):
        with_legend(SPEC, written)


@pytest.mark.parametrize("alternating", [True, False])
def test_a_ray_that_is_called_right_points_to_the_right(alternating):
    fan = Fan(("wall",), 2, alternating=alternating)
    (ends,) = fan.segments(Pose(np.zeros((1, 3)), np.array([[0.0, 0, 0, 1]]))).ends
    rays = fan.spec("Eyes").legend.rays
    assert ["right" in name for name in rays] == list(ends[:, 0] > 1)
    assert rays[:2] == (
        ("ray ahead", "ray 35° right") if alternating else ("ray 70° right", "ray 35° right")
    )


@pytest.mark.parametrize(
    ("new", "changes", "columns"),
    [
        (named("a", "new", "b", "c"), "", [0, NEW, 1, 2]),
        (named("a", "c"), "", [0, 2]),
        (named("a", "renamed", "c"), "", [0, 1, 2]),
        (
            named("x", "y", "renamed", "c"),
            "VectorSensor: inserted x, y, removed a",
            [NEW, NEW, 1, 2],
        ),
    ],
)
def test_changes_go_by_the_names(new, changes, columns):
    assert match(named("a", "b", "c"), new, read_changes(changes)).sensors[0].columns == columns


def test_names_that_leave_a_doubt_are_asked_about():
    with pytest.raises(AmbiguousError, match="not just renamed"):
        match(named("a", "b"), named("a", "x", "y"), {})
    with pytest.raises(ConfigError, match="has `a`, `x`, `y`"):
        match(named("a", "b"), named("a", "x", "y"), read_changes("VectorSensor: inserted z"))


def test_a_new_tag_needs_no_changes():
    old, new = (replace(SPEC, sensors=(Fan(x, 1).spec("Eyes"),)) for x in (("a",), ("b", "a")))
    assert match(old, new, {}).sensors[0].added == [0, 4, 8]


def test_a_checkpoint_keeps_the_names_for_the_next_run(caplog):
    caplog.set_level("INFO")
    before = variant(Racer, legend={"VectorSensor": ["offset", "bend", "distance"]})
    run(environment(Case(before, None)), quick(max_steps=300), run_id="old")
    after = variant(Racer, observe=lambda racer: (1, *Racer.observe(racer)))
    settings = quick(max_steps=300, legend={"VectorSensor": ["fuel", "offset", "bend", "distance"]})
    run(environment(Case(after, None)), settings, run_id="new", initialize_from="old")
    assert "kept 3 values, added `fuel`" in caplog.text
