"""Gymnasium and PettingZoo games, played by Rollick."""

import itertools

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from helpers import quick, run, score
from pettingzoo import ParallelEnv
from pettingzoo.utils import parallel_to_aec

import rollick
from rollick.adapters.gym_in import GymnasiumEnvironment
from rollick.adapters.loading import load_game
from rollick.adapters.pettingzoo_in import PettingZooEnvironment
from rollick.adapters.spaces_in import SpaceAdapter
from rollick.core.errors import GameError
from rollick.core.records import records_of
from rollick.core.specs import ActionSpec
from rollick.evaluation.match import MatchRunner


def test_nested_spaces_are_flattened_and_actions_are_scaled_to_their_bounds():
    picture = spaces.Box(0, 255, (24, 32, 3), np.uint8)
    seen = spaces.Dict(a=spaces.Tuple([spaces.Discrete(3), picture]), b=spaces.Box(0, 1, (2, 2)))
    parts = [spaces.Box(2, 6, (2,)), spaces.Discrete(3, start=5), spaces.MultiDiscrete([2, 4])]
    adapter = SpaceAdapter(seen, spaces.Tuple(parts))
    assert [(s.name, s.shape, s.bytes) for s in adapter.spec.sensors] == [
        ("a.0", (3,), False),
        ("a.1", (3, 24, 32), True),
        ("b", (4,), False),
    ]
    sample = seen.sample()
    np.testing.assert_equal(adapter.observations(sample)[1][2], sample["a"][1][..., 2])
    assert adapter.spec.actions == ActionSpec(2, (3, 2, 4))
    action = adapter.action(np.array([-1, 0.5]), np.array([1, 0, 3]))
    np.testing.assert_equal(action, ([2, 5], 6, [0, 3]))
    with pytest.raises(GameError, match=r"Text.* is not supported"):
        SpaceAdapter(spaces.Text(3), parts[0])


class Clock(gymnasium.Env):
    """Its episodes take two steps, and end and are cut short in turn. Choice 0 is forbidden."""

    observation_space, action_space, episodes = spaces.Box(0, 9, (1,)), spaces.Discrete(2), 0

    def reset(self, seed=None, options=None):
        self.time, self.episodes = 0, self.episodes + 1
        return np.float32([0]), {"action_mask": np.array([0, 1])}

    def step(self, action):
        assert action == 1
        self.time += 1
        ends = [self.time == 2 and self.episodes % 2 == kind for kind in (1, 0)]
        return np.float32([self.time]), self.time, *ends, {"action_mask": np.array([0, 1])}


@pytest.mark.parametrize("mode", AutoresetMode)
def test_every_way_of_resetting_gives_the_same_records(mode):
    environment = GymnasiumEnvironment("A", SyncVectorEnv([Clock], autoreset_mode=mode), 0)
    played = itertools.islice(MatchRunner(environment, 0).steps(), 7)
    records = [x for steps in played for step in steps.values() for x in records_of(step)]
    said = [(x.observations[0][0], x.reward, x.done, x.interrupted) for x in records[:6]]
    start = [(0, 0, False, False), (1, 1, False, False)]
    assert said == [*start, (2, 2, True, False), *start, (2, 2, True, True)]


def test_cartpole_is_learnt():
    settings = quick(max_steps=15000, network_settings={"normalize": True})
    model = run(load_game("gym:CartPole-v1", 8, 0), settings).behaviors["CartPole-v1"].model
    scores = rollick.evaluate(model, env="gym:CartPole-v1", episodes=10, seed=1)
    assert scores["CartPole-v1"]["mean_return"] > 100


class Parrots(ParallelEnv):
    """Each repeats its own bit. The third choice is forbidden."""

    def __init__(self):
        self.metadata, self.render_mode = {}, None
        self.possible_agents, self.rng = ["bird_0", "bird_1", "bird_2"], np.random.default_rng(0)

    def observation_space(self, agent):
        return spaces.Dict(observation=spaces.Discrete(2), action_mask=spaces.MultiBinary(3))

    def action_space(self, agent):
        return spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        mask = np.array([1, 1, 0])
        self.seen = {
            x: {"observation": self.rng.integers(2), "action_mask": mask} for x in self.agents
        }
        return self.seen, {x: {} for x in self.agents}

    def step(self, actions):
        assert 2 not in actions.values()
        rewards, self.agents = (
            {x: float(a == self.seen[x]["observation"]) for x, a in actions.items()},
            [],
        )
        return self.seen, rewards, *(dict.fromkeys(actions, x) for x in (True, False, {}))


@pytest.mark.parametrize("wrap", [lambda game: game, parallel_to_aec], ids=["parallel", "in turns"])
def test_pettingzoo_is_learnt_with_its_masks(wrap):
    environment = PettingZooEnvironment([wrap(Parrots()) for _ in range(4)], 0)
    assert score(environment, quick(max_steps=2500)) > 0.9
