from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import SHARED, charts, needs_shared, quick, run, run_model, score
from probes import CONTINUOUS, DISCRETE, HYBRID, Echo, Faint, Look, Obey, Remember, Search
from recordings import record

import rollick
from rollick.core.errors import DemoError
from rollick.games.basic import Basic
from rollick.games.environment import GameEnvironment

MEMORY = {"memory": {"sequence_length": 4, "memory_size": 32}}
UNPAID = {"reward_signals": {"extrinsic": {"strength": 0}}}
SMALL = {"network_settings": {"hidden_units": 32}, "learning_rate": 3e-3}


def trainer_settings(trainer, *changes, **more):
    return quick("sac" if trainer == "sac" else "ppo", {"trainer_type": trainer}, *changes, **more)


def clone(path, **changes):
    settings = {"trainer_type": "bc", "behavioral_cloning": {"demo_path": path}, "max_steps": 40000}
    settings |= {"hyperparameters": {"learning_rate": 3e-3}, "summary_freq": 10000}
    (progress,) = rollick.train(
        {"default_settings": settings | changes}, run_id="clone", seed=1
    ).behaviors.values()
    return progress.model


def frozen_score(environment, model, **changes):
    settings = {"init_path": str(model.with_suffix("") / "checkpoint.pt"), "max_steps": 3000}
    return score(environment, settings | changes)  # Too few steps for an update.


def test_a_clone_with_no_game_acts_at_the_experts_size(capsys):
    outputs = run_model(clone(record(Echo, CONTINUOUS)), obs_0=[[-1], [1]] * 50)
    np.testing.assert_allclose(outputs["continuous_actions"][:, 0], [-0.5, 0.5] * 50, atol=0.05)
    assert charts("results/clone/Probe")["Losses/Held-out Loss"][40000] < 1e-3
    assert "Held-out Loss: 0.000" in capsys.readouterr().out


def test_a_clone_with_memory():
    model = clone(record(Remember, DISCRETE), network_settings=MEMORY)
    assert frozen_score(Remember.environment(), model, network_settings=MEMORY) > 0.9


def test_a_clone_scales_its_inputs_and_so_does_the_run_that_goes_on_from_it():
    clone(record(Faint, DISCRETE), max_steps=20000)
    settings = {"max_steps": 1000, "network_settings": {"normalize": False}}
    assert score(Faint.environment(), settings, initialize_from="clone") > 0.9
    resumed = run(Faint.environment(), settings | {"max_steps": 2000}, resume=True)
    assert resumed.behaviors["Probe"].mean_reward > 0.9


def test_a_clone_with_nothing_to_scale_is_resumed():
    cloning = {
        "trainer_type": "bc",
        "behavioral_cloning": {"demo_path": record(Look, DISCRETE, steps=9)},
    }
    rollick.train({"default_settings": cloning | {"max_steps": 20}})
    assert rollick.train({"default_settings": cloning | {"max_steps": 40}}, resume=True).completed


def test_auto_eases_a_clone_into_its_steps_but_not_a_policy_that_had_a_critic():
    def movement(origin, **recipe):
        settings = {"trainer_type": "auto", "max_steps": 6000, "recipe": recipe}
        run(Echo.environment(CONTINUOUS), settings, initialize_from=origin, force=True)
        before, after = (torch.load(f"results/{x}/Probe/checkpoint.pt") for x in (origin, "ppo"))
        key = "policy.continuous.mean.weight"
        return (after["tensors"][key] - before["tensors"][key]).abs().max()

    clone(record(Echo, CONTINUOUS), max_steps=10_000)
    assert 0 < movement("clone") < movement("clone", easing_updates=0) / 20
    run(Echo.environment(CONTINUOUS), quick(max_steps=1000), run_id="trained")
    assert movement("trained") == movement("trained", easing_updates=0) > 0


def test_a_clone_waits_for_its_critic_and_then_takes_steps_as_short_as_its_noise():
    clone(record(Echo, CONTINUOUS), network_settings={"hidden_units": 32})
    settings = quick(max_steps=10_000, checkpoint_interval=1400, keep_checkpoints=0)
    assert score(Echo.environment(CONTINUOUS), settings, initialize_from="clone") > 0.995
    paths = ("clone/Probe/checkpoint.pt", "ppo/Probe/Probe-1408.pt", "ppo/Probe/checkpoint.pt")
    cloned, waiting, last = (torch.load(f"results/{path}")["tensors"] for path in paths)
    key = "policy.continuous.mean.weight"
    assert waiting["adam.main.policy.continuous.mean.weight.count"] > 0
    assert torch.equal(waiting[key], cloned[key])
    assert 0 < (last[key] - cloned[key]).abs().max() < 0.005


