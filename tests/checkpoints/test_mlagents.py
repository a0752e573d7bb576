"""Run folders as the versions of ML-Agents leave them."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from helpers import run_model
from hypothesis import given, settings
from policies import policies

from rollick.checkpoints.checkpoint import Checkpoint
from rollick.checkpoints.mlagents.design import infer_design, possible_specs
from rollick.checkpoints.mlagents.tensors import translate
from rollick.checkpoints.policies import load_policy
from rollick.cli.main import main
from rollick.config.sections.network import NetworkSettings
from rollick.core.errors import ModelError, ResultsError
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.core.steps import Decisions
from rollick.nn.onnx.export import export
from rollick.nn.policy import Policy, PolicyDesign
from rollick.sdk.model import Model, ModelActor

FOLDER = Path("results/old/A")
STEP = {"global_step": {"_GlobalSteps__global_step": torch.tensor([200])}}


def write_checkpoint(trunk="_body_endoder", weight=1.0):
    """Its action is swish(the sum of four observations) / 3."""
    tensors = {
        f"network_body.{trunk}.seq_layers.0.weight": torch.full((1, 4), weight),
        f"network_body.{trunk}.seq_layers.0.bias": torch.zeros(1),
        "action_model._continuous_distribution.mu.weight": torch.ones(1, 1),
        "action_model._continuous_distribution.mu.bias": torch.zeros(1),
        "action_model._continuous_distribution.log_sigma": torch.zeros(1, 1),
    }
    FOLDER.mkdir(parents=True)
    torch.save({"Policy": tensors} | STEP, FOLDER / "checkpoint.pt")
    return FOLDER / "checkpoint.pt"


def write_model(name, *sizes, **options):
    spec = BehaviorSpec(tuple(SensorSpec("", (size,)) for size in sizes), ActionSpec(1))
    model = export(Policy(PolicyDesign(spec, NetworkSettings())))
    onnx.save(onnx.load_from_string(model), FOLDER / name, **options)
    return model


def sizes(path):
    return [sensor.shape[0] for sensor in load_policy(path).design.spec.sensors]


@pytest.mark.parametrize("trunk", ["_body_endoder", "linear_encoder"])
@pytest.mark.parametrize("configuration", [None, "behaviors: {Other: {}}", "default_settings: {}"])
def test_a_checkpoint_is_exported_whatever_became_of_its_settings(trunk, configuration):
    write_checkpoint(trunk)
    write_model("A-200.onnx", 4)
    if configuration:
        Path("results/old/configuration.yaml").write_text(configuration)
    assert main(["export", "results/old", "--deterministic"]) == 0
    action = run_model("results/old/A.onnx", obs_0=[[0.5] * 4])["continuous_actions"]
    assert action.item() == pytest.approx(2 / (1 + np.exp(-2)) / 3)


def test_settings_that_are_named_must_fit(capsys):
    path = write_checkpoint()
    write_model("A-200.onnx", 4)
    for text, said in [
        ("A: {network_settings: {hidden_units: 1, num_layers: 1}}", ""),
        ("A: {}", "trunk.0.weight is (1, 4) there, and (128, 4) here"),
        ("B: {}", "has no behavior `A`. Try it without --config"),
    ]:
        Path("a.yaml").write_text(f"behaviors: {{{text}}}")
        assert main(["export", str(path), "--config", "a.yaml"]) == bool(said)
        assert said in capsys.readouterr().err


def test_the_sensors_are_those_of_the_checkpoints_own_model():
    path = write_checkpoint()
    for name, *shapes in [("A-100.onnx", 3, 1), ("A-200.onnx", 1, 3), ("A-300.onnx", 5)]:
        write_model(name, *shapes)
    assert sizes(path) == [1, 3]

    (FOLDER / "A-200.onnx").write_text("damaged")
    assert sizes(path) == [3, 1]

    write_model("A-400.onnx", 2, 2)
    with pytest.raises(ResultsError, match="do not say which sensors"):
        load_policy(path)


def test_weights_in_a_data_file_are_played_and_never_block_an_export():
    path = write_checkpoint()
    whole = write_model("A-200.onnx", 4, save_as_external_data=True, location="A-200.onnx.data")
    final = shutil.copy(FOLDER / "A-200.onnx", "results/old/A.onnx")
    name, feed = "deterministic_continuous_actions", {"obs_0": np.ones((1, 4), np.float32)}
    for model in (FOLDER / "A-200.onnx", final):
        assert Model(model).session.run([name], feed)[0] == run_model(whole, **feed)[name]

    (FOLDER / "A-200.onnx.data").unlink()
    with pytest.raises(ModelError, match=r"are in A-200\.onnx\.data\. Put that file beside it"):
        Model(final)
    assert sizes(path) == [4]


def test_a_model_with_the_unused_inputs_of_a_new_pytorch_is_played():
    write_checkpoint()
    model = onnx.load_from_string(write_model("A-200.onnx", 1))
    for name, row in [("recurrent_in", [1, 0]), ("action_masks", [0])]:
        port = onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *row])
        model.graph.input.append(port)
    onnx.save(model, "a.onnx")
    spec, two = BehaviorSpec((SensorSpec("", (1,)),), ActionSpec(1)), np.arange(2)
    seen = np.array([[1], [-1]], np.float32)
    decisions = Decisions(two, two, (seen,), two, two, two, two == 0, np.ones((2, 0)))
    played = ModelActor(Model("a.onnx"), spec, True, None)(decisions).continuous
    wanted = run_model(FOLDER / "A-200.onnx", obs_0=seen)["deterministic_continuous_actions"]
    np.testing.assert_array_equal(played, wanted)


def test_ruined_weights_are_named_as_the_cause():
    with pytest.raises(ResultsError, match="NaN or infinity"):
        load_policy(write_checkpoint(weight=np.nan))


def test_an_early_group_critic_ignores_the_size_of_the_group():
    critic = {
        "network_body.self_attn.fc_k.bias": torch.ones(2),
        "network_body.self_attn.fc_k.weight": torch.ones(2, 2),
        "network_body.linear_encoder.seq_layers.0.weight": torch.ones(2, 2),
        "value_heads.value_heads.extrinsic.weight": torch.ones(1, 2),
    }
    _, tensors, _ = translate({"Optimizer:critic": critic} | STEP)
    assert tensors["critic.heads.extrinsic.weight"].tolist() == [[1, 1, 0]]
    assert {"critic.trunk.0.weight", "critic.largest_group"} < tensors.keys()


@settings(max_examples=40)
@given(policies(of_mlagents=True))
def test_any_policy_is_found_again_from_its_tensors_and_its_model(policy):
    spec = policy.design.spec
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / "A-0.onnx").write_bytes(export(policy))
    saved = Checkpoint(0, policy.state_dict(prefix="policy."), spec.actions.branches)
    guesses = next(possible_specs(FOLDER / "checkpoint.pt", saved))
    assert {guess.layout for guess in guesses} == {spec.layout}

    # Several guesses mean that the goals are open, and then the game is asked.
    design = infer_design(saved, guesses[0] if len(guesses) == 1 else spec)
    network = design.network.model_copy(
        update={"deterministic": policy.design.network.deterministic}
    )
    twin = Policy(replace(design, network=network))
    twin.load_state_dict(policy.state_dict())
    assert export(twin) == export(policy)
