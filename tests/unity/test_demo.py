import json
from pathlib import Path

import numpy as np
import pytest
from helpers import SHARED, needs_shared
from hypothesis import given
from hypothesis import strategies as st
from probes import HYBRID, Echo
from recordings import record

from rollick.cli.main import main
from rollick.core.errors import DemoError
from rollick.core.recording import Recording
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.core.steps import Actions
from rollick.learn.data.tree import leaves
from rollick.run.collect.demos import fitting_recordings
from rollick.unity.codec import wire
from rollick.unity.demo import read_demo
from rollick.unity.demo_writer import write_demo

FILE, DEMOS = Path("a.demo"), SHARED / "unity/demos"


@st.composite
def recordings(draw):
    rng, count, small = (
        np.random.default_rng(draw(st.integers(0, 999))),
        draw(st.integers(2, 9)),
        st.integers(1, 5),
    )
    shapes = draw(
        st.lists(st.lists(small, min_size=1, max_size=3).map(tuple), min_size=1, max_size=3)
    )
    sensors = tuple(
        SensorSpec(f"s{i}", x, draw(st.booleans()), len(x) == 3 and draw(st.booleans()))
        for i, x in enumerate(shapes)
    )
    branches = tuple(draw(st.lists(st.integers(1, 200), max_size=2)))
    actions = ActionSpec(draw(st.integers(0 if branches else 1, 2)), branches)
    done = rng.random(count) < 0.3
    asked = np.r_[~done[:-1], False][:, None]
    answers = Actions(
        rng.random((count, actions.continuous), np.float32) * asked,
        rng.integers(np.array(branches, int), size=(count, len(branches))) * asked,
    )
    seen = tuple((255 * rng.random((count, *s.shape))).astype(s.dtype) for s in sensors)
    rest = (rng.random(count, np.float32), done, done & (rng.random(count) < 0.5))
    return Recording(
        draw(st.text(max_size=30)), BehaviorSpec(sensors, actions), seen, answers, *rest
    )


def columns(recording):
    return leaves(
        (
            recording.observations,
            recording.actions,
            recording.reward,
            recording.done,
            recording.interrupted,
        )
    )


def serialize_demo(recording):
    write_demo(FILE.open("wb"), recording)
    return FILE.read_bytes()


def read(data):
    FILE.write_bytes(data)
    return read_demo(FILE)


@given(recordings())
def test_a_recording_round_trips(recording):
    demo = read(serialize_demo(recording))
    assert (demo.recording.behavior, demo.recording.spec) == (recording.behavior, recording.spec)
    assert not demo.unordered_sensors
    np.testing.assert_equal(columns(demo.recording), columns(recording))


@given(recordings(), st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_file_that_is_cut_short_keeps_its_whole_records(recording, share, crashed):
    data = serialize_demo(recording)
    header = bytes([2, 8, 1]).ljust(33, b"\0") if crashed else data[:33]
    try:
        kept = read((header + data[33:])[: int(share * len(data))]).recording
    except DemoError:
        assert share < 0.75
    else:
        assert len(kept.done) < len(recording.done)
        np.testing.assert_equal(
            [x[:-1] for x in columns(kept)], [x[: len(kept.done) - 1] for x in columns(recording)]
        )


@given(
    recordings(),
    st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), max_size=4),
)
def test_a_damaged_file_is_read_or_refused_by_name(recording, damage):
    data = bytearray(serialize_demo(recording))
    for where, value in damage:
        data[int(where * len(data))] = value
    try:
        outcome = len({len(column) for column in columns(read(data).recording)}) == 1
    except DemoError as error:
        outcome = "a.demo" in str(error)
    assert outcome


def test_a_crash_is_reported_with_the_records_that_are_left(caplog):
    read(Path(record(Echo, HYBRID, steps=10)).read_bytes()[:-3])
    assert "Its 18 whole records are used" in caplog.text


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"),
        (bytes(33) + b"\xff\xff\xff\xff\x07", "a length field says 2,147,483,647 bytes"),
        (bytes([2, 8, 7]).ljust(40, b"\0"), "of version 7"),
        (bytes(34), "holds no whole record"),
        (b"", "not a recording"),
    ],
)
def test_what_is_no_recording_is_refused_with_its_cause(data, complaint):
    with pytest.raises(DemoError, match=complaint):
        read(data)


