"""Layouts, against examples worked by hand."""

import enum
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollick.core.errors import GameError
from rollick.games.engine.world import Shape, World
from rollick.sdk import (
    Action,
    AttributeSensor,
    Axis,
    Board,
    Body,
    BodySensor,
    BufferSensor,
    CameraSensor,
    Collider,
    Fan,
    Grid,
    GridSensor,
    Hit,
    Match3Actuator,
    Pose,
    RaySensor,
    Skeleton,
    Stacked,
    VectorSensor,
    match3_sensors,
    one_hot,
)
from rollick.sdk.layouts import match3
from rollick.sdk.layouts.order import by_name

HERE, ORIGIN = np.array([0]), Pose.at((0, 0, 0))
Colour = enum.Enum("Colour", {"BLUE": 5, "RED": 1})
Gear = enum.Flag("Gear", {"NONE": 0, "HAT": 1, "COAT": 2})


def read(sensor, *values):
    sensor.clear()
    getattr(sensor, "_sensor", sensor).add(*values)
    return sensor.read().tolist()


def test_names_sort_as_in_dotnet():
    names = ["a b", "a_b", "a1", "ab", "Ab", "size10", "size2", "Z"]
    assert sorted(set(names), key=by_name) == names


def test_a_vector_takes_any_value_and_is_padded_or_cut(caplog):
    assert read(VectorSensor(8), 3, True, (1, [2]), one_hot(1, 2), one_hot(5, 2)) == [
        3,
        1,
        1,
        2,
        0,
        1,
        0,
        0,
    ]
    assert read(VectorSensor(5), Colour.BLUE, Gear.COAT) == [0, 1, 1, 0, 1]
    assert not caplog.text
    assert (read(VectorSensor(2), 1), read(VectorSensor(1), 1, 2)) == ([1, 0], [1])
    assert "The rest are zeros" in caplog.text
    with pytest.raises(GameError, match="'a' cannot be observed"):
        read(VectorSensor(1), "a")


def test_stacking():
    sensor = Stacked(VectorSensor(2), 3)
    assert (sensor.spec.name, sensor.spec.shape) == (
        "StackingSensor_size3_VectorSensor_size2",
        (6,),
    )
    seen = [read(sensor, x, x + 1) for x in (1, 3, 5, 7)]
    assert seen == [[0, 0, 0, 0, 1, 2], [0, 0, 1, 2, 3, 4], [1, 2, 3, 4, 5, 6], [3, 4, 5, 6, 7, 8]]
    sensor.reset()
    assert read(sensor, 9, 9) == [0, 0, 0, 0, 9, 9]


def test_a_buffer_drops_what_it_has_no_room_for():
    sensor = BufferSensor(2, 2)
    sensor.append(1, 2)
    assert sensor.read().tolist() == [[1, 2], [0, 0]]
    sensor.append(3, 4), sensor.append(5, 6)
    assert sensor.read().tolist() == [[1, 2], [3, 4]]
    with pytest.raises(GameError, match="has 1 values, not 2"):
        sensor.append(1)
    with pytest.raises(GameError, match="cannot be stacked"):
        Stacked(sensor, 2)


def test_an_attribute_is_named_after_the_class_that_declares_it():
    child = type("Child", (type("Parent", (), {"speed": (1, 2)}),), {})()
    sensor = AttributeSensor(child, "speed")
    assert (sensor.spec.name, sensor.read().tolist()) == (
        "ObservableAttribute:Parent.speed",
        [1, 2],
    )


def test_a_camera_takes_any_picture():
    picture = np.zeros((2, 3, 3))
    picture[0, 2] = (1, 0.2, 0)
    assert CameraSensor(lambda: picture, 3, 2).read()[:, 0, 2].tolist() == [255, 51, 0]
    assert CameraSensor(lambda: picture, 3, 2, grey=True).read()[:, 0, 2].tolist() == [102]
    assert CameraSensor(lambda: np.full((9, 9), 7), 4, 5).read().tolist() == [[[7] * 4] * 5] * 3


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, [0, 1, 0, 0.4, 0, 0, 0, 0.5, 0, 0, 1, 1]),
        ({"radius": 0.5}, [0, 1, 0, 0.35, 0, 0, 0, 0.45, 0, 0, 1, 1]),
        ({"alternating": False}, [0, 0, 0, 0.5, 0, 1, 0, 0.4, 0, 0, 1, 1]),
        ({"per_side": 0, "alternating": False}, [0, 1, 0, 0.4]),
    ],
)
def test_rays(changes, expected):
    fan = Fan(
        ("wall", "goal"), **{"per_side": 1, "spread": 90, "length": 10, "radius": 0} | changes
    )

    def cast(start, end, radius):
        """A goal 4 ahead, and a rock 5 to the right."""
        faces = [("goal", 4, end[2]), ("rock", 5, end[0])]
        return next(
            (Hit(tag, (at - radius) / reach) for tag, at, reach in faces if reach > at), None
        )

    np.testing.assert_allclose(RaySensor(fan, lambda: ORIGIN, cast).read(), expected, atol=1e-6)
    world = World(1, [Shape("goal", (0, 0, 5), (2, 2, 2)), Shape("rock", (6, 0, 0), (2, 2, 2))])
    np.testing.assert_allclose(world.rays(HERE, ORIGIN, fan)[0], expected, atol=1e-4)


def test_rays_pass_through_the_transform_in_3d_and_2d():
    (start,), (ends,), (radii,) = Fan((), 0, length=10).segments(Pose.at((1, 0, 0), 90, scale=2))
    np.testing.assert_allclose([*start, *ends[0], *radii], [1, 0, 0, 21, 0, 0, 1], atol=1e-9)
    ends = Fan((), 1, 90, 1, flat=True).segments(Pose.flat(0, 0, 90)).ends[0]
    np.testing.assert_allclose(ends, [(-1, 0, 0), (0, 1, 0), (0, -1, 0)], atol=1e-9)


