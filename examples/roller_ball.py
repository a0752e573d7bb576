"""RollerBall: roll to the target without falling off the floor. Run this file to play a model."""

import sys

import numpy as np
from PIL import Image, ImageDraw

from rollick.sdk import Academy, Action, Agent


class Roller(Agent):
    behavior = "RollerBall"
    continuous = 2
    decision_period = 10
    max_step = 1000
    arrivals = 0

    def begin_episode(self):
        self.position, self.velocity, self.target = np.zeros((3, 2))
        while np.linalg.norm(self.target) < 1.42:  # A target within reach would need no decision.
            self.target = self.academy.rng.uniform(-4, 4, 2)

    def observe(self):
        return self.target, self.position, self.velocity

    def act(self, action):
        self.velocity += 0.02 * 7 * action.continuous
        self.position += 0.02 * self.velocity
        if np.linalg.norm(self.target - self.position) < 1.42:
            self.set_reward(1)
            self.arrivals += 1
            self.end_episode()
        elif abs(self.position).max() > 5:
            self.end_episode()

    def heuristic(self):
        return Action(np.clip(self.target - self.position - self.velocity, -1, 1))

    def draw(self):
        picture = Image.new("RGB", (200, 200), "grey")
        for (x, z), colour in ((self.target, "gold"), (self.position, "blue")):
            left, top = 92 + 20 * x, 92 - 20 * z
            ImageDraw.Draw(picture).ellipse((left, top, left + 16, top + 16), colour)
        return picture


if __name__ == "__main__":
    academy = Academy(seed=0)
    roller = academy.add(Roller())
    roller.model = sys.argv[1]
    while roller.completed_episodes < 100:
        academy.step()
    print(f"It arrived {roller.arrivals} times in 100.")
