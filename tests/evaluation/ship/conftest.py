from pathlib import Path

import pytest
import torch

from rollick.config.sections.network import NetworkSettings
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.nn.onnx.export import export
from rollick.nn.policy import Policy, PolicyDesign

GAMES = '''
import numpy as np
from probes import CONTINUOUS, DISCRETE, Echo, Remember

from rollick.core.specs import ActionSpec, SensorSpec
from rollick.core.steps import Team
from rollick.games.game import Game, Outcome, Side


class Say(Echo):
    def __init__(self, areas, seed):
        super().__init__(DISCRETE, areas=areas)
        self.rng = np.random.default_rng(seed)


class Steer(Echo):
    def __init__(self, areas, seed):
        super().__init__(CONTINUOUS, areas=areas)


class Recall(Remember):
    def __init__(self, areas, seed):
        super().__init__(DISCRETE, areas=areas)


class Hands(Game):
    """Rock, paper, scissors. The parameter `home` makes team 0 win that share of the draws."""

    actions, seats = ActionSpec(0, (3,)), (0, 1)
    sides = tuple(Side(Team("Hand", team), (SensorSpec("one", (1,)),)) for team in range(2))

    def begin(self, areas):
        pass

    def observe(self, agents):
        return (np.ones((len(agents), 1), np.float32),)

    def act(self, actions):
        own, other = actions.discrete.reshape(-1, 2).T
        favoured = self.rng.random(self.areas) < self.parameter("home", 0, own)
        result = np.array([0, 1, -1])[(own - other) % 3] + favoured * (own == other)
        return Outcome(np.c_[result, -result], np.ones(self.areas, bool))


class Rivals(Hands):
    """The two sides are two behaviors."""

    sides = tuple(Side(Team(x, i), (SensorSpec("one", (1,)),)) for i, x in enumerate("AB"))
'''


@pytest.fixture
def game(in_empty_folder):
    """Gives the flags that start one of the games above."""
    Path("games.py").write_text(GAMES)
    return lambda name: {"env": f"games.py:{name}", "num_areas": 64, "seed": 1}


@pytest.fixture
def hand():
    """Writes a model for `Hands` that chooses with these probabilities."""

    def write(name, *probabilities):
        spec = BehaviorSpec((SensorSpec("one", (1,)),), ActionSpec(0, (3,)))
        policy = Policy(PolicyDesign(spec, NetworkSettings(hidden_units=1))).requires_grad_(False)
        policy.discrete.logits.weight.zero_()
        policy.discrete.logits.bias.copy_((torch.tensor(probabilities) + 1e-9).log())
        Path(name).write_bytes(export(policy))
        return name

    return write