def grid_cells(grid, pose, things, side=0.1):
    """The same from a game's own query, and from the built-in physics."""

    def overlap(centre, half, rotation):
        near = [(tag, at) for tag, at in things if (abs(centre - at) < half + side / 2).all()]
        return [Collider(tag, np.subtract(at, side / 2), np.add(at, side / 2)) for tag, at in near]

    seen = GridSensor(grid, lambda: pose, overlap).read()
    world = World(1, [Shape(""), *(Shape(tag, at, [side] * 3) for tag, at in things)])
    np.testing.assert_equal(world.grid(HERE, HERE, pose, grid)[0], seen)
    return {tuple(cell): seen[tuple(cell)] for cell in np.argwhere(seen).tolist()}


def test_grids():
    tags, things = ("food", "wall"), [("food", (1, 0, 0)), ("wall", (0, 0, 1)), ("x", (0, 0, 0))]
    assert grid_cells(Grid(tags, (3, 3)), ORIGIN, things) == {(0, 0, 1): 255, (1, 1, 2): 255}
    turned = Pose.at((0, 0, 0), 90)
    assert grid_cells(Grid(tags, (3, 3)), turned, things).keys() == {(0, 1, 2), (1, 2, 1)}
    assert grid_cells(Grid(tags, (3, 5), turns=False), turned, things).keys() == {
        (0, 0, 2),
        (1, 1, 3),
    }
    cube = grid_cells(Grid(tags, (10, 10)), ORIGIN, [("food", (3, 0, 3))], side=0.98)
    assert cube.keys() == {(0, row, column) for row in (1, 2) for column in (7, 8)}


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("one_hot", {(1, 0, 1): 255}),
        ("index", {(0, 0, 1): 2}),
        ("count", {(0, 0, 1): 2, (1, 0, 1): 1}),
    ],
)
def test_a_crowded_cell(kind, expected):
    things = [("food", (1.3, 0, 0)), ("wall", (0.8, 0, 0)), ("food", (1.1, 0, 0))]
    assert grid_cells(Grid(("food", "wall"), (3, 3), kind=kind), ORIGIN, things) == expected


def test_bodies_are_seen_from_the_root_and_from_their_parents():
    half = math.sqrt(0.5)
    bodies = [
        Body((1, 0, 0), (0, half, 0, half)),
        Body((3, 0, 0), (0, half, 0, half), (1, 0, 0), axes=[Axis(0, 1)], wrench=[0] * 6),
        Body((3, 1, 0), (0, half, 0, half), parent=1, axes=[Axis(1, slides=True, limits=(0, 4))]),
    ]
    skeleton = Skeleton(model_rotations=False, model_velocities=True, local_positions=True)
    rigid = BodySensor("Root", lambda: bodies, skeleton, joint_positions=True)
    assert rigid.spec.name == "PhysicsBodySensor:Root"
    blocks = [[0, 0, 2, 0, 1, 2], [0, 0, 1, 0, 0, 0], [0, 0, 2, 0, 1, 0], [0, 1, -0.5]]
    np.testing.assert_allclose(rigid.read(), np.concatenate(blocks), atol=1e-6)
    assert BodySensor("Root", lambda: bodies, articulated=True, joint_forces=True).spec.shape == (
        29,
    )


class Small(Board):
    rows, columns, cell_types, special_types = 3, 4, 3, 1

    def __init__(self, pieces):
        self.pieces, self.swapped = pieces, []

    def cells(self):
        return self.pieces

    def swap(self, one, other):
        self.swapped.append((one, other))


def test_match3_moves_masks_and_sensors(caplog):
    board = Small([[0, 0, 1], [1, 2, 0]])
    moves = {0: ((0, 0), (0, 1)), 4: ((1, 1), (1, 2)), 8: ((2, 2), (2, 3)), 9: ((0, 0), (1, 0))}
    assert {index: board.move(index) for index in moves} == moves
    assert board.move(16) == ((1, 3), (2, 3))
    actuator = Match3Actuator(board, force_heuristic=True)
    assert set(range(17)) - set(actuator.forbidden()[0]) == {11}
    actuator.act(Action(discrete=[3]))
    assert board.swapped == [((0, 2), (1, 2))]

    cells, specials = (sensor.read() for sensor in match3_sensors(board))
    assert np.flatnonzero(cells).tolist() == [0, 3, 7, 13, 17, 18]
    assert (specials.shape, specials.sum()) == ((24,), 6)
    assert match3_sensors(board, visual=True)[0].read()[2, 1, 1] == 1
    assert Match3Actuator(Small([[0, 1]])).forbidden() == {0: list(range(16))}
    assert "no legal move" in caplog.text


@given(st.integers(0, 999))
def test_legal_moves_are_those_of_a_plain_search(seed):
    board = np.random.default_rng(seed).integers(3, size=(4, 5))

    def makes_a_line(move):
        after, cells = board.copy(), [divmod(cell, 5) for cell in move]
        after[cells[0]], after[cells[1]] = board[cells[1]], board[cells[0]]
        lines = [x for r, c in cells for x in ((after[r], c), (after[:, c], r))]
        triples = [x[i : i + 3] for x, at in lines for i in range(max(0, at - 2), at + 1)]
        return board[cells[0]] != board[cells[1]] and any(
            len(t) == 3 and len(set(t)) == 1 for t in triples
        )

    assert match3.legal_moves(board[None])[0].tolist() == list(
        map(makes_a_line, match3.moves(4, 5))
    )
