"""Reacher: an arm of two links keeps its hand in a sphere that circles it."""

import numpy as np
from PIL.Image import Image

from rollick.core.specs import ActionSpec
from rollick.core.steps import Actions, Array, Ints
from rollick.games.engine import colours
from rollick.games.engine.jointed import BodyPart, Figure, Hinge, capsule
from rollick.games.engine.physics import TICK
from rollick.games.engine.render import Camera, prop
from rollick.games.game import Game, Outcome, alone, joined, vector
from rollick.sdk.geometry import X, Y, Z, compose

UPPER, LOWER, HAND = range(3)
TICKS_PER_DECISION, TORQUE, TOP_SPIN, ORBIT = 4, 150, 7, 8
SWING = (Hinge((1, 0, 0)), Hinge((0, 0, 1)))
PARTS = (
    BodyPart((0, -4, 0), *capsule(0.5, 6, Y), 1, anchor=(0, 0, 0), hinges=SWING),
    BodyPart((0, -10, 0), *capsule(0.5, 6, Y), 1, UPPER, (0, -7, 0), SWING),
    BodyPart((0, -13, 0), (0, 0, 0), 1, 0.001, LOWER),
)
PARAMETERS = {"gravity": 9.81, "goal_size": 5, "goal_speed": 1, "deviation": 0, "deviation_freq": 0}


class Reacher(Game):
    """An arm follows a moving goal. Unlike in Unity, every tick of a decision earns as its last."""

    sides = alone("Reacher", vector(33))
    actions = ActionSpec(continuous=4)
    default_areas = 20
    seconds = TICK * TICKS_PER_DECISION
    max_steps = 1000

    def __init__(self, areas: int, seed: int) -> None:
        super().__init__(areas, seed)
        self.figure = Figure(areas, PARTS, TICK, None)
        self.settings, self.degrees = np.zeros((len(PARAMETERS), areas)), np.zeros(areas)

    def begin(self, areas: Ints) -> None:
        self.figure.stand(areas)
        self.settings[:, areas] = [self.parameter(*pair, areas) for pair in PARAMETERS.items()]
        self.settings[2, areas] *= self.around(areas, 1)[:, 0]
        self.degrees[areas] = self.rng.uniform(0, 360, len(areas))

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        figure, upside_down = self.figure, np.tile((1.0, 0, 0, 0), (self.areas, 1))
        links = []
        for link in (UPPER, LOWER):
            rotation = compose(figure.rotation[:, link], upside_down)
            links += [figure.position[:, link], rotation]
            links += [figure.spin[:, link], figure.velocity[:, link]]
        hand = np.tile((0, 1, 0), (self.areas, 1))
        return (joined(*links, self._goal(), hand, self.settings[2])[agents],)

    def act(self, actions: Actions) -> Outcome:
        gravity, size, speed, *_ = self.settings
        torques = np.zeros((self.areas, len(PARTS), 3))
        torques[:, :HAND, [X, Z]] = TORQUE * actions.continuous.reshape(-1, 2, 2)
        self.figure.play(TICKS_PER_DECISION, gravity, TOP_SPIN, torques=torques)
        self.degrees += TICKS_PER_DECISION * speed
        distance = np.linalg.norm(self.figure.position[:, HAND] - self._goal(), axis=1)
        inside = distance < size / 2 + PARTS[HAND].radius
        return Outcome(0.01 * TICKS_PER_DECISION * inside, np.zeros(self.areas, np.bool_))

    def heuristic(self) -> Actions:
        """Pull the hand to the goal as if by a spring, and bear the arm's weight."""
        figure = self.figure
        upper, lower, hand = figure.position.swapaxes(0, 1)
        weight = np.outer(self.settings[0], (0, 1, 0))
        pull = 3 * (self._goal() - hand) - 1.5 * figure.velocity[:, HAND]
        elbow = 1.75 * upper
        about_elbow = np.cross(hand - elbow, pull) + np.cross(lower - elbow, weight)
        about_shoulder = np.cross(hand, pull) + np.cross(upper + lower, weight)
        torques = (
            np.stack([about_shoulder - about_elbow, about_elbow], 1) - 10 * figure.spin[:, :HAND]
        )
        return self.steering(torques[..., [X, Z]] / TORQUE)

    def draw(self, area: int) -> Image:
        goal = prop(self._goal()[area], (0, 0, 0), colours.GREEN, self.settings[1, area] / 2)
        pivot = prop((0, 0, 0), (0, 0, 0), colours.DARK, 1)
        ground = prop((0, -15, 0), (26, 0.2, 26), colours.FLOOR)
        return Camera.above((0, -6, 0), 48, pitch=25).draw(
            [self.figure.props(area), goal, pivot, ground]
        )

    def _goal(self) -> Array:
        angle, (deviation, frequency) = np.radians(self.degrees), self.settings[3:]
        height = deviation * np.cos(frequency * angle)
        return np.column_stack([ORBIT * np.sin(angle), height, ORBIT * np.cos(angle)])
