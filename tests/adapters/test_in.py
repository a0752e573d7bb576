"""Gymnasium and PettingZoo games, played by Rollick."""

import itertools
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import ClipAction, FrameStackObservation, TimeLimit
from helpers import quick, run, score
from pettingzoo import ParallelEnv
from pettingzoo.utils import parallel_to_aec

import rollick
from rollick.adapters.gym_in import GymnasiumEnvironment
from rollick.adapters.loading import load_game
from rollick.adapters.pettingzoo_in import PettingZooEnvironment
from rollick.adapters.spaces_in import SpaceAdapter
from rollick.core.errors import GameError
from rollick.core.reports.records import records_of
from rollick.core.specs import ActionSpec
from rollick.evaluation.play.match import MatchRunner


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


class Still(gymnasium.Env):
    """It keeps the actions that it gets. Its episodes take one step."""

    def __init__(self, actions, info=None, observations=None):
        self.action_space, self.info, self.got = actions, info or {}, []
        self.observation_space = observations or spaces.Discrete(1)

    def reset(self, seed=None, options=None):
        return self.observation_space.sample(), self.info

    def step(self, action):
        self.got.append(action)
        return self.observation_space.sample(), 0, True, False, self.info


def masks_of(games, mode=AutoresetMode.NEXT_STEP):
    """Play at random, and give the different masks that the games' decisions had."""
    vector = SyncVectorEnv([lambda game=game: game for game in games], autoreset_mode=mode)
    played = itertools.islice(MatchRunner(GymnasiumEnvironment("A", vector, 0), 0).steps(), 4)
    records = [x for steps in played for step in steps.values() for x in records_of(step)]
    return {"".join(str(int(flag)) for flag in x.allowed) for x in records if not x.done}


THREE, BOX = spaces.Discrete(3), spaces.Box(-1, 1, (2,))
NO_MIDDLE, ONLY_LAST = np.int8([1, 0, 1]), np.int8([0, 1])


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("space", "mask", "allowed"),
    [
        (spaces.Dict(a=THREE, b=BOX, c=THREE), {"c": NO_MIDDLE, "b": None, "a": None}, "111101"),
        (spaces.Tuple([BOX, THREE, THREE]), (None, NO_MIDDLE, None), "101111"),
        (
            spaces.Tuple([BOX, spaces.MultiDiscrete([3, 2])]),
            (None, (NO_MIDDLE, ONLY_LAST)),
            "10101",
        ),
        (spaces.Dict(a=spaces.Dict(b=THREE)), {"a": {"b": NO_MIDDLE}}, "101"),
        (spaces.MultiBinary(3), np.int8([0, 1, 2]), "100111"),
        (spaces.MultiBinary(2), np.int8([1, 0, 1, 1]), "1011"),
        (spaces.Tuple([BOX, BOX, THREE]), [1, 0, 1], "101"),
    ],
)
def test_masks_are_flat_or_as_the_space_samples_with_them(space, mask, allowed, mode):
    games = [Still(space, {"action_mask": mask}), Still(space)]
    assert masks_of(games, mode) == {allowed, "1" * len(allowed)}


def test_a_mask_of_parts_in_the_observation_is_no_sensor_and_a_wrong_key_is_named():
    seen = spaces.Dict(observation=THREE, action_mask=spaces.Dict(move=spaces.MultiBinary(3)))
    adapter = SpaceAdapter(seen, spaces.Dict(move=THREE))
    assert [sensor.name for sensor in adapter.spec.sensors] == ["observation"]
    assert adapter.allowed({"action_mask": {"move": NO_MIDDLE}}, {}).tolist() == [1, 0, 1]
    with pytest.raises(GameError, match=r"has the keys \['mvoe'\]"):
        adapter.allowed({"action_mask": {"mvoe": NO_MIDDLE}}, {})


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_mask_method_of_maskable_ppo_is_found_under_wrappers(mode):
    game = Still(THREE)
    game.action_masks = lambda: [True, False, True]
    assert masks_of([TimeLimit(game, 5)], mode) == {"101"}


@pytest.mark.parametrize("shape", [(24, 32, 3), (3, 24, 32), (24, 32, 1)])
def test_stacked_frames_become_channels_with_the_oldest_first(shape):
    game = Still(THREE, observations=spaces.Box(0, 255, shape, np.uint8))
    stacked, channels = FrameStackObservation(game, 4).observation_space, min(shape)
    adapter = SpaceAdapter(stacked, THREE)
    (sensor,) = adapter.spec.sensors
    assert (sensor.shape, sensor.frames, sensor.bytes) == ((4 * channels, 24, 32), 4, True)
    frames = stacked.sample()
    newest = frames[-1] if shape[0] == channels else frames[-1].transpose(2, 0, 1)
    np.testing.assert_equal(adapter.observations(frames)[0][-channels:], newest)


@pytest.mark.parametrize(
    "box",
    [
        spaces.Box(-np.inf, np.inf, (1,)),
        spaces.Box(2, np.inf, (1,)),
        spaces.Box(0, np.inf, (1,), np.int64),
        spaces.Box(np.float32([0, np.finfo("f").min]), np.float32([1, 1])),
    ],
)
def test_actions_without_real_bounds_are_refused(box):
    with pytest.raises(GameError, match="need real bounds"):
        SpaceAdapter(THREE, spaces.Dict(aim=box))


def test_clipped_actions_span_the_bounds_of_the_game_inside():
    game = Still(spaces.Box(10, 20, (100,)))
    masks_of([TimeLimit(ClipAction(game), 5)])
    assert np.quantile(game.got, [0, 0.5, 1]) == pytest.approx([10, 15, 20], abs=1)


OWN_GAMES = """
from typing import Optional

import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv

class Optionally(CartPoleEnv):
    def __init__(self, config: Optional[dict]):
        assert config is None
        super().__init__()

class ForRLlib(CartPoleEnv):
    def __init__(self, env_config):
        super().__init__(**env_config)

class Sized(CartPoleEnv):
    def __init__(self, width, height): ...

def make(config):
    return ForRLlib(config)

gymnasium.register("Own-v0", "own_games:CartPoleEnv", max_episode_steps=5)
"""


@pytest.fixture
def own_games(monkeypatch):
    Path("own_games.py").write_text(OWN_GAMES)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    yield
    sys.modules.pop("own_games", None)
    gymnasium.registry.pop("Own-v0", None)


@pytest.mark.parametrize("name", ["Optionally", "ForRLlib", "make"])
def test_a_game_that_takes_a_config_is_no_scene(own_games, name):
    assert isinstance(load_game(f"own_games:{name}", 2, 0), GymnasiumEnvironment)


def test_a_class_that_needs_other_arguments_is_told_so(own_games):
    with pytest.raises(GameError, match="`Sized` needs `width`, `height`"):
        load_game("own_games:Sized", 1, 0)


def test_an_id_is_registered_by_a_module_in_the_current_folder(own_games):
    (scores,) = rollick.evaluate("random", env="gym:own_games:Own-v0", episodes=4).values()
    assert scores["mean_return"] == 5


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