def test_a_folder_of_recordings_shorter_than_a_batch():
    record(Echo, DISCRETE, "few/a.demo", steps=4), record(Echo, DISCRETE, "few/b.demo", steps=2)
    assert frozen_score(Echo.environment(), clone("few", max_steps=3000)) > 0.9


@needs_shared
def test_a_clone_of_unitys_expert_plays_basic():
    model = clone(str(SHARED / "unity/demos/ExpertBasic.demo"))
    assert frozen_score(GameEnvironment(Basic(8, 0)), model) > 0.9


@pytest.mark.parametrize("trainer", ["ppo", "sac", "poca"])
def test_cloning_beside_a_trainer_that_earns_nothing(trainer):
    cloning = {
        "demo_path": record(Echo, HYBRID, steps=200),
        "num_epoch": 1 if trainer == "sac" else 9,
    }
    settings = trainer_settings(trainer, UNPAID, max_steps=2000)
    assert score(Echo.environment(HYBRID), settings) < 0.7
    assert score(Echo.environment(HYBRID), settings | {"behavioral_cloning": cloning}) > 0.85


def test_cloning_keeps_to_its_steps_and_its_samples():
    cloning = {"demo_path": record(Echo, DISCRETE), "steps": 600, "samples_per_update": 130}
    run(Echo.environment(), quick(behavioral_cloning=cloning, max_steps=1500, summary_freq=500))
    tensors = torch.load("results/ppo/Probe/checkpoint.pt")["tensors"]
    assert tensors["adam.cloning.policy.discrete.logits.bias.count"] == 2 * 3 * 2
    losses = charts("results/ppo/Probe")["Losses/Pretraining Loss"]
    assert losses[500] > 0 == losses[1500]


@pytest.mark.parametrize(
    ("trainer", "actions", "vail", "steps"),
    [
        ("ppo", HYBRID, False, 14000),
        ("ppo", DISCRETE, True, 9000),
        ("sac", DISCRETE, False, 4000),
        ("poca", DISCRETE, False, 9000),
    ],
)
def test_gail_alone_learns_from_a_recording(trainer, actions, vail, steps):
    gail = {"demo_path": record(Echo, actions), "use_actions": True, "use_vail": vail} | SMALL
    settings = trainer_settings(trainer, reward_signals={"gail": gail}, max_steps=steps)
    assert score(Echo.environment(actions), settings) > 0.88


def test_gail_cannot_when_it_sees_no_actions():
    gail = {"demo_path": record(Echo, HYBRID)} | SMALL
    assert score(Echo.environment(HYBRID), quick(reward_signals={"gail": gail})) < 0.8


@pytest.mark.parametrize("trainer", ["ppo", "sac", "poca"])
@pytest.mark.parametrize("probe", [Look, Search, Obey, Remember])
def test_every_signal_trains_with_every_sensor_and_is_resumed(trainer, probe):
    demo = {"demo_path": record(probe, HYBRID, steps=20)}
    own = {"network_settings": {"hidden_units": 8, "normalize": True}}
    signals = {
        "extrinsic": {},
        "curiosity": own,
        "rnd": own,
        "gail": demo | own | {"use_vail": True},
    }
    network = MEMORY if probe is Remember else {}
    settings = trainer_settings(
        trainer, reward_signals=signals, network_settings=network, max_steps=300
    )
    settings["behavioral_cloning"] = demo | {"num_epoch": 1}
    run(probe.environment(HYBRID), settings)
    before = torch.load("results/ppo/Probe/checkpoint.pt")["tensors"]
    counts = {
        name: x for name, x in before.items() if name.startswith("adam.") and name.endswith("count")
    }
    assert {name.split(".")[1] for name in counts} == {
        "main",
        "cloning",
        "curiosity",
        "rnd",
        "gail",
    }
    assert min(counts.values()) > 0
    run(probe.environment(HYBRID), settings, resume=True)
    torch.testing.assert_close(
        torch.load("results/ppo/Probe/checkpoint.pt")["tensors"], before, atol=0, rtol=0
    )


def test_a_recording_that_does_not_fit_is_shown_beside_the_game():
    with pytest.raises(
        DemoError, match=r"branches \[2\] +1 continuous.*\n +\(1,\) bit +\(4, 2\) entities"
    ):
        run(
            Search.environment(HYBRID),
            quick(behavioral_cloning={"demo_path": record(Echo, DISCRETE)}),
        )
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("path", "complaint"), [("nowhere", "There is no recording"), (".", "holds no `.demo` file")]
)
def test_a_bad_path_is_refused_before_the_game_is_waited_for(path, complaint):
    with pytest.raises(DemoError, match=complaint):
        rollick.train(
            {"behaviors": {"A": {"behavioral_cloning": {"demo_path": path}}}}, timeout_wait=1
        )
