"""`auto` with groups that form late, and with the rewards that a group pools."""

import pytest
from helpers import played, run, weights

from rollick.adapters.loading import load_game
from rollick.checkpoints.checkpoint import read_checkpoint

AUTO = {"trainer_type": "auto"}
GAME = """
from rollick.sdk import Agent, Group

class Mate(Agent):
    {actions}
    def begin_episode(self):
        self.cue = int(self.academy.rng.choice([-1, 1]))
    def observe(self):
        return [self.cue]
    def act(self, action):
        right = ([*action.continuous, *action.discrete][0] > 0) == (self.cue > 0)
        self.add_reward(float(right))
        if self.group:
            self.group.add_reward(0.01 * right)
        self.end_episode()

def team(area):
    mates = [area.add(Mate()) for _ in range({size})]
    def form(tick):
        if tick >= {tick} and not mates[0].group:
            Group(mates)
    area.academy.before_tick.append(form)
"""


@pytest.fixture
def game(tmp_path_factory):
    def make(tick, actions="branches = (2,)", size=2):
        path = tmp_path_factory.mktemp("game") / "mates.py"
        path.write_text(GAME.format(actions=actions, tick=tick, size=size))
        return load_game(f"{path}:team", 16 // size, 1)

    return make


@pytest.mark.parametrize("actions", ["branches = (2,)", "continuous = 1"], ids=["d", "c"])
@pytest.mark.parametrize("tick", [3, 200])
def test_a_late_group_gets_its_critic_and_the_run_resumes(actions, tick, game, caplog, tmp_path):
    caplog.set_level("INFO")
    run(game(tick, actions), AUTO | {"max_steps": 6000})
    assert "goes on with MA-POCA" in caplog.text
    assert "use `trainer_type" not in caplog.text
    run(game(10**9, actions), AUTO | {"max_steps": 12000}, resume=True)
    saved = read_checkpoint(tmp_path / "results/ppo/Mate/checkpoint.pt")
    assert saved.step >= 12000
    assert saved.roles["critic"] == "group critic"
    assert played(game(10**9, actions)) > 0.9


def test_a_run_that_played_alone_resumes_in_groups(game):
    run(game(10**9), AUTO | {"max_steps": 6000})
    run(game(0), AUTO | {"max_steps": 6100}, resume=True)
    assert weights("ppo")["Mate"]["critic.largest_group"] >= 1
    assert played(game(10**9)) > 0.8


def test_the_scale_is_that_of_the_rewards_that_a_group_pools(game):
    run(game(0, size=8), AUTO | {"max_steps": 3000})
    assert 6 < weights("ppo")["Mate"]["return_scale.largest"] < 8.1
