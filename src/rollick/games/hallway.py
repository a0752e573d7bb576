"""Hallway: pass a symbol, and remember it until the goal that shows the same one."""

import numpy as np

from rollick.core.specs import ActionSpec
from rollick.core.steps import Actions, Array, Ints
from rollick.games.engine import colours
from rollick.games.engine.arena import Arena, agent, ray_sensor
from rollick.games.engine.render import Camera, Label
from rollick.games.engine.world import Shape, floor, walls
from rollick.games.game import alone, joined, vector
from rollick.sdk.geometry import X, Z
from rollick.sdk.layouts.rays import Fan
from rollick.sdk.layouts.stacking import stacked

AGENT = 0
CUES, PADS, SIGNS = np.array([1, 2]), np.array([3, 4]), np.array([5, 6])
SYMBOLS = {"O": colours.ORANGE, "X": colours.PURPLE}
MAX_TICKS = 3000
FAN = Fan(("symbol_O_Goal", "symbol_X_Goal", "symbol_O", "symbol_X", "wall"), 2, 70, 12)


class Hallway(Arena):
    """An agent passes an O or an X, and must end on the pad that shows the same symbol."""

    sides = alone("Hallway", ray_sensor(FAN, 3), stacked(vector(1), 3))
    actions = ActionSpec(branches=(5,))
    default_areas = 17
    seconds = 0.12
    max_steps = MAX_TICKS / 6
    gravity = 19.62
    camera = Camera.above((0, 0, -4), 58, pitch=35)

    def __init__(self, areas: int, seed: int) -> None:
        kinds = [
            ("symbol_{}", (0, 0, 0), (4, 4, 1)),
            ("symbol_{}_Goal", (0, 0.5, 22.29), (4, 0.1, 4)),
            ("symbol_{}_Goal", (0, 2.5, 24.79), (4.08, 4, 1.15)),
        ]
        symbols = [
            Shape(tag.format(symbol), position, size, colour)
            for tag, position, size in kinds
            for symbol, colour in SYMBOLS.items()
        ]
        room = [floor(19, 49.5, top=0.5), *walls(9.5, 24.75, top=2)]
        super().__init__(areas, seed, [agent(25, 2), *symbols, *room])
        self.cue = np.zeros(areas, np.int64)

    def arrange(self, areas: Ints) -> None:
        world = self.world
        cue, left = self.rng.integers(2, size=(2, len(areas)))
        self.cue[areas] = cue
        world.active[areas, CUES[1 - cue]] = False
        world.place(areas, CUES[cue], np.add((0, 2.5, 0), self.around(areas, 3, 0, 5)))
        start = np.add((0, 1.5, -15), self.around(areas, 3, 0, 5))
        world.place(areas, AGENT, start, self.headings(areas))
        for parts in (PADS, SIGNS):
            world.position[areas, parts[left], X], world.position[areas, parts[1 - left], X] = -7, 7

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        areas, _, pose = self.locate(agents)
        return self.world.rays(areas, pose, FAN), joined(self.ticks[areas] / MAX_TICKS)

    def steer(self, actions: Actions) -> None:
        self.move(actions.discrete, push=1.5, degrees=3)

    def rule(self) -> None:
        self.pay_each_tick(-1 / MAX_TICKS)
        for symbol, goal in enumerate(zip(PADS.tolist(), SIGNS.tolist(), strict=True)):
            if (reached := self.world.touches(AGENT, goal)).any():
                self.end(reached & (self.cue == symbol), reward=1)
                self.end(reached, reward=-0.1)

    def heuristic(self) -> Actions:
        """Read the symbol from the game's state, and keep to its side of the hallway."""
        pad = self.world.position[np.arange(self.areas), PADS[self.cue]]
        pad[:, Z] = self.world.position[:, AGENT, Z] + 5
        return self.head_for(pad[:, None])

    def labels(self, area: int) -> list[Label]:
        shown = [(CUES[self.cue[area]], "OX"[self.cue[area]]), *zip(SIGNS, "OX", strict=True)]
        return [(self.world.position[area, body], symbol) for body, symbol in shown]
