"""What Crawler, Walker and Worm share: a jointed body rewarded for moving towards a target."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from PIL.Image import Image

from rollick.core.steps import Actions, Array, Floats, Ints
from rollick.games.engine import colours
from rollick.games.engine.jointed import BodyPart, Drive, Figure
from rollick.games.engine.render import Camera, prop
from rollick.games.game import Game, Outcome
from rollick.sdk.geometry import X, Y, Z, compose, inverse, rotate, turn

TICK, TICKS_PER_DECISION = 0.01333, 5
TOP_SPIN = 30
AHEAD = np.array([0, 0, 1.0])


class Locomotion(Game):
    """A walking game. It observes in the aim frame: on the root, level, and facing the target.

    Every tick of a decision earns the same reward as its last tick.

    Attributes:
        driven: For each of the first actions, which aim hinges, the index of its hinge.
        strong: For each of the others, the part whose strength it sets.
        fragile: The parts that end the episode if they touch the floor.
        front: The part that should face the target.
    """

    default_areas = 10
    seconds = TICK * TICKS_PER_DECISION
    max_steps = 1000
    parts: ClassVar[Sequence[BodyPart]]
    driven: ClassVar[Sequence[int]]
    strong: ClassVar[Sequence[int]]
    fragile: ClassVar[Sequence[int]] = ()
    front: ClassVar[int] = 0
    drive: ClassVar = Drive(40000, 5000, 20000)
    speeds: ClassVar[tuple[float, float]]
    walls: ClassVar[float] = 50
    target_range: ClassVar[float] = 40
    view_distance: ClassVar[float] = 16

    def __init__(self, areas: int, seed: int) -> None:
        super().__init__(areas, seed)
        self.figure = Figure(areas, self.parts, TICK, self.drive, self.walls)
        self.target = np.zeros((areas, 3))
        self.speed, self.gravity = np.ones(areas), np.ones(areas)
        self.strength = np.zeros((areas, len(self.parts)))
        self._move_target(np.arange(areas))

    def facing(self) -> Floats:
        """How well each body (areas,) faces its target, from 0 to 1."""
        return np.asarray((1 + self.forward(self.front)[:, Z]) / 2)

    def begin(self, areas: Ints) -> None:
        self.figure.stand(areas, turn(Y, self.rng.uniform(0, 360, len(areas))))
        self.speed[areas] = self.rng.uniform(*self.speeds, len(areas))
        self.gravity[areas] = self.parameter("gravity", 14.715, areas)

    def act(self, actions: Actions) -> Outcome:
        angles, strengths = np.hsplit(actions.continuous, [len(self.driven)])
        self.strength[:, self.strong] = (strengths + 1) / 2
        owners = [index for index, part in enumerate(self.parts) for _ in part.hinges]
        targets = angles[:, np.argsort(self.driven)]
        self.figure.play(
            TICKS_PER_DECISION, self.gravity, TOP_SPIN, targets, self.strength[:, owners]
        )
        offsets = (self.figure.position - self.target[:, None])[..., [X, Z]]
        self._move_target(np.flatnonzero(abs(offsets).max(2).min(1) < 1))

        matching = (1 - np.minimum(self.shortfall() / self.speed, 1) ** 2) ** 2
        fell = self.figure.grounded[:, self.fragile].sum(1) > 0
        return Outcome(np.where(fell, -1, TICKS_PER_DECISION * matching * self.facing()), fell)

    def draw(self, area: int) -> Image:
        """Draw the body from a camera that follows it, over floor tiles that stay in place."""
        centre, side = self.figure.position[area, 0] * (1, 0.5, 1), self.view_distance / 6
        first = np.round(centre / side / 2) * 2 * side * (1, 0, 1)
        tiles = [
            prop(first + side * np.array([x, -0.005, z]), (side, side / 100, side), colours.WALL)
            for x in range(-5, 6)
            for z in range(-4 + x % 2, 7, 2)
        ]
        ground = prop((0, -0.51, 0), (2 * self.walls, 1, 2 * self.walls), colours.FLOOR)
        target = prop(self.target[area], (1, 1, 1), colours.GREEN)
        camera = Camera.above(centre, self.view_distance, pitch=25)
        return camera.draw([self.figure.props(area), target, ground, *tiles])

    @property
    def aim(self) -> Array:
        """The rotation (areas, 4) of the aim frame, which faces the target."""
        x, _, z = (self.target - self.figure.position[:, 0]).T
        return turn(Y, np.degrees(np.arctan2(x, z)))

    def aimed(self, vectors: Array) -> Array:
        """Rotate vectors (areas, ..., 3) from the world's frame into the aim frame."""
        undo = np.repeat(inverse(self.aim), vectors.size // (3 * self.areas), 0)
        return rotate(undo, vectors.reshape(-1, 3)).reshape(vectors.shape)

    def pace(self) -> Array:
        """The velocity (areas, 3) that the reward is based on, in the aim frame."""
        return self.aimed(self.figure.velocity.mean(1))

    def shortfall(self) -> Floats:
        return np.asarray(np.linalg.norm(self.pace() - self.wanted(), axis=1))

    def wanted(self) -> Array:
        return np.outer(self.speed, AHEAD)

    def forward(self, part: int) -> Array:
        return self.aimed(rotate(self.figure.rotation[:, part], np.tile(AHEAD, (self.areas, 1))))

    def turn_to_aim(self, part: int) -> Array:
        """The shortest rotation (areas, 4) from the part's forward direction to the aim."""
        x, y, z = self.forward(part).T
        halfway = np.c_[y, -x, 0 * x, 1 + z + 1e-9]
        return np.asarray(halfway / np.linalg.norm(halfway, axis=1, keepdims=True))

    def to_target(self) -> Array:
        return self.aimed(self.target - self.figure.position[:, 0])

    def limb(self, index: int) -> list[Array]:
        """A part's contact, velocity, spin, offset from the root, own rotation, and strength."""
        figure = self.figure
        offset = figure.position[:, index] - figure.position[:, 0]
        motion = self.aimed(np.stack([figure.velocity[:, index], figure.spin[:, index], offset], 1))
        own = compose(
            inverse(figure.rotation[:, self.parts[index].parent]), figure.rotation[:, index]
        )
        return [figure.grounded[:, index], *motion.swapaxes(0, 1), own, self.strength[:, index]]

    def _move_target(self, areas: Ints) -> None:
        distances = self.target_range * np.sqrt(self.rng.random((len(areas), 1)))
        spots = rotate(turn(Y, self.rng.uniform(0, 360, len(areas))), distances * AHEAD)
        self.target[areas] = np.add(spots, (0, 0.5, 0))
