"""The sensors and the actuator of a match-3 game."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rollick.core.steps import Array, Ints
from rollick.sdk.actuators import Action, Actuator
from rollick.sdk.layouts import match3
from rollick.sdk.sensors import Sensor

logger = logging.getLogger(__name__)

Cell: TypeAlias = tuple[int, int]


class Board(ABC):
    """A match-3 game's board. Subclass it, and give it to the sensors and the actuator.

    `rows` and `columns` are its largest size. A cell is (row, column), and row 0 the bottom.
    """

    rows: int
    columns: int
    cell_types: int
    special_types = 0

    @abstractmethod
    def cells(self) -> ArrayLike:
        """Return each piece's type, as (rows, columns) at the board's current size."""

    def specials(self) -> ArrayLike:
        """Return each piece's special type, in the shape of `cells`. An ordinary piece has 0."""
        return np.zeros(np.shape(self.cells()), int)

    @abstractmethod
    def swap(self, one: Cell, other: Cell) -> None: ...

    def legal_moves(self) -> ArrayLike:
        """Return a flag for each move. By default, a legal move makes a line of three."""
        return match3.legal_moves(self.padded(self.cells()))[0]  # type: ignore[no-any-return]

    def points(self, one: Cell, other: Cell) -> float:
        """Return the value of a swap. The heuristic picks the swap of the highest value."""
        return 1

    def on_no_moves(self) -> None:
        logger.warning("The board has no legal move. Override `on_no_moves` to deal afresh.")

    def move(self, index: int) -> tuple[Cell, Cell]:
        one, other = match3.moves(self.rows, self.columns)[index].tolist()
        return divmod(one, self.columns), divmod(other, self.columns)

    def padded(self, values: ArrayLike) -> Ints:
        """Pad the values to the largest size of the board, as (1, rows, columns)."""
        board = np.full((1, self.rows, self.columns), match3.OUTSIDE)
        rows, columns = np.shape(values)
        board[0, :rows, :columns] = values
        return board


class _BoardSensor(Sensor):
    def __init__(
        self, kind: str, board: Board, values: Callable[[], ArrayLike], depth: int, visual: bool
    ) -> None:
        self._board, self._values, self._depth = board, values, depth
        self.spec = match3.sensor_spec(kind, depth, board.rows, board.columns, visual)

    def read(self) -> Array:
        board = self._board.padded(self._values())
        return match3.one_hot(board, self._depth, self.spec.is_picture).reshape(self.spec.shape)


def match3_sensors(board: Board, *, visual: bool = False) -> list[Sensor]:
    """Make the sensors of a board's pieces. They are vectors or, with `visual`, pictures."""
    sensors: list[Sensor] = [_BoardSensor("cells", board, board.cells, board.cell_types, visual)]
    if board.special_types:
        depth = board.special_types + 1
        sensors.append(_BoardSensor("special", board, board.specials, depth, visual))
    return sensors


class Match3Actuator(Actuator):
    """Swaps two pieces. With `force_heuristic`, it ignores the action for the heuristic's."""

    name = "Match3 Actuator"

    def __init__(self, board: Board, seed: int = 0, *, force_heuristic: bool = False) -> None:
        self._board, self._forced = board, force_heuristic
        self._rng = np.random.default_rng(seed)
        self.branches = (len(match3.moves(board.rows, board.columns)),)

    def act(self, action: Action) -> None:
        (move,) = (self.heuristic() if self._forced else action).discrete
        if self._on_board()[move]:
            self._board.swap(*self._board.move(move))

    def forbidden(self) -> Mapping[int, Iterable[int]]:
        if not self._legal().any():
            self._board.on_no_moves()
        legal = self._legal()
        if not legal.any():
            legal[-1] = True  # A branch must allow some choice.
        return {0: np.flatnonzero(~legal).tolist()}

    def heuristic(self) -> Action:
        moves = np.flatnonzero(self._legal()).tolist() or [0]
        points = np.array([self._board.points(*self._board.move(move)) for move in moves])
        return Action(discrete=[moves[self._rng.choice(np.flatnonzero(points == points.max()))]])

    def _legal(self) -> Array:
        return np.asarray(self._board.legal_moves() & self._on_board())

    def _on_board(self) -> Array:
        board = self._board
        cells = board.padded(np.zeros_like(board.cells())).ravel()
        return np.asarray((cells[match3.moves(board.rows, board.columns)] == 0).all(1))
