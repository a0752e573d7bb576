"""`auto` where it meets groups, teams, recordings, saved settings and resumes."""

from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from arenas import nim, sacrifice, success_rate, win_rate
from helpers import behavior_settings, blank_batch, learner_for, played, quick, run, weights
from probes import CONTINUOUS, DISCRETE, HYBRID, Echo, Look, Search, echo_score
from recordings import record
from scripted import Scripted

import rollick
from rollick.adapters.loading import load_game
from rollick.checkpoints.checkpoint import read_checkpoint
from rollick.config.load import load
from rollick.core.errors import ConfigError, ServerLostError
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.core.system.rpc import Future, LocalClient
from rollick.games.environment import GameEnvironment
from rollick.learn import off_policy
from rollick.learn.context import LearnerContext
from rollick.learn.data.returns import advantages
from rollick.learn.recipe import OffPolicyRecipe
from rollick.learn.registry import build_learner, choose_recipe
from rollick.run.collect.demos import fitting_recordings
from rollick.run.remote.client import SERVER
from rollick.run.remote.server import LearnerServer

AUTO = {"trainer_type": "auto"}
VECTOR = BehaviorSpec((SensorSpec("vector", (3,)),), CONTINUOUS)


def test_an_agent_gives_itself_up_for_its_group():
    run(Scripted(sacrifice), AUTO | {"max_steps": 16000})
    assert success_rate(sacrifice, "results/ppo/Crew.onnx") > 0.9


def test_self_play():
    settings = AUTO | {"self_play": {"save_steps": 1000, "team_change": 3000, "swap_steps": 300}}
    run(Scripted(nim), settings | {"max_steps": 1}, run_id="early")
    run(Scripted(nim), settings | {"max_steps": 12000})
    assert win_rate(nim, 0, "results/ppo/Nim.onnx", "results/early/Nim.onnx") > 0.8


class Unpaid(Echo):
    """It pays nothing, so recordings are all that can teach."""

    def marks(self, actions):
        return np.zeros(self.areas)


def test_recordings_are_used_from_the_first_update(method):
    actions = method.actions
    cloning = {"behavioral_cloning": {"demo_path": record(Echo, actions)}}
    run(Unpaid.environment(actions), AUTO | cloning | {"max_steps": 2100})
    assert echo_score("results/ppo/Probe.onnx", actions) > 0.9


def test_recordings_reach_an_actor_that_comes_from_another_run():
    run(Unpaid.environment(CONTINUOUS), AUTO | {"max_steps": 600})
    cloning = {"behavioral_cloning": {"demo_path": record(Echo, CONTINUOUS)}, "effort": 0.1}
    start = {"run_id": "new", "initialize_from": "ppo", "no_overlap": True}
    run(Unpaid.environment(CONTINUOUS), AUTO | cloning | {"max_steps": 700}, **start)
    assert echo_score("results/new/Probe.onnx", CONTINUOUS) > 0.9


@pytest.mark.parametrize(("game", "steps"), [(Echo, 700), (Look, 1500)])
def test_the_weights_that_the_game_had_outlive_a_lost_learner(game, steps):
    class LostBeforeTheLastSave(LocalClient):
        saves = 0

        def submit(self, method, *arguments):
            self.saves += method is LearnerServer.tensors
            if method is LearnerServer.tensors and self.saves > 1:
                return Future(Mock(side_effect=ServerLostError))
            return super().submit(method, *arguments)

    settings, layer = AUTO | {"max_steps": steps}, "actor.backbone.trunk.0.weight"
    run(game.environment(CONTINUOUS), settings, run_id="whole")
    run(game.environment(CONTINUOUS), settings, learner_client=LostBeforeTheLastSave(SERVER))
    run(game.environment(CONTINUOUS), settings | {"max_steps": 1}, resume=True)
    assert torch.equal(weights("ppo")["Probe"][layer], weights("whole")["Probe"][layer])


