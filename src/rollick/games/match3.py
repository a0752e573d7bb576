"""Match3: swap two pieces to make lines of three. Rarer kinds of piece are worth more."""

import numpy as np
from PIL import Image, ImageDraw

from rollick.core.specs import ActionSpec
from rollick.core.steps import Actions, Array, Flags, Ints, Team
from rollick.games.engine import colours
from rollick.games.game import Game, Outcome, Side
from rollick.sdk.layouts import match3
from rollick.sdk.layouts.match3 import OUTSIDE

ROWS, COLUMNS, LEAST_SIDE = 9, 8, 4
PALETTE = (colours.RED, colours.GREEN, colours.BLUE, colours.PURPLE, colours.GOLD, colours.WHITE)
KIND_CHANCES, REWARD_PER_POINT = (0.7, 0.2, 0.1), 0.01
DEPTHS = {"cells": len(PALETTE), "special": len(KIND_CHANCES)}
MOVES = match3.moves(ROWS, COLUMNS)
_PIXELS = 40


def _side(behavior: str, visual: bool) -> Side:
    sensors = [match3.sensor_spec(kind, DEPTHS[kind], ROWS, COLUMNS, visual) for kind in DEPTHS]
    return Side(Team(behavior), tuple(sensors))


class Match3(Game):
    """Match3 with both of its behaviors, which alternate from one area to the next."""

    sides: tuple[Side, ...] = (_side("Match3VectorObs", False), _side("Match3VisualObs", True))
    actions = ActionSpec(branches=(len(MOVES),))
    default_areas = 8
    seconds = 0.4
    max_steps = 500

    def __init__(self, areas: int, seed: int) -> None:
        super().__init__(areas, seed)
        self.colours, self.kinds = np.zeros((2, areas, ROWS, COLUMNS), np.int8)
        self.legal = np.zeros((areas, len(MOVES)), np.bool_)

    def begin(self, areas: Ints) -> None:
        self.side_of[areas] = areas % len(self.sides)
        # Unity's model and its benchmarks are from a board that is always whole.
        least = self.parameter("smallest_side", ROWS, areas).astype(np.int64)[:, None, None]
        rows, columns = (
            self.rng.integers(least.clip(LEAST_SIDE, most), most + 1) for most in (ROWS, COLUMNS)
        )
        inside = (np.arange(ROWS)[:, None] < rows) & (np.arange(COLUMNS) < columns)
        self.colours[areas] = self.kinds[areas] = np.where(inside, 0, OUTSIDE)
        self._new_boards(areas)

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        visual = self.sides[self.side_of[agents[0]]].sensors[0].is_picture
        boards = zip((self.colours, self.kinds), DEPTHS.values(), strict=True)
        return tuple(match3.one_hot(board[agents], depth, visual) for board, depth in boards)

    def allowed(self, agents: Ints) -> Flags:
        return self.legal[agents]

    def act(self, actions: Actions) -> Outcome:
        everywhere, moves = np.arange(self.areas), actions.discrete[:, 0]
        areas = everywhere[self.legal[everywhere, moves]]
        for board in (self.colours, self.kinds):
            cells, pairs = board.reshape(self.areas, -1), MOVES[moves[areas]]
            cells[areas[:, None], pairs] = cells[areas[:, None], pairs[:, ::-1]]
        points = self._clear_lines(everywhere)
        self._new_boards(everywhere[~self.legal.any(1)])
        return Outcome(REWARD_PER_POINT * points, np.zeros(self.areas, np.bool_))

    def heuristic(self) -> Actions:
        """The move that clears the most points at once."""
        lines = match3.in_lines(match3.after_each_move(self.colours))
        points = (lines * (match3.after_each_move(self.kinds) + 1)).sum((2, 3))
        return self.choosing(((points + self.rng.random(points.shape)) * self.legal).argmax(1))

    def draw(self, area: int) -> Image.Image:
        """Draw the board. A circle is worth one point, a square two, and a diamond three."""
        image = Image.new("RGB", (12 * _PIXELS, ROWS * _PIXELS), colours.DARK)
        pen, board = ImageDraw.Draw(image), self.colours[area]
        for row, column in np.argwhere(board != OUTSIDE).tolist():
            centre = ((column + 2.5) * _PIXELS, (ROWS - row - 0.5) * _PIXELS)
            corners, turned = [(32, 0), (4, 0), (4, 45)][self.kinds[area, row, column]]
            pen.regular_polygon(
                (centre, 0.45 * _PIXELS), corners, turned, PALETTE[board[row, column]]
            )
        return image

    def _new_boards(self, areas: Ints) -> None:
        while len(areas):
            self._refill(areas, self.colours[areas] != OUTSIDE)
            self._clear_lines(areas)
            areas = areas[~self.legal[areas].any(1)]

    def _clear_lines(self, areas: Ints) -> Array:
        """Clear lines until there are none, and return the points of every area."""
        points, moving = np.zeros(self.areas), areas
        while (cleared := match3.in_lines(self.colours[moving])).any():
            busy = cleared.any((1, 2))
            moving, cleared = moving[busy], cleared[busy]
            points[moving] += (cleared * (self.kinds[moving] + 1)).sum((1, 2))
            fallen = np.argsort(cleared + 2 * (self.colours[moving] == OUTSIDE), 1, kind="stable")
            for board in (self.colours, self.kinds):
                board[moving] = np.take_along_axis(board[moving], fallen, 1)
            self._refill(moving, np.take_along_axis(cleared, fallen, 1))
        self.legal[areas] = match3.legal_moves(self.colours[areas])
        return points

    def _refill(self, areas: Ints, cells: Flags) -> None:
        index, rows, columns = np.nonzero(cells)
        self.colours[areas[index], rows, columns] = self.rng.integers(len(PALETTE), size=len(index))
        self.kinds[areas[index], rows, columns] = self.rng.choice(3, len(index), p=KIND_CHANCES)


class VectorMatch3(Match3):
    """Match3 with only the behavior that sees vectors."""

    sides = Match3.sides[:1]
    default_areas = 4


class VisualMatch3(Match3):
    """Match3 with only the behavior that sees pictures."""

    sides = Match3.sides[1:]
    default_areas = 4
