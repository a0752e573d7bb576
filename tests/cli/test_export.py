import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import quick, run, run_model
from probes import CONTINUOUS, HYBRID, Echo, Obey

from rollick.cli.main import main

RUN = Path("results/ppo")


@pytest.mark.parametrize("trainer", ["ppo", "sac"])
def test_export_gives_the_model_that_training_gave(trainer):
    run(Obey.environment(HYBRID), quick(trainer, max_steps=320))
    wanted = (RUN / "Probe.onnx").read_bytes()
    shutil.copy(RUN / "Probe/Probe-320.pt", "alone.pt")
    (RUN / "Probe.onnx").write_text("mine")
    assert main(["export", "alone.pt"]) == main(["export", str(RUN)]) == 0
    assert Path("alone.onnx").read_bytes() == (RUN / "Probe.onnx").read_bytes() == wanted
    assert (RUN / "Probe.backup-1.onnx").read_text() == "mine"


def write_mlagents_run(normalize):
    """One layer of one unit. Its action is swish(2x) / 3, with x = (observation - 1) / 2."""
    policy = {
        "network_body._body_endoder.seq_layers.0.weight": torch.tensor([[2.0]]),
        "network_body._body_endoder.seq_layers.0.bias": torch.zeros(1),
        "action_model._continuous_distribution.mu.weight": torch.ones(1, 1),
        "action_model._continuous_distribution.mu.bias": torch.zeros(1),
        "action_model._continuous_distribution.log_sigma": torch.zeros(1, 1),
    }
    sums = {"running_mean": [1.0], "running_variance": [40.0], "normalization_steps": 10}
    for name, value in sums.items() if normalize else ():
        policy[f"network_body.observation_encoder.processors.0.normalizer.{name}"] = torch.tensor(
            value
        )
    (RUN / "Probe").mkdir(parents=True)
    saved = {"Policy": policy, "global_step": {"_GlobalSteps__global_step": torch.tensor([50])}}
    torch.save(saved, RUN / "Probe/checkpoint.pt")
    network = {"hidden_units": 1, "num_layers": 1, "normalize": normalize}
    (RUN / "configuration.yaml").write_text(
        str({"default_settings": {"network_settings": network}})
    )
    return network


def action(observation):
    return run_model(RUN / "Probe.onnx", obs_0=[[observation]])[
        "deterministic_continuous_actions"
    ].item()


def test_a_checkpoint_of_mlagents_is_exported_and_trained_on_and_never_lost():
    network = write_mlagents_run(normalize=True)
    theirs = (RUN / "Probe/checkpoint.pt").read_bytes()
    assert main(["export", str(RUN)]) == 0
    assert action(3) == pytest.approx(2 / (1 + np.exp(-2)) / 3)
    run(Echo.environment(CONTINUOUS), quick(network_settings=network, max_steps=16), force=True)
    assert (RUN / "Probe/checkpoint.backup-1.pt").read_bytes() == theirs


def test_without_its_sensors_a_game_is_asked(capsys):
    write_mlagents_run(normalize=False)
    assert main(["export", str(RUN)]) == 1
    assert "Add --env BUILD or --editor" in capsys.readouterr().err
    game = "from rollick.sdk import Agent\nclass Probe(Agent):\n  continuous, observe = 1, bool"
    Path("game.py").write_text(game)
    assert main(["export", str(RUN), "--env", "game.py:Probe"]) == 0
    assert action(1) == pytest.approx(2 / (1 + np.exp(-2)) / 3)