@pytest.mark.parametrize(
    ("game", "stop", "end"),
    [("3DBall", 700, 1000), ("Basic", 1500, 3500), ("DungeonEscape", 1400, 2800)],
)
def test_a_resumed_run_has_the_same_weights(game, stop, end):
    def train(run_id, max_steps, **flags):
        settings = AUTO | {"max_steps": max_steps, "checkpoint_interval": stop}
        run(load_game(game, 4, 1), settings, run_id=run_id, **flags)

    train("whole", end)
    train("broken", stop)
    at_the_stop = weights("broken")
    train("broken", end, resume=True)
    torch.testing.assert_close(weights("broken"), weights("whole"), atol=0, rtol=0)
    with pytest.raises(AssertionError):
        torch.testing.assert_close(at_the_stop, weights("whole"))


def test_the_model_is_an_average_that_trails_its_actor():
    saved = []
    for steps in (4000, 4100):
        settings = AUTO | {"max_steps": steps}
        run(load_game("3DBall", 4, 1), settings, resume=bool(saved), no_overlap=True)
        saved.append(weights("ppo")["3DBall"])
    names = [f"{network}.backbone.trunk.2.weight" for network in ("policy", "actor")]
    policy_moved, actor_moved = (torch.dist(saved[0][x], saved[1][x]) for x in names)
    assert 0 < policy_moved < 0.9 * actor_moved


@pytest.mark.parametrize("signals", [{}, {"rnd": {}}], ids=["off", "on"])
def test_the_game_plays_with_the_actor_once_that_has_learnt(signals):
    learner = learner_for(VECTOR, AUTO | {"reward_signals": {"extrinsic": {}} | signals})
    layer = "continuous.mean.bias"
    learner.policy.state_dict()[layer].fill_(1)  # As a checkpoint would.
    assert learner.acting_weights()[layer] == 1
    learner.add_batch(blank_batch(learner, 8))
    list(learner.update(10**6))
    acting, exported = learner.acting_weights()[layer], learner.policy.weights()[layer]
    assert 0 < abs(exported - 1) < 0.1 * abs(acting - 1) < 0.01


@pytest.mark.parametrize("trainer", ["ppo", "sac", "bc"])
def test_it_goes_on_from_another_trainer_and_never_plays_worse(trainer):
    if trainer == "bc":
        cloning = {"demo_path": record(Echo, CONTINUOUS)}
        written = {"trainer_type": "bc", "behavioral_cloning": cloning, "max_steps": 30000}
        rollick.train({"behaviors": {"Probe": written}}, quiet=True, seed=1)
    else:
        run(Echo.environment(CONTINUOUS), quick(trainer, max_steps=4000))
    before = played(Echo.environment(CONTINUOUS))
    assert before > 0.9
    game = Echo(CONTINUOUS)
    marks, game.marks = game.marks, lambda actions: earned.append(marks(actions)) or earned[-1]
    earned = []
    run(GameEnvironment(game), AUTO | {"max_steps": 9000}, run_id="new", initialize_from="ppo")
    assert min(np.mean(part) for part in np.array_split(earned, 18)) > before - 0.03
    assert played(Echo.environment(CONTINUOUS), "new") > before - 0.01


@pytest.mark.parametrize(
    "after", [AUTO, {"hyperparameters": {"shared_critic": True}}], ids=["auto", "ppo"]
)
@pytest.mark.parametrize("actions", [DISCRETE, HYBRID], ids=["same", "changed"])
def test_a_new_run_and_its_shared_critic_start_from_the_average(after, actions):
    slow = {"max_steps": 3000, "effort": 0.25, "recipe": {"averaged_share": 1}}
    run(Look.environment(DISCRETE), AUTO | slow, no_overlap=True)
    run(Look.environment(actions), after | {"max_steps": 1}, run_id="new", initialize_from="ppo")
    old, new, layer = weights("ppo")["Probe"], weights("new")["Probe"], "backbone.trunk.0.weight"
    assert not torch.equal(old[f"actor.{layer}"], old[f"policy.{layer}"])
    for network in ("policy", "critic"):
        assert torch.equal(new[f"{network}.{layer}"], old[f"policy.{layer}"])
    head = "critic.heads.extrinsic.weight"
    assert torch.equal(new[head], old[head])


