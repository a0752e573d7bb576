"""PushBlock: push a block to the goal. In PushBlockCollab, the heavy ones take several agents."""

from typing import ClassVar

import numpy as np

from rollick.core.specs import ActionSpec, SensorSpec
from rollick.core.steps import Actions, Array, Ints
from rollick.games.engine import colours
from rollick.games.engine.arena import MOVES, Arena, agent, ray_sensor
from rollick.games.engine.render import Camera, Label
from rollick.games.engine.world import Shape, floor, walls
from rollick.games.game import alone
from rollick.sdk.geometry import Pose, X, Y, Z
from rollick.sdk.layouts.bodies import Skeleton
from rollick.sdk.layouts.grid import Grid
from rollick.sdk.layouts.rays import Fan

SIDE = 25
GOAL = Shape("goal", (0, 0.7, -10.425), (SIDE, 1.4, 4.15), colours.GREEN)
OWN_VELOCITY = Skeleton(
    model_positions=False,
    model_rotations=False,
    model_velocities=True,
    local_positions=True,
    local_rotations=True,
)
BODY_SENSOR = SensorSpec("PhysicsBodySensor:Agent", (10,))


class Room(Arena):
    """The base of the games in a square room, whose agents move by one branch of choices."""

    actions = ActionSpec(branches=(len(MOVES),))
    camera = Camera.above((0, 0, -1.2), 46, pitch=65)

    def steer(self, actions: Actions) -> None:
        self.move(actions.discrete, push=3, degrees=4)


class PushBlock(Room):
    """An agent pushes one block to the goal, and sees by two fans of rays."""

    AGENT, BLOCK, GOAL, FLOOR = range(4)
    LOWER = Fan(("block", "goal", "wall"), 3, 90, 12)
    UPPER = Fan(LOWER.tags, 3, 90, 12, radius=0, heights=(1.5, 1.5))
    sides = alone(
        "PushBlock", ray_sensor(UPPER, 3, "OffsetRayPerceptionSensor"), ray_sensor(LOWER, 3)
    )
    default_areas = 32
    gravity = 24.525

    def __init__(self, areas: int, seed: int) -> None:
        block = Shape("block", size=(2, 0.75, 2), colour=colours.ORANGE, mass=10)
        # Higher than Unity's, whose tops the upper rays graze. So these see walls, and only walls.
        room = [floor(SIDE, SIDE), *walls(SIDE / 2, SIDE / 2, top=2.1)]
        super().__init__(areas, seed, [agent(10, 4), block, GOAL, *room])

    def arrange(self, areas: Ints) -> None:
        world = self.world
        world.half[areas, self.BLOCK, X] = self.parameter("block_scale", 2, areas) / 2
        world.half[areas, self.BLOCK, Z] = world.half[areas, self.BLOCK, X]
        world.bodies["drag"][areas, self.BLOCK] = self.parameter("block_drag", 0.5, areas)
        friction = self.parameter("dynamic_friction", 0, areas)
        world.bodies["grip"][areas, self.FLOOR] = (0.6 + friction) / 1.2
        self.scatter(areas, [self.BLOCK, self.AGENT], 5, [self.GOAL])
        # For the agent, that is the same as Unity's turning the room.
        quarters = self.rng.integers(4, size=len(areas))
        world.face(areas, self.AGENT, world.yaw[areas, self.AGENT] + 90 * quarters)

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        areas, _, pose = self.locate(agents)
        return tuple(self.world.rays(areas, pose, fan) for fan in (self.UPPER, self.LOWER))

    def rule(self) -> None:
        self.pay_each_tick(-1 / 5000)
        if (scored := self.world.touches(self.BLOCK, [self.GOAL])).any():
            self.reward[scored] += 5
            self.end(scored)

    def heuristic(self) -> Actions:
        """Get behind the block, going round it if need be, and push."""
        own, block = self.world.position[:, [self.AGENT]], self.world.position[:, [self.BLOCK]]
        x, _, z = np.moveaxis(own - block, -1, 0)
        aside = np.stack([np.copysign(2.5, x), 0 * x, 0 * x + 3], -1)
        approach = np.where((z > 1.3)[..., None], (0, 0, 2.5), aside)
        is_behind = (z > 1) & (abs(x) < 1)
        return self.head_for(block + np.where(is_behind[..., None], (0, 0, -1), approach))


class Collab(Room):
    """PushBlockCollab: three agents push six blocks to the goal, and share the reward."""

    KINDS: ClassVar = {"blockSmall": (1, 10), "blockLarge": (2, 100), "blockVeryLarge": (3, 150)}
    """For each kind of block: the length of its side, which is also its value, and its mass."""
    BLOCKS = range(3, 9)
    GOAL = 9
    GRID = Grid(("wall", "agent", "goal", *KINDS), (20, 20))
    sides = alone("PushBlockCollab", GRID.spec(), BODY_SENSOR, grouped=True)
    seats = (0, 0, 0)
    default_areas = 4
    gravity = 14.715

    def __init__(self, areas: int, seed: int) -> None:
        blocks = [
            Shape(tag, size=(side, 0.75, side), colour=colours.ORANGE, mass=mass, drag=0.5)
            for tag, (side, mass) in self.KINDS.items()
        ]
        goal = GOAL._replace(position=(0, 0.1, -10.425), solid=False)
        room = [goal, floor(SIDE, SIDE), *walls(SIDE / 2, SIDE / 2, top=1.5)]
        super().__init__(areas, seed, [*[agent(10, 4)] * 3, *blocks, *blocks, *room])

    def arrange(self, areas: Ints) -> None:
        for body in range(self.GOAL):
            self.world.face(areas, body, self.headings(areas))
        self.scatter(areas, range(self.GOAL), 3, [self.GOAL])

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        areas, seats, pose = self.locate(agents)
        ahead = pose.transform(np.array([(0, 0, 10)]))[:, 0]
        ahead[:, Y] = 0.5
        grid = self.world.grid(areas, seats, Pose(ahead, pose.rotation), self.GRID)
        return grid, self.feel(OWN_VELOCITY, areas, seats, pose)

    def rule(self) -> None:
        world, blocks = self.world, slice(self.BLOCKS.start, self.BLOCKS.stop)
        scored = world.touches(blocks, [self.GOAL])
        earned = (2 * world.half[:, blocks, X] * scored).sum(1) - 0.0001 * self.running
        self.group_reward += earned[:, None]
        world.active[:, blocks] &= ~scored
        self.end(~world.active[:, blocks].any(1))

    def labels(self, area: int) -> list[Label]:
        blocks = self.world.bodies[area, self.BLOCKS]
        return [(x["position"], f"{2 * x['half'][X]:.0f}") for x in blocks[blocks["active"]]]
