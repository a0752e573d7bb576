"""Bouncer: reach the floating target in twenty jumps. It decides only when it lands."""

import numpy as np

from rollick.core.specs import ActionSpec
from rollick.core.steps import Actions, Array, Ints
from rollick.games.engine import colours
from rollick.games.engine.arena import Arena, agent, key_pairs
from rollick.games.engine.render import Camera
from rollick.games.engine.world import Shape, floor
from rollick.games.game import alone, joined, vector
from rollick.sdk.geometry import X, Y, Z
from rollick.sdk.layouts.stacking import stacked

AGENT, TARGET, FLOOR = range(3)
JUMPS, EDGE = 20, 19


class Bouncer(Arena):
    """An agent jumps at a floating target, and chooses each jump as it lands."""

    sides = alone("Bouncer", stacked(vector(6), 3))
    actions = ActionSpec(continuous=3)
    default_areas = 18
    max_steps = float("inf")
    gravity = 19.62
    camera = Camera.above((0, 3, 0), 36, pitch=25)
    keys = key_pairs("da", "eq", "ws", values=(1, -1))

    def __init__(self, areas: int, seed: int) -> None:
        target = Shape("target", colour=colours.GREEN, solid=False)
        super().__init__(areas, seed, [agent(1, 0), target, floor(40, 40, top=0.5)])
        self.jumps = np.zeros(areas, np.int64)

    def arrange(self, areas: Ints) -> None:
        self.world.place(areas, AGENT, np.add((0, 1, 0), self.around(areas, 5, 0, 5)))
        self.jumps[areas] = 0
        self.asks[areas] = True
        self._move_target(areas)

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        return (joined(*self.world.position[agents, :FLOOR].swapaxes(0, 1)),)

    def steer(self, actions: Actions) -> None:
        chosen = actions.continuous[self.asks, 0]
        self.world.velocity[self.asks, AGENT] = chosen * (10, 5, 10) + (0, 15, 0)
        self.reward[self.asks, 0] -= 0.05 * (chosen**2).mean(1)
        self.jumps += self.asks
        self.asks[:] = False

    def rule(self) -> None:
        world = self.world
        if len(areas := np.flatnonzero(world.touches(AGENT, [TARGET]))):
            self.reward[areas] += 1
            self._move_target(areas)
        outside = (abs(world.position[:, AGENT, [X, Z]]) > EDGE).any(1) & self.running
        self.reward[outside] -= 1
        self.asks |= world.touches(AGENT, [FLOOR]) & (world.velocity[:, AGENT, Y] <= 0)
        self.end(outside | (self.asks & (self.jumps >= JUMPS)))
        self.running &= ~self.asks

    def heuristic(self) -> Actions:
        """Be at the top of the jump when passing the target."""
        offset = self.world.position[:, TARGET] - self.world.position[:, AGENT]
        speed = np.sqrt(2 * self.gravity * offset[:, Y].clip(0)).clip(10, 20)
        chosen = offset * self.gravity / speed[:, None] / 10
        chosen[:, Y] = (speed - 15) / 5
        return self.steering(chosen)

    def _move_target(self, areas: Ints) -> None:
        self.world.place(areas, TARGET, np.add((0, 4.5, 0), self.around(areas, 5, 2.5, 5)))
        self.world.half[areas, TARGET] = self.parameter("target_scale", 1, areas)[:, None]