def gradient_steps(game, **recipe):
    """At efforts of 0.5, 1 and 4, as shares of those at 1."""
    settings = AUTO | {"max_steps": 2200, "recipe": recipe}
    runs = (run(game, settings | {"effort": x}, force=True) for x in (0.5, 1, 4))
    counts = np.array([x.behaviors["Probe"].gradient_steps for x in runs])
    return counts / counts[1]


def test_effort_scales_the_work():
    shares = gradient_steps(Echo.environment(), rows_per_effort=1)
    assert shares == pytest.approx([0.5, 1, 4], rel=0.1)


def test_more_effort_is_not_spent_without_rewards_to_learn_from():
    shares = gradient_steps(Unpaid.environment(), rows_per_effort=1)
    assert shares == pytest.approx([0.5, 1, 1], rel=0.1)


@pytest.mark.parametrize(
    ("effort", "rows_per_effort", "rounds", "lambd", "decay"),
    [(1, 1, 1, 0.8, 0.5), (16, 1, 16, 0.4, 0.125), (16, 700, 1, 0.8, 0.5)],
)
def test_effort_that_a_replay_can_bear_shortens_returns_and_eases_the_decay(
    effort, rows_per_effort, rounds, lambd, decay, monkeypatch
):
    spy = Mock(wraps=advantages)
    monkeypatch.setattr(off_policy, "advantages", spy)
    few = {"warm_up_steps": 64, "critic_batches": 1, "rows_per_effort": rows_per_effort}
    spec = BehaviorSpec(VECTOR.sensors, DISCRETE)
    learner = learner_for(spec, AUTO | {"effort": effort, "recipe": few})
    learner.add_batch(blank_batch(learner, 8))
    list(learner.update(0))
    assert spy.call_count == rounds
    assert (spy.call_args.args[-1], learner.optimizers[1].weight_decay) == (lambd, decay)


def test_more_effort_is_not_spent_on_ppo(with_ppo):
    assert gradient_steps(Echo.environment()) == pytest.approx([0.5, 1, 1], rel=0.1)


def test_ppo_takes_over_where_rewards_are_rare_and_the_run_resumes(caplog):
    def train(run_id, steps, **flags):
        settings = AUTO | {"max_steps": steps, "checkpoint_interval": 3000}
        settings["recipe"] = {"steps_per_reward": 300, "recency": 2}  # PPO has no such field.
        run(Unpaid.environment(), settings, run_id=run_id, **flags)
        return read_checkpoint(Path("results", run_id, "Probe/checkpoint.pt"))

    caplog.set_level("INFO")
    whole = train("whole", 5000)
    assert caplog.text.count("seldom finds a reward, so `auto` goes on with PPO") == 1
    assert whole.roles["critic"] == "critic"
    assert whole.tensors["exploration.steps"] > 3000  # More than PPO has played by itself.
    train("broken", 3000)
    resumed = train("broken", 5000, resume=True)
    torch.testing.assert_close(resumed.tensors, whole.tensors, atol=0, rtol=0)


def test_the_least_effort_still_trains_reward_signals_and_exploration():
    signals = {"extrinsic": {}, "curiosity": {}, "rnd": {}}
    signals["gail"] = {"demo_path": record(Echo, DISCRETE)}
    eager = {"exploration_strength": 1, "steps_per_reward": 100}
    settings = AUTO | {"effort": 0.1, "max_steps": 2200, "reward_signals": signals, "recipe": eager}
    run(Unpaid.environment(DISCRETE), settings)
    counts = {k.split(".")[1]: x for k, x in weights("ppo")["Probe"].items() if "bias.count" in k}
    assert counts.keys() == {"main", "curiosity", "rnd", "gail", "exploration"}
    assert min(counts.values()) > 0


