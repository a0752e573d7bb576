"""Packages 2.0 to 2.3 scramble entity lists, so a model that has one is made for a package."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from fake_unity import Connection, floats
from helpers import quick, run, run_model

from rollick.checkpoints.checkpoint import Checkpoint
from rollick.checkpoints.designs import plain_design, read_design
from rollick.checkpoints.policies import load_policy
from rollick.checkpoints.start.plan import plan_start
from rollick.cli.main import main
from rollick.config.load import load
from rollick.config.sections.network import NetworkSettings
from rollick.core.errors import TrainingError
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.core.steps import Decisions
from rollick.nn.onnx.export import ExportOptions, check_export, export
from rollick.nn.onnx.graph import Value
from rollick.nn.policy import Policy, PolicyDesign
from rollick.sdk.model import Model, ModelActor
from rollick.unity.environment import UnityGameEnvironment
from rollick.unity.player import PlayerOptions
from rollick.unity.server import free_port

SPEC = BehaviorSpec((SensorSpec("list", (3, 2)), SensorSpec("self", (2,))), ActionSpec(2))
WRITTEN = np.array([[[1, 2], [3, 4], [0, 0]]], np.float32)
IN_BARRACUDA = np.array([[[1, 4], [2, 0], [3, 0]]], np.float32)
OWN = np.ones((1, 2), np.float32)
MODEL = Path("results/ppo/A.onnx")


def policy_for(package):
    return Policy(PolicyDesign(replace(SPEC, unity_package=package), NetworkSettings()))


@torch.no_grad()
def wanted_action(policy):
    seen = [torch.from_numpy(x) for x in (WRITTEN, OWN)]
    return policy.squash(policy(seen, torch.ones(1, 0), torch.zeros(1, 0))[0].mean).numpy()


def acts_rightly(model, policy, entities):
    action = run_model(model, obs_0=entities, obs_1=OWN)["deterministic_continuous_actions"]
    return np.allclose(action, wanted_action(policy), atol=1e-6)


@pytest.mark.parametrize(
    ("reported", "chosen", "barracuda"),
    [
        ((), (), False),
        ((1, 9), (), True),
        ((2, 3, 0), (), True),
        ((3, 0, 0), (), False),
        ((2, 0, 1), (4,), False),
        ((4, 0, 0), (2, 0), True),
    ],
)
def test_the_model_is_right_in_its_package_and_in_rollick(reported, chosen, barracuda):
    policy, options = policy_for(reported), ExportOptions(chosen)
    check_export(policy, options)
    Path("a.onnx").write_bytes(model := export(policy, options))
    assert acts_rightly(model, policy, IN_BARRACUDA) == barracuda
    assert acts_rightly(model, policy, WRITTEN) != barracuda

    one, actor = np.zeros(1, int), ModelActor(Model("a.onnx"), SPEC, True, None)
    played = actor(Decisions(one, one, (WRITTEN, OWN), one, one, one, one == 0, np.ones((1, 0))))
    np.testing.assert_allclose(played.continuous, wanted_action(policy), atol=1e-6)


def test_the_check_catches_a_list_that_stays_scrambled(monkeypatch):
    policy, permute = policy_for((2, 0)), Value.permute
    policy.continuous.mean.weight.data *= 10
    monkeypatch.setattr(
        Value, "permute", lambda x, *to: x if x.name == "obs_0" else permute(x, *to)
    )
    with pytest.raises(TrainingError, match="does not act as the network does"):
        check_export(policy)


def train_in(package, **flags):
    def play(unity):
        unity.shake_hands()
        agents = [{"id": 0, "observations": [floats(WRITTEN[0]), floats(OWN[0])]}]
        unity.step({"A?team=0": agents}, [{"name": "A?team=0", "actions": {"continuous": 2}}])
        while True:
            unity.step({"A?team=0": agents})

    port = free_port()
    with (
        ThreadPoolExecutor(1) as pool,
        closing(UnityGameEnvironment([PlayerOptions(port)])) as game,
    ):
        pool.submit(play, Connection(port, package))
        run(game, quick(max_steps=8 + 8 * len(flags), time_horizon=4), **flags)
    return load_policy(Path("results/ppo/A/checkpoint.pt"))


def test_the_games_package_is_kept_in_the_checkpoint_until_a_resume_meets_another(capsys, caplog):
    policy = train_in("2.3.0-exp.3")
    assert acts_rightly(MODEL, policy, IN_BARRACUDA)
    assert caplog.text.count(advice := "set Inference Device to Burst") == 1
    assert main(["export", "results/ppo", "--out", "same.onnx"]) == 0
    assert Path("same.onnx").read_bytes() == MODEL.read_bytes()
    assert "com.unity.ml-agents 2.0 to 2.3" in (printed := capsys.readouterr().out)
    assert advice in printed
    assert main(["export", "results/ppo", "--out", "new.onnx", "--unity-package", "4.0.0"]) == 0
    assert acts_rightly("new.onnx", policy, WRITTEN)
    assert advice not in capsys.readouterr().out

    policy = train_in("3.0.0", resume=True)
    assert policy.design.spec.unity_package == (3, 0, 0)
    assert acts_rightly(MODEL, policy, WRITTEN)
    assert caplog.text.count(advice) == 1


@pytest.mark.parametrize("text", ["", "latest", "1.9", "22", "2022.3"])
def test_what_is_no_package_is_refused(text, capsys):
    assert main(["export", "a.pt", "--unity-package", text]) == 2
    assert "such as 2.0.1" in capsys.readouterr().err


def test_a_game_that_names_no_package_keeps_the_checkpoints():
    plain = plain_design(policy_for((2, 0, 1)).design)
    for reported, kept in [((), (2, 0, 1)), ((3, 0, 0), (3, 0, 0))]:
        saved = (Path("a.pt"), Checkpoint(0, {}, (), values={"design": plain}))
        plan = plan_start(
            "A", policy_for(reported).design.spec, load({"behaviors": {"A": {}}}), saved
        )
        assert plan.spec.unity_package == kept
    del plain["unity_package"]
    assert read_design(plain).spec.unity_package == ()