def test_floats_of_unknown_order_take_the_games_or_are_asked_about():
    picture = np.arange(24, dtype=np.float32).reshape(1, 2, 3, 4).repeat(2, 0)
    scrambled, flags = picture.transpose(0, 2, 3, 1).reshape(picture.shape), np.zeros(2, bool)

    def spec(written_as=None):
        return BehaviorSpec((SensorSpec("grid", (2, 3, 4), written_as=written_as),), ActionSpec(1))

    actions = Actions(np.ones((2, 1)), np.zeros((2, 0), int))
    data = serialize_demo(Recording("A", spec(), (scrambled,), actions, np.zeros(2), flags, flags))
    marker = wire.Brain(floats_are_chw=True).SerializeToString()
    FILE.write_bytes(data.replace(marker, marker[:-1] + b"\0", 1))
    for game, given_order in (("hwc", None), ("chw", "hwc")):
        (recording,) = fitting_recordings("a.demo", spec(game), given_order)
        np.testing.assert_array_equal(recording.observations[0], picture)
    with pytest.raises(DemoError, match="--picture-order hwc"):
        fitting_recordings("a.demo", spec(), None)


def test_the_command_shows_files_and_folders(capsys):
    record(Echo, HYBRID, "folder/x.demo", steps=10)
    assert main(["demo", "folder"]) == 0
    assert "bit (1,)" in capsys.readouterr().out
    assert main(["demo", "--json", "folder/x.demo"]) == 0
    (shown,) = json.loads(capsys.readouterr().out)
    assert (shown["episodes"], shown["mean_reward"], shown["discrete_branches"]) == (
        10,
        0.9,
        [2, 3],
    )


@pytest.mark.parametrize(
    ("done", "episodes"), [("0101", 2), ("0100", 2), ("0000", 1), ("0001", 1), ("010101", 3)]
)
def test_the_command_counts_episodes_as_the_files_header_does(done, episodes, capsys):
    done = np.array([flag == "1" for flag in done])
    spec, count = BehaviorSpec((SensorSpec("s", (1,)),), ActionSpec(1)), len(done)
    seen, actions = (np.zeros((count, 1), np.float32),), Actions.zeros(count, spec.actions)
    reward = np.full(count, 6 / count)
    data = serialize_demo(Recording("A", spec, seen, actions, reward, done, done & False))
    assert main(["demo", "--json", str(FILE)]) == 0
    (shown,), header = json.loads(capsys.readouterr().out), data[1 : 1 + data[0]]
    assert (shown["episodes"], shown["mean_reward"]) == (episodes, 6 / episodes)
    assert wire.DemoMeta.FromString(header).episodes == episodes


@needs_shared
@pytest.mark.parametrize(
    ("name", "actions", "shapes", "records", "episodes", "reward"),
    [
        ("Expert3DBall", (2, ()), [(8,)], 549, 1, 54.7997),
        ("ExpertBasic", (0, (3,)), [(20,)], 73, 11, 0.8436),
        ("ExpertHallway", (0, (5,)), [(105,), (3,)], 4395, 91, 0.8696),
        ("ExpertPushBlock", (0, (7,)), [(105,), (105,)], 2558, 96, 4.9211),
        ("ExpertGridWorld", (0, (5,)), [(3, 64, 84)], 53, 14, 0.91),
        ("test", (2, ()), [(8,)], 2144, 22, 9.7002),
        ("testdcvis", (0, (3, 3, 3, 2)), [(3, 84, 84), (0,)], 38, 1, 0),
        ("testhybridvis", (3, (2,)), [(3, 84, 84), (1,)], 25, 1, 4),
    ],
)
def test_unitys_recordings(name, actions, shapes, records, episodes, reward):
    recording = read_demo(DEMOS / f"{name}.demo").recording
    assert recording.spec.actions == ActionSpec(*actions)
    assert [sensor.shape for sensor in recording.spec.sensors] == shapes
    assert (len(recording.done), recording.episodes) == (records, episodes)
    assert recording.mean_reward == pytest.approx(reward, abs=1e-3)


@needs_shared
def test_unitys_pictures_have_their_colours():
    grid, food = (
        read_demo(DEMOS / f"{name}.demo").recording for name in ("ExpertGridWorld", "testdcvis")
    )
    np.testing.assert_allclose(
        grid.observations[0][0, :, 0, 0], [0.53725, 0.5451, 0.56078], atol=1e-4
    )
    assert food.observations[0][0, :, 0, 0].tolist() == [119, 144, 155]


@needs_shared
@pytest.mark.parametrize("name", ["test", "Expert3DBall"])
def test_each_observation_is_paired_with_the_action_that_followed_it(name):
    recording = read_demo(DEMOS / f"{name}.demo").recording
    steps, tilt = np.flatnonzero(recording.is_step), recording.observations[0][:, 0]
    assert (
        np.corrcoef(tilt[steps + 1] - tilt[steps], recording.actions.continuous[steps, 0])[0, 1]
        > 0.95
    )