def test_a_recipe_is_overridden_saved_and_checked():
    settings = AUTO | {"max_steps": 1100, "recipe": {"batch_size": 32}}
    assert run(Echo.environment(), settings).behaviors["Probe"].batch_size == 32
    saved = read_checkpoint(Path("results/ppo/Probe/checkpoint.pt")).values["recipe"]
    assert (saved["batch_size"], saved["learning_rate"]) == (32, 1e-3)
    with pytest.raises(ConfigError, match=r"`recipe\.tau`.* has: .*steps_per_round"):
        run(Echo.environment(), AUTO | {"recipe": {"tau": 1}}, force=True)


def test_no_setting_of_cloning_is_ignored_in_silence(caplog):
    written = "{demo_path: %s, batch_size: 12, num_epoch: 2, samples_per_update: 9}"
    text = f"{{trainer_type: auto, behavioral_cloning: {written % record(Echo, DISCRETE)}}}"
    Path("c.yaml").write_text(f"default_settings: {text}")
    settings, spec = load("c.yaml").default_settings, BehaviorSpec(Echo.sensors, DISCRETE)
    assert "`num_epoch` is ignored" in caplog.text
    assert "`samples_per_update` is ignored" in caplog.text
    context = LearnerContext(
        np.random.default_rng(0), torch.device("cpu"), lambda x: fitting_recordings(x, spec, None)
    )
    learner = build_learner(spec, choose_recipe(spec, settings), settings, context)
    learner.add_batch(blank_batch(learner, 8))
    list(learner.update(0))
    assert learner.optimizers[-1].batch_size == 12


@pytest.mark.parametrize(
    ("spec", "written", "method"),
    [
        (VECTOR, {}, "off"),
        (BehaviorSpec(VECTOR.sensors, ActionSpec(1, (2,))), {}, "off"),
        (BehaviorSpec((SensorSpec("grid", (3, 8, 8)),), DISCRETE), {}, "off"),
        (BehaviorSpec(Search.sensors, DISCRETE), {}, "off"),
        (
            BehaviorSpec(Search.sensors, DISCRETE),
            {"network_settings": {"pool_entities": False}},
            "on",
        ),
        (BehaviorSpec(VECTOR.sensors, ActionSpec(13)), {}, "on"),
        (BehaviorSpec(Look.sensors, CONTINUOUS), {}, "off"),
        (BehaviorSpec(Look.sensors, HYBRID), {}, "off"),
        (BehaviorSpec(Look.sensors, DISCRETE), {}, "on"),
        (
            BehaviorSpec(Look.sensors, HYBRID),
            {"network_settings": {"vis_encode_type": "simple"}},
            "on",
        ),
        (BehaviorSpec((*Look.sensors, SensorSpec("board", (3, 8, 8))), HYBRID), {}, "on"),
        (BehaviorSpec(VECTOR.sensors, CONTINUOUS, in_groups=True), {}, "groups"),
        (VECTOR, {"self_play": {"window": 2}}, "off"),
        (VECTOR, {"network_settings": {"memory": {"memory_size": 8}}}, "on"),
        (VECTOR, {"reward_signals": {"extrinsic": {}, "curiosity": {}}}, "on"),
    ],
)
def test_the_method_follows_from_the_agent(spec, written, method):
    recipe = choose_recipe(spec, behavior_settings(AUTO | written))
    assert (isinstance(recipe, OffPolicyRecipe), recipe.in_groups) == (
        method == "off",
        method == "groups",
    )


@pytest.mark.parametrize("defaults", [None, {"max_steps": 9}, AUTO])
def test_only_what_the_user_wrote_counts_as_given_even_once_it_is_saved(defaults, tmp_path):
    given = {
        "network_settings": {"normalize": False, "layer_norm": False},
        "reward_signals": {"extrinsic": {"gamma": 0.99}},
    }
    settings = load(
        {"default_settings": defaults, "behaviors": {"Free": AUTO, "Told": AUTO | given}}
    )
    (tmp_path / "saved.yaml").write_text(settings.as_record())
    for read in (settings, load(tmp_path / "saved.yaml")):
        free, told = read.behaviors["Free"], read.behaviors["Told"]
        designs = [choose_recipe(VECTOR, x) for x in (free, told)]
        assert [design.network.normalize for design in designs] == [True, False]
        assert [design.network.layer_norm for design in designs] == [None, False]
        assert (free.given_gamma, told.given_gamma) == (None, 0.99)
        assert free.has_max_steps == (defaults == {"max_steps": 9})


