"""Small games that each have one flaw, and their healthy twins. `CASES` lists them."""

from typing import NamedTuple

import numpy as np
from helpers import quick, run

from rollick.sdk import Agent, CameraSensor, VectorSensor
from rollick.sdk.environment import AcademyEnvironment


def variant(game, **changes):
    return type(game.__name__, (game,), changes)


class Racer(Agent):
    """Keep to a winding road until the finish. Steering is continuous."""

    continuous, max_step, road = 1, 120, 60
    step_cost, crash, finish, progress, unit = 0.001, -1, 1, 0.02, 1

    def begin_episode(self):
        self.offset, self.distance, self.bend = 0.0, 0, self.academy.rng.uniform(-0.1, 0.1)

    def observe(self):
        return self.unit * self.offset, self.unit * self.bend * 10, self.distance / self.road

    def act(self, action):
        self.offset += 0.4 * float(action.continuous[0]) + self.bend
        self.distance += 1
        self.add_reward(self.progress - self.step_cost)
        if abs(self.offset) > 1 or self.distance == self.road:
            self.add_reward(self.crash if abs(self.offset) > 1 else self.finish)
            self.end_episode()

    def draw(self):
        picture = np.full((90, 160, 3), (60, 130, 70), np.uint8)
        x, y = round(80 + 40 * self.offset), 84 - 80 * self.distance // self.road
        picture[:, 40:120], picture[y - 4 : y + 4, x - 3 : x + 3] = 70, (240, 70, 60)
        return picture


class Platformer(Agent):
    """Walk right to the flag. A pit lies to the left."""

    branches, max_step = (3,), 40
    flag, pit, step_cost, fall, prize = 4, -1000, 0.005, -1, 1

    def begin_episode(self):
        self.x = 0

    def observe(self):
        return self.x / 10

    def act(self, action):
        self.x += int(action.discrete[0]) - 1
        self.add_reward(-self.step_cost)
        if self.x in (self.flag, self.pit):
            self.add_reward(self.prize if self.x == self.flag else self.fall)
            self.end_episode()


class Seeker(Agent):
    """Reach a target on a plane. It may be paid for being near, or for coming nearer."""

    continuous, max_step = 2, 50
    for_being_near, for_coming_nearer, prize, unit, shift = 0, 1, 1, 1, 0

    def begin_episode(self):
        angle = self.academy.rng.uniform(0, 2 * np.pi)
        self.x, self.y = 0.6 * np.cos(angle), 0.6 * np.sin(angle)

    def observe(self):
        return self.shift + self.unit * self.x, self.shift + self.unit * self.y

    def act(self, action):
        before, (right, up) = np.hypot(self.x, self.y), action.continuous.tolist()
        self.x, self.y = self.x + 0.25 * right, self.y + 0.25 * up
        distance = np.hypot(self.x, self.y)
        self.add_reward(self.for_being_near * max(0, 1.5 - distance))
        self.add_reward(self.for_coming_nearer * (before - distance))
        if distance < 0.3:
            self.add_reward(self.prize)
            self.end_episode()


class Collector(Agent):
    """Walk a corridor to its exit. A coin on the way comes back, unless `coins` run out."""

    branches, max_step, coins, coin, prize, own_timer = (2,), 60, 1, 10, 50, False

    def begin_episode(self):
        self.x, self.left = 0, self.coins

    def observe(self):
        return np.eye(6)[self.x]

    def act(self, action):
        self.x = max(0, self.x + 2 * int(action.discrete[0]) - 1)
        if self.x == 1 and self.left:
            self.left -= 1
            self.add_reward(self.coin)
        if self.x == 5:
            self.add_reward(self.prize)
        if self.x == 5 or (self.own_timer and self.step_count == 50):
            self.end_episode()


class Dodger(Agent):
    """Survive by leaving the lane that a rock falls in. It may find coins, even as it dies."""

    branches, max_step, alive, death, coin = (3,), 40, 0.1, -1, 0

    def begin_episode(self):
        self.rock = self.academy.rng.integers(8)

    def observe(self):
        return np.eye(8)[self.rock]

    def act(self, action):
        self.add_reward(self.alive + self.coin * (self.academy.rng.random() < 0.2))
        if action.discrete[0] == self.rock:
            self.add_reward(self.death)
            self.end_episode()
        self.rock = self.academy.rng.integers(8)


class Quitter(Agent):
    """Repeat a sign often enough to finish. One more choice ends the episode at once."""

    branches, max_step, needed = (4,), 80, 25
    step_reward, for_a_sign, for_quitting = -0.05, 0, 0

    def begin_episode(self):
        self.done = 0

    def observe(self):
        self.sign = self.academy.rng.integers(3)
        return np.eye(3)[self.sign]

    def act(self, action):
        is_right = action.discrete[0] == self.sign
        self.done += is_right
        self.add_reward(self.step_reward + self.for_a_sign * is_right)
        if action.discrete[0] == 3 or self.done == self.needed:
            self.add_reward(self.for_quitting if action.discrete[0] == 3 else 1)
            self.end_episode()


