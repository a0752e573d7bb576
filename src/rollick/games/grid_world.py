"""GridWorld: from a picture of the board, step on the wanted mark and not on the other."""

from functools import cache
from typing import ClassVar

import numpy as np
from PIL import Image

from rollick.core.errors import GameError
from rollick.core.specs import ActionSpec, SensorSpec
from rollick.core.steps import Actions, Array, Flags, Ints
from rollick.games.engine import colours
from rollick.games.game import Game, Outcome, Press, alone

EMPTY, PLUS, CROSS, AGENT = range(4)
LARGEST, HEIGHT, WIDTH = 32, 64, 84
MARGIN = (WIDTH - HEIGHT) // 2
MOVES = np.array([(0, 0), (0, 1), (0, -1), (-1, 0), (1, 0)])
FLOOR, SIDES = (70, 74, 78), (137, 139, 143)
CAMERA = SensorSpec("CameraSensor", (3, HEIGHT, WIDTH), bytes=True)
_SAMPLES = 4


class GridWorld(Game):
    """An agent walks among pluses and crosses. A goal sensor names the kind that it wants."""

    sides = alone("GridWorld", CAMERA, SensorSpec("VectorSensor", (2,), goal=True))
    actions = ActionSpec(branches=(len(MOVES),))
    default_areas = 9
    seconds = 0.2
    max_steps = 100
    keys: ClassVar = {key: Press(0, index) for index, key in enumerate("wsad", 1)}
    wanted_kinds: ClassVar[tuple[int, ...]] = (PLUS, CROSS)

    def __init__(self, areas: int, seed: int) -> None:
        super().__init__(areas, seed)
        self.marks = np.zeros((areas, LARGEST, LARGEST), np.int8)
        self.position = np.zeros((areas, 2), np.int64)
        self.size, self.wanted = np.ones((2, areas), np.int64)

    def begin(self, areas: Ints) -> None:
        defaults = {"gridSize": 5, "numPlusGoals": 1, "numExGoals": 1}
        drawn = np.array([self.parameter(*pair, areas) for pair in defaults.items()], np.int64)
        self.marks[areas], self.size[areas] = EMPTY, drawn[0]
        self.wanted[areas] = self.rng.choice(self.wanted_kinds, len(areas))
        for area, size, *counts in zip(areas, *drawn.tolist(), strict=True):
            if not (0 < size <= LARGEST and min(counts) >= 0 and sum(counts) < size**2):
                raise GameError(f"GridWorld needs a `gridSize` up to {LARGEST}, with room for all.")
            x, z = np.divmod(self.rng.permutation(size**2)[: 1 + sum(counts)], size)
            self.position[area] = x[0], z[0]
            self.marks[area, x[1:], z[1:]] = np.repeat([PLUS, CROSS], counts)

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        pictures = np.array([self._picture(area, 1) for area in agents])
        if len(self.wanted_kinds) == 1:
            return (pictures,)
        return pictures, (self.wanted[agents, None] == (PLUS, CROSS)).astype(np.float32)

    def allowed(self, agents: Ints) -> Flags:
        reached = self.position[agents, None] + MOVES
        return np.asarray(((reached >= 0) & (reached < self.size[agents, None, None])).all(2))

    def act(self, actions: Actions) -> Outcome:
        moved = self.position + MOVES[actions.discrete[:, 0]]
        self.position[:] = moved.clip(0, self.size[:, None] - 1)
        mark = self.marks[np.arange(self.areas), *self.position.T]
        return Outcome(
            np.select([mark == self.wanted, mark != EMPTY], [1, -1], -0.01), mark != EMPTY
        )

    def heuristic(self) -> Actions:
        """Step towards the nearest wanted mark, and never onto another."""
        everywhere = np.arange(self.areas)
        x, z = (self.position[:, None] + MOVES).clip(0, LARGEST - 1).transpose(2, 0, 1)
        cells, is_wanted = np.arange(LARGEST), self.marks == self.wanted[:, None, None]
        steps = abs(cells - x[..., None])[..., None] + abs(cells - z[..., None])[..., None, :]
        distances = np.where(is_wanted[:, None], steps, 2 * LARGEST).min((2, 3))
        is_wrong = self.marks[everywhere[:, None], x, z] == PLUS + CROSS - self.wanted[:, None]
        costs = np.where(is_wrong | ~self.allowed(everywhere), np.inf, distances)
        return self.choosing(1 + (costs + self.rng.random(costs.shape))[:, 1:].argmin(1))

    def draw(self, area: int) -> Image.Image:
        """Draw the board, with the wanted mark in the margin."""
        picture = self._picture(area, 6)
        pixels, covers = _sprite(int(self.wanted[area]), 6 * MARGIN, SIDES)
        np.copyto(picture[:, : 6 * MARGIN, : 6 * MARGIN], pixels, where=covers)
        return Image.fromarray(picture.transpose(1, 2, 0))

    def _picture(self, area: int, zoom: int) -> Array:
        size, picture = int(self.size[area]), _board(zoom).copy()
        marks = self.marks[area, :size, :size]
        things = [(marks[x, z], x, z) for x, z in np.argwhere(marks).tolist()]
        side = round(HEIGHT * zoom / size)
        step = (HEIGHT * zoom - side) / max(1, size - 1)
        for kind, x, z in [*things, (AGENT, *self.position[area].tolist())]:
            top, left = round((size - 1 - z) * step), MARGIN * zoom + round(x * step)
            pixels, covers = _sprite(int(kind), side, FLOOR)
            np.copyto(picture[:, top : top + side, left : left + side], pixels, where=covers)
        return picture


class ColabGridWorld(GridWorld):
    """GridWorld as in Unity's Colab notebooks: it has no goal sensor, and always wants the plus."""

    sides = alone("GridWorld", CAMERA)
    wanted_kinds = (PLUS,)


@cache
def _board(zoom: int) -> Array:
    board = np.empty((3, HEIGHT * zoom, WIDTH * zoom), np.uint8)
    board.T[:] = SIDES
    board.T[MARGIN * zoom : -MARGIN * zoom] = FLOOR
    return board


@cache
def _sprite(kind: int, side: int, ground: tuple[int, int, int]) -> tuple[Array, Flags]:
    """A mark's picture (3, side, side) with soft edges, and the mask of pixels that it covers."""
    across = (np.arange(side * _SAMPLES) + 0.5) / (side * _SAMPLES) - 0.5
    x, y = np.meshgrid(across, across)
    if kind == CROSS:
        x, y = (x + y) / 2**0.5, (x - y) / 2**0.5
    near, far = np.minimum(abs(x), abs(y)), np.maximum(abs(x), abs(y))
    inside = far > 0.3 if kind == AGENT else (near < 0.1) & (far < 0.5)
    cover = inside.reshape(side, _SAMPLES, side, _SAMPLES).mean((1, 3))
    colour = {PLUS: colours.GREEN, CROSS: colours.RED, AGENT: colours.BLUE}[kind]
    blended = np.multiply.outer(colour, cover) + np.multiply.outer(ground, 1 - cover)
    return blended.round().astype(np.uint8), cover > 0