@pytest.mark.parametrize("written", [{}, {"reward_signals": {"extrinsic": {"gamma": 0.9}}}])
def test_many_joints_get_longer_rollouts_and_keep_a_given_gamma(written):
    settings = behavior_settings(AUTO | written)
    few, many = (
        choose_recipe(BehaviorSpec(VECTOR.sensors, ActionSpec(x), in_groups=True), settings)
        for x in (12, 13)
    )
    assert (bool(few.doubling_steps), bool(many.doubling_steps)) == (False, True)
    assert (few.max_gamma, many.max_gamma) == ((0.9, 0.9) if written else (0.99, 0.995))


def test_rollouts_and_minibatches_double_and_a_resume_keeps_that(with_ppo):
    def train(run_id, steps, **flags):
        doubling = {"rollout_steps": 256, "batch_size": 32, "doubling_steps": [300, 700]}
        settings = AUTO | {"max_steps": steps, "checkpoint_interval": 2000, "recipe": doubling}
        return run(Echo.environment(), settings, run_id=run_id, **flags).behaviors["Probe"]

    assert train("whole", 4500).batch_size == 4 * 32
    train("broken", 2000)
    train("broken", 4500, resume=True)
    torch.testing.assert_close(weights("broken"), weights("whole"), atol=0, rtol=0)


@pytest.mark.parametrize("as_bytes", [False, True])
@pytest.mark.parametrize("sides", [(84, 84), (64, 86), (20, 20)])
def test_a_replay_keeps_a_camera_as_small_as_the_networks_read_it(sides, as_bytes):
    sensor = SensorSpec("camera", (2, *sides), bytes=as_bytes)
    learner = learner_for(BehaviorSpec((sensor,), CONTINUOUS), AUTO)
    batch = blank_batch(learner, 1)
    (pictures,) = batch.rows.observations
    pictures[:] = np.random.default_rng(0).random(pictures.shape) * (255 if as_bytes else 1)
    learner.add_batch(batch)
    stored = learner.replay.columns.observations[0][: len(pictures)]
    assert (min(stored.shape[2:]), stored.dtype) == (min(21, *sides), pictures.dtype)
    policy = learner.policy
    whole, small = (
        policy.backbone.encode(policy.normalizer([torch.as_tensor(x)])) for x in (pictures, stored)
    )
    assert (whole - small).abs().max() < 0.1 * (whole - whole.mean(0)).abs().max()


def test_left_over_hyperparameters_are_ignored_with_a_warning(caplog):
    settings = behavior_settings(AUTO | {"hyperparameters": {"batch_size": 5, "beta": 1}})
    assert settings.hyperparameters.batch_size != 5
    assert "chooses `hyperparameters` itself" in caplog.text


def test_vtrace_worked_by_hand():
    # One step, which goes on in a trajectory of two steps, and then another agent's step.
    is_step = torch.tensor([True, False, True, True, False, True, False])
    goes_on = torch.arange(7) == 1
    rewards = torch.tensor([[1.0], [99], [2], [4], [99], [8], [99]])
    traces = torch.tensor([0.1, 1, 0.5, 0.25, 1, 1, 1])
    discounts, values = torch.full((7, 1), 0.5), torch.zeros(7, 1)
    found = advantages(rewards, discounts, values, is_step, 1, traces, goes_on)
    second = 2 + 0.5 * 0.25 * 4
    assert found[is_step].flatten().tolist() == [1 + 0.5 * 0.5 * second, second, 4, 8]
