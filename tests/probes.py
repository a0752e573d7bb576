"""Games that need one skill each. The best score is 1, and guessing gets about a half."""

import numpy as np
from helpers import run_model

from rollick.core.specs import ActionSpec, SensorSpec
from rollick.core.steps import Actions
from rollick.games.environment import GameEnvironment
from rollick.games.game import Game, Outcome, alone

CONTINUOUS, DISCRETE, HYBRID = ActionSpec(1), ActionSpec(0, (2,)), ActionSpec(1, (2, 3))


class Echo(Game):
    """Say the secret bit: as a branch's choice, and as a continuous action of -0.5 or 0.5."""

    name = "Probe"
    sensors = (SensorSpec("bit", (1,)),)
    length = 1

    def __init__(self, actions=DISCRETE, blind=False, areas=16):
        super().__init__(areas, seed=0)
        self.sides, self.actions, self.blind = alone(self.name, *self.sensors), actions, blind
        self.secret, self.decoy, self.time = np.zeros((3, areas), np.int64)

    @classmethod
    def environment(cls, *arguments, **options):
        return GameEnvironment(cls(*arguments, **options))

    def begin(self, areas):
        self.secret[areas], self.decoy[areas] = self.rng.integers(2, size=(2, len(areas)))
        self.time[areas] = 0

    def observe(self, agents):
        seen = self.show(self.decoy if self.blind else self.secret)
        return tuple(
            np.asarray(x, s.dtype)[agents] for x, s in zip(seen, self.sensors, strict=True)
        )

    def show(self, bit):
        return [2 * bit[:, None] - 1]

    def act(self, actions):
        self.time += 1
        over = self.time == self.length
        return Outcome(self.marks(actions) * over, over)

    def marks(self, actions):
        misses = abs(actions.continuous - (self.secret[:, None] - 0.5))
        right = actions.discrete == self.secret[:, None]
        return np.c_[1 - np.minimum(misses, 1) ** 2, right].mean(1)


def echo_score(model, actions):
    """What an exported model earns in `Echo`."""
    game = Echo(actions, areas=400)
    game.begin(everyone := np.arange(game.areas))
    masks = {"action_masks": np.ones((game.areas, 2))} if actions.branches else {}
    outputs = run_model(model, obs_0=game.observe(everyone)[0], **masks)
    none = np.zeros((game.areas, 0))
    chosen = (outputs.get(f"{kind}_actions", none) for kind in ("continuous", "discrete"))
    return game.marks(Actions(*chosen)).mean()


class Faint(Echo):
    """The bit is a twentieth, on top of twenty."""

    def show(self, bit):
        return [20 + bit[:, None] / 20]


class Remember(Echo):
    """The bit is shown at the first step, and asked for at the third."""

    length = 3

    def show(self, bit):
        return [((2 * bit - 1) * (self.time == 0))[:, None]]


class Wait(Echo):
    """The first action decides, and is paid at the third. The agent sees what it has earned."""

    sensors = (SensorSpec("bit, time, earned", (3,)),)
    length = 3

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.earned = np.zeros(self.areas)

    def show(self, bit):
        return [np.c_[2 * bit - 1, self.time, self.earned * (self.time > 0)]]

    def marks(self, actions):
        self.earned = np.where(self.time == 1, super().marks(actions), self.earned)
        return self.earned


class Look(Echo):
    """A bright patch is at the left or the right, at any height."""

    sensors = (SensorSpec("camera", (1, 20, 20), bytes=True),)

    def show(self, bit):
        picture = self.rng.integers(40, size=(self.areas, 1, 20, 20))
        for area, row in enumerate(self.rng.integers(14, size=self.areas)):
            picture[area, 0, row : row + 6, 10 * bit[area] : 10 * bit[area] + 10] = 255
        return [picture]


class Search(Echo):
    """Among one to four entities, the marked one holds the bit, and the others hold noise."""

    sensors = (SensorSpec("entities", (4, 2)),)

    def show(self, bit):
        counts = self.rng.integers(1, 5, self.areas)
        entities = np.zeros((self.areas, 4, 2))
        entities[:, :, 1] = self.rng.choice([-1, 1], (self.areas, 4))
        entities[np.arange(self.areas), self.rng.integers(counts)] = np.c_[bit * 0 + 1, 2 * bit - 1]
        return [entities * (np.arange(4) < counts[:, None])[..., None]]


class Obey(Echo):
    """The goal says whether to repeat what is seen, or to say the opposite."""

    sensors = (SensorSpec("sign", (1,)), SensorSpec("goal", (2,), goal=True))

    def show(self, bit):
        goal = self.rng.integers(2, size=self.areas)
        return [2 * (bit ^ goal)[:, None] - 1, np.eye(2)[goal]]


class Endure(Echo):
    """Pays 1 for every step, until the episode is cut short or, if `mortal`, comes to an end."""

    max_steps = 4

    def __init__(self, mortal, actions=DISCRETE):
        super().__init__(actions)
        self.mortal = mortal

    def show(self, bit):
        return [np.ones((self.areas, 1))]

    def act(self, actions):
        self.time += 1
        return Outcome(np.ones(self.areas), (self.time == self.max_steps) & self.mortal)
