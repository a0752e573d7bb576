"""The tutorial's game: fetch a parcel. `Hoverer` has the tutorial's mistake in its reward."""

import numpy as np

from rollick.sdk import Agent


class Courier(Agent):
    behavior = "Courier"
    continuous = 2
    decision_period = 5
    max_step = 250

    def begin_episode(self):
        angle, distance = self.academy.rng.uniform((0, 2), (2 * np.pi, 4))
        self.to_parcel = distance * np.array([np.cos(angle), np.sin(angle)])

    def observe(self):
        return self.to_parcel

    def act(self, action):
        before = np.linalg.norm(self.to_parcel)
        self.to_parcel = self.to_parcel - 0.1 * action.continuous
        distance = np.linalg.norm(self.to_parcel)
        self.add_reward(self.hint(before, distance))
        if distance < 1:
            self.add_reward(1)
            self.end_episode()

    def hint(self, before, distance):
        return 0.1 * (before - distance)


class Hoverer(Courier):
    def hint(self, before, distance):
        return 0.05 / distance
