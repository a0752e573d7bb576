import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from helpers import SHARED, needs_shared, run_model
from hypothesis import given, settings
from hypothesis import strategies as st
from policies import policies

from rollick.config.sections.network import NetworkSettings
from rollick.core.errors import ConfigError, TrainingError
from rollick.core.model_file import as_barracuda_feeds
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.nn.layers import Swish
from rollick.nn.onnx import fields as model_file
from rollick.nn.onnx.export import check_export, export
from rollick.nn.onnx.graph import Graph
from rollick.nn.policy import Policy, PolicyDesign


def observe(sensor, batch, step):
    seen = torch.rand(batch, *sensor.shape) + 0.2
    if sensor.is_entities:
        seen[:, [0, 1, sensor.shape[0]][step] :] = 0
    return seen


def allow(branches, batch):
    masks = [torch.rand(batch, size) for size in branches]
    return torch.cat([torch.zeros(batch, 0) > 0, *(x >= x.mean(1, True) for x in masks)], 1)


@settings(max_examples=60)
@given(policies())
def test_the_model_acts_as_the_network_does(policy):
    model, spec = export(policy), policy.design.spec
    onnx.checker.check_model(model, full_check=True)
    for batch in (1, 7):
        memory = torch.zeros(batch, policy.backbone.memory_size)
        recurrent = memory[:, None]
        for step in range(3):
            seen = [observe(sensor, batch, step) for sensor in spec.sensors]
            allowed = allow(spec.actions.branches, batch)
            fed = [as_barracuda_feeds(x.numpy()) if spec.unity_package else x for x in seen]
            inputs = {f"obs_{index}": x for index, x in enumerate(fed)}
            outputs = run_model(model, action_masks=allowed, recurrent_in=recurrent, **inputs)
            wanted, memory = policy(seen, allowed, memory)
            recurrent = outputs.get("recurrent_out", recurrent)
            np.testing.assert_allclose(recurrent[:, 0], memory, atol=1e-3)
            if spec.actions.continuous:
                likeliest = outputs["deterministic_continuous_actions"]
                np.testing.assert_allclose(likeliest, policy.squash(wanted.mean), atol=1e-3)
                assert abs(outputs["continuous_actions"]).max() <= 1.000001
            for index, branch in enumerate(wanted.branches):
                likeliest = outputs["deterministic_discrete_actions"][:, index]
                np.testing.assert_allclose(
                    branch[range(batch), likeliest], branch.amax(1), atol=1e-3
                )
                assert (branch[range(batch), outputs["discrete_actions"][:, index]] > -1e7).all()


@needs_shared
def test_unity_would_load_the_models():
    paths = []

    @settings(max_examples=60)
    @given(policies())
    def save(policy):
        paths.append(Path(f"{len(paths)}.onnx"))
        paths[-1].write_bytes(export(policy))

    save()
    line = [sys.executable, "-B", SHARED / "standin/check_model.py", "--strict", *paths]
    checked = subprocess.run(line, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stdout + checked.stderr


@given(
    st.sampled_from(
        [st.integers(-9, 9), st.floats(-9, 9), st.booleans(), st.text("aé", min_size=1)]
    ).flatmap(lambda one: one | st.lists(one, min_size=1)),
    st.sampled_from(list(model_file.ELEMENTS)),
    st.lists(st.integers(0, 3), max_size=3),
)
def test_attributes_and_constants_are_written_as_onnx_writes_them(value, element, shape):
    array, graph = np.random.default_rng(0).uniform(0, 9, shape).astype(element), Graph()
    graph.value(array).op("Any", key=value)
    written = onnx.load_from_string(graph.serialize()).graph
    assert list(written.node[0].attribute) == [onnx.helper.make_attribute("key", value)]
    assert list(written.initializer) == [onnx.numpy_helper.from_array(array, "constant_0")]


def plain_policy(shape=(4,), **network):
    spec = BehaviorSpec((SensorSpec("eye", shape),), ActionSpec(2, (3,)))
    return Policy(PolicyDesign(spec, NetworkSettings(**network))).requires_grad_(False)


def test_the_model_samples_with_the_networks_odds():
    policy = plain_policy()
    policy.continuous.log_deviation.copy_(torch.tensor([0.3, 0.6]).log())
    policy.discrete.logits.bias.copy_(torch.tensor([0.1, 0.2, 0.7]).log())
    outputs = run_model(
        export(policy), obs_0=np.zeros((20000, 4)), action_masks=np.ones((20000, 3))
    )
    np.testing.assert_allclose(outputs["continuous_actions"].std(0), [0.1, 0.2], rtol=0.05)
    odds = np.bincount(outputs["discrete_actions"][:, 0]) / 20000
    np.testing.assert_allclose(odds, [0.1, 0.2, 0.7], atol=0.02)


def test_a_deterministic_model_gives_the_likeliest_action_twice_from_values_of_their_own():
    model = export(plain_policy(deterministic=True))
    outputs = run_model(model, obs_0=torch.randn(50, 4), action_masks=np.ones((50, 3)))
    for name in ("continuous_actions", "discrete_actions"):
        np.testing.assert_array_equal(outputs[name], outputs[f"deterministic_{name}"])
    nodes = onnx.load_from_string(model).graph.node
    copied = [node.input[0] for node in nodes if node.op_type == "Identity"]
    assert len(set(copied)) == len(copied) == 8
    assert not {node.op_type for node in nodes} & {"RandomNormalLike", "Multinomial"}


def test_a_wrong_graph_is_caught_at_the_start(monkeypatch):
    monkeypatch.setattr(Swish, "emit", lambda self, x: x)
    with pytest.raises(TrainingError, match="does not act as the network does"):
        check_export(plain_policy())


@pytest.mark.parametrize(
    ("side", "fitting"), [(30, "simple"), (8, "match3"), (3, "fully_connected")]
)
def test_a_picture_that_is_too_small_is_offered_an_encoder_that_fits(side, fitting):
    with pytest.raises(ConfigError, match=f"`eye`.*Set `vis_encode_type: {fitting}`"):
        plain_policy((3, side, 50), vis_encode_type="nature_cnn")
    check_export(plain_policy((3, side, 50), vis_encode_type=fitting))