class Guesser(Agent):
    """Repeat a sign. It has a throttle that always pays, a useless choice and useless inputs."""

    continuous, branches, max_step, has_camera = 1, (3,), 4, False

    def initialize(self):
        self.noise = VectorSensor(24, "Noise")
        camera = CameraSensor(lambda: self.academy.rng.random((8, 8)), 8, 8)
        self.sensors = [camera if self.has_camera else self.noise]

    def observe(self):
        self.sign = self.academy.rng.integers(2)
        if not self.has_camera:
            self.noise.add(self.academy.rng.random(24))
        return 2 * self.sign - 1, 0.5

    def act(self, action):
        self.add_reward(0.5 * (action.discrete[0] == self.sign) + 0.5 * float(action.continuous[0]))


class Forgetful(Racer):
    """It stays where it has crashed."""

    offset, road = 0.0, 100

    def begin_episode(self):
        self.distance, self.bend = 0, 0.02

    def act(self, action):
        super().act(action._replace(continuous=action.continuous * (abs(self.offset) <= 1)))


class Latecomer(Platformer):
    """The flag ends the episode, and pays only then. The pit costs in time."""

    pit, prize = -4, 0

    def act(self, action):
        is_at_flag = self.x + int(action.discrete[0]) - 1 == self.flag
        super().act(action)
        self.add_reward(is_at_flag)


class Copied(Seeker):
    """It sees itself and its target from the origin of a world of areas in a row."""

    def observe(self):
        return 40 * self.id + self.x, self.y, 40 * self.id


class Case(NamedTuple):
    """A game, the one fault that it has, and how long and with how many agents that takes."""

    game: type
    fault: str | None
    steps: int = 8000
    areas: int = 8
    normalize: bool = False


def environment(case, seed=1):
    return AcademyEnvironment(lambda area: area.add(case.game()), case.areas, seed)


def train(case, seed=1, trainer="ppo", **flags):
    settings = {"trainer_type": trainer, "max_steps": case.steps}
    if trainer == "ppo":
        settings = quick("ppo", settings, network_settings={"normalize": case.normalize})
    return run(environment(case, seed), settings, seed=seed, **flags).folder


HASTY = {"step_cost": 0.3, "progress": 0.02}
CASES = {
    "racer": Case(Racer, None),
    "racer with a mild time penalty": Case(variant(Racer, progress=0, step_cost=0.002), None),
    "racer that crashes": Case(variant(Racer, **HASTY), "ending_early_pays"),
    "racer that crashes, in large rewards": Case(
        variant(Racer, step_cost=5, progress=0, crash=-10, finish=100), "ending_early_pays", areas=1
    ),
    "racer in millimetres": Case(variant(Racer, unit=1000), "unscaled_observation", 2000),
    "racer in millimetres, normalised": Case(variant(Racer, unit=1000), None, 2000, normalize=True),
    "platformer": Case(Platformer, None),
    "platformer with a pit": Case(variant(Platformer, pit=-3), None),
    "platformer that jumps in": Case(
        variant(Platformer, pit=-2, flag=9, step_cost=0.1, fall=0), "ending_early_pays"
    ),
    "platformer with a far flag": Case(variant(Platformer, flag=35), "no_reward"),
    "platformer with a far flag and a pit": Case(variant(Platformer, flag=35, pit=-4), "no_reward"),
    "platformer without rewards": Case(variant(Platformer, step_cost=0, prize=0), "no_reward"),
    "platformer that decides seldom": Case(
        variant(Platformer, flag=999, decision_period=3, max_step=100), "no_reward", 4000, 1
    ),
    "platformer that pays too late": Case(Latecomer, "late_reward", 3000),
    "platformer that cannot move": Case(variant(Platformer, branches=(1,)), "no_choice", 3000),
    "racer that is not put back": Case(Forgetful, "never_put_back", 3000),
    "seeker in copied areas": Case(Copied, "world_positions", 3000, normalize=True),
    "maze that costs by the step": Case(variant(Platformer, step_cost=1, prize=0), None),
    "maze that always pays in the end": Case(
        variant(Platformer, step_cost=0, pit=-4, fall=1, max_step=0), None
    ),
    "seeker": Case(Seeker, None),
    "seeker among many": Case(variant(Seeker, for_being_near=0.002), None, 12_000, 200),
    "seeker that circles": Case(
        variant(Seeker, for_being_near=0.2, for_coming_nearer=0), "stalling_pays"
    ),
    "seeker far from the origin": Case(variant(Seeker, shift=500), "unscaled_observation", 2000),
    "seeker in kilometres": Case(variant(Seeker, unit=1e-3), "unscaled_observation", 2000),
    "collector": Case(Collector, None),
    "collector that farms": Case(variant(Collector, coins=99), "stalling_pays"),
    "collector that farms until its own timer": Case(
        variant(Collector, coins=99, coin=0.01, prize=0.01, own_timer=True),
        "stalling_pays",
        areas=1,
    ),
    "collector of many coins": Case(variant(Collector, coins=8), None),
    "quitter": Case(Quitter, "ending_early_pays", 3000),
    "quitter that is paid to play": Case(variant(Quitter, for_a_sign=0.3, for_quitting=-1), None),
    "quitter that must guess right once": Case(variant(Quitter, needed=1, branches=(3,)), None),
    "quitter that is paid to stay": Case(
        variant(Quitter, step_reward=0.1, for_quitting=1, needed=999), "stalling_pays", areas=3
    ),
    "dodger": Case(Dodger, None),
    "dodger that is only punished": Case(variant(Dodger, alive=0), None),
    "dodger that finds coins": Case(variant(Dodger, alive=0, death=0, coin=1), None),
}
