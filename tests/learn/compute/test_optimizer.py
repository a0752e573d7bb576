import copy
import importlib
import sys

import numpy as np
import pytest
import torch
from helpers import quick, run, weights
from probes import HYBRID, Echo

from rollick.learn.compute import optimizer
from rollick.learn.compute.kernels import native
from rollick.learn.compute.optimizer import SKIPPED, Loss, Optimizer, mean

REAL = np.ones(4, bool)


@pytest.fixture(params=["compiled", "fused", "plain"])
def adam(request, monkeypatch):
    """A network and its optimiser. The plain form is the one that runs on MPS."""
    if request.param != "compiled":
        monkeypatch.setattr(native, "HAS_VECTORS", False)
    if request.param == "plain":
        monkeypatch.setattr(optimizer, "_FUSED_DEVICES", ())
    network = torch.nn.Linear(3, 2)

    def loss(weights, x):
        return Loss(mean(network(x).square(), weights), {})

    made = Optimizer("main", loss, network)
    made.weight_decay = 0.5
    return network, made


def test_steps_are_those_of_pytorchs_adamw(adam):
    network, ours = adam
    twin = copy.deepcopy(network)
    theirs = torch.optim.AdamW(twin.parameters(), lr=0.1, weight_decay=0.5)
    for x in torch.randn(5, 4, 3):
        ours.step(0.1, REAL, x.numpy())
        theirs.zero_grad()
        twin(x).square().mean().backward()
        theirs.step()
    torch.testing.assert_close(network.state_dict(), twin.state_dict())


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
def test_a_step_that_is_not_finite_leaves_weights_and_moments_alone(adam, bad):
    _, ours = adam
    ours.step(0.1, REAL, np.ones((4, 3), np.float32))
    before = copy.deepcopy(ours.state_dict())
    ours.step(0.1, REAL, np.full((4, 3), bad, np.float32))
    torch.testing.assert_close(ours.state_dict(), before, atol=0, rtol=0)
    assert [statistic[:2] for statistic in ours.take_statistics()] == [(SKIPPED, 1)]


def remove(name, monkeypatch):
    """Take a name from PyTorch, and have the recorders imported anew."""
    importlib.import_module("rollick.learn.compute.tape")
    for module in ("tape", "cuda_graph", "dispatch"):
        monkeypatch.delitem(sys.modules, f"rollick.learn.compute.{module}", raising=False)
    if name in sys.modules:
        monkeypatch.setitem(sys.modules, name, None)
    elif name == "_schema":
        monkeypatch.setattr(torch._ops.OpOverload, name, property(), raising=False)
    else:
        monkeypatch.delattr(name)


@pytest.mark.parametrize(
    "names",
    [
        ["torch.utils._python_dispatch"],
        ["torch.utils._pytree.tree_map_only"],
        ["_schema"],
        ["torch._fused_adamw_", "torch._foreach_lerp_", "torch.utils._pytree.tree_leaves"],
    ],
    ids=" ".join,
)
def test_without_a_private_name_training_is_the_same_with_one_notice(names, monkeypatch, caplog):
    settings = quick("sac", max_steps=200, reward_signals={"extrinsic": {}, "rnd": {}})
    optimizer._warn_of_slow_steps.cache_clear()
    monkeypatch.setattr(native, "HAS_VECTORS", "torch._fused_adamw_" not in names)
    run(Echo.environment(HYBRID), settings, run_id="with")
    assert "learning is slower" not in caplog.text
    with monkeypatch.context() as patch:
        for name in names:
            remove(name, patch)
        run(Echo.environment(HYBRID), settings, run_id="without")
    assert caplog.text.count("learning is slower") == 1
    torch.testing.assert_close(weights("without"), weights("with"), atol=1e-4, rtol=1e-3)
