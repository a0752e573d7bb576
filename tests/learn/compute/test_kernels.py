"""Each compiled kernel against eager PyTorch, on any shapes and layouts."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional

from rollick.learn.compute import tape
from rollick.learn.compute.kernels import formulas, lowering, native, program
from rollick.learn.compute.kernels.program import Program
from rollick.run.hardware import using_threads

pytestmark = pytest.mark.skipif(not native.HAS_VECTORS, reason="It needs a processor with AVX2.")

SIZES = st.sampled_from([1, 2, 3, 7, 8, 16, 17, 40])
ORDERS = st.permutations(range(3))
OF_ONE = {
    "linear": lambda x: (3 - x) / 2 + (-x).square() + x.pow(1) + 2 / (x.abs() + 1),
    "curves": lambda x: x.exp() + x.tanh() + x.sigmoid() + (x.abs() + 1).sqrt() + x.detach().ceil(),
    "activations": lambda x: functional.silu(x) + x.relu() + functional.leaky_relu(x, 0.2),
    "softplus": lambda x: functional.softplus(9 * x),
    "clamp": lambda x: x.clamp(-0.5, 0.7) + x.clamp(min=0.1),
    "sums": lambda x: x.sum() + x.sum(0) + x.sum((0, 2), keepdim=True) + x.mean(-1, keepdim=True),
    "extremes": lambda x: x * x.detach().amax(1, keepdim=True) + x.detach().amin(0) + x.mean(),
    "max": lambda x: x.max(2).values + x.max(2).indices.float().detach(),
    "choice": lambda x: x.gather(1, x.argmax(1, keepdim=True)),
    "softmax": lambda x: x.softmax(1) + (30 * x).log_softmax(2) / 30,
    "layer norm": lambda x: functional.layer_norm(x + torch.arange(x.shape[2]), x.shape[-1:]),
    "copies": lambda x: torch.zeros_like(x).copy_(x.clone()).mul_(2) + (x > 0).float(),
    "pieces": lambda x: torch.cat([x[:, ::2], x[:, :0], torch.stack([x[:, 0], x[:, -1]], 1)], 1),
}
OF_TWO = {
    "arithmetic": lambda a, b: a.add(b, alpha=2) - a * b + a / (b.abs() + 1),
    "fused": lambda a, b: a.addcmul(a, b, value=0.5) + a.lerp(b, 0.3) + a.lerp(b, 0.9),
    "order": lambda a, b: a.maximum(b) + 2 * a.minimum(b) + torch.where(a > b, a, 0.5),
    "flags": lambda a, b: a * (a <= b).logical_and(b >= 0) + b.masked_fill(b < 0, 3) * (a == a),
}


def with_gradients(function):
    """Give a function's result, and the gradients of a sum in which each number counts apart."""

    def differentiated(*inputs):
        inputs = [x.detach().requires_grad_() for x in inputs]
        y = function(*inputs)
        weights = torch.linspace(-1, 2, y.numel()).view(y.shape)
        return y.detach(), *torch.autograd.grad((y * weights).sum(), inputs)

    return differentiated


def check(function, *shapes, tolerance=2e-4):
    """Record on some numbers, and replay on others."""
    rng = np.random.default_rng(0)
    first, second = ([rng.standard_normal(x, np.float32) for x in shapes] for _ in range(2))
    _, recorded = tape.TapeRecorder()(function, tuple(first))
    expected = function(*map(torch.from_numpy, second))
    torch.testing.assert_close(recorded.replay(second), expected, atol=tolerance, rtol=tolerance)
    return recorded


@pytest.mark.parametrize("name", OF_ONE)
@settings(max_examples=6)
@given(shape=st.tuples(SIZES, SIZES, SIZES), order=ORDERS)
def test_an_operator_and_its_gradient_are_pytorchs(name, shape, order):
    check(with_gradients(lambda x: OF_ONE[name](x.permute(order))), shape, tolerance=2e-3)


@pytest.mark.parametrize("name", OF_TWO)
@settings(max_examples=6)
@given(shape=st.tuples(SIZES, SIZES, SIZES), order=ORDERS, spread=st.sets(st.integers(0, 2)))
def test_operands_broadcast_in_any_layout(name, shape, order, spread):
    other = [1 if axis in spread else shape[old] for axis, old in enumerate(order)]
    check(with_gradients(lambda a, b: OF_TWO[name](a.permute(order), b)), shape, other)


@settings(max_examples=25)
@given(
    batch=st.integers(1, 3),
    sizes=st.lists(st.sampled_from([1, 5, 6, 16, 33, 64, 83, 300]), min_size=3, max_size=3),
)
def test_products_and_their_gradients_are_pytorchs(batch, sizes):
    rows, depth, columns = sizes

    def both(x, weights, bias):
        return bias.baddbmm(x, weights.mT) + functional.linear(x[0], weights[0], bias)

    shapes = ((batch, rows, depth), (batch, columns, depth), (columns,))
    check(with_gradients(both), *shapes, tolerance=1e-3)


@settings(max_examples=20)
@given(
    channels=st.tuples(st.sampled_from([1, 3, 16]), st.sampled_from([1, 8, 35])),
    sides=st.tuples(st.integers(4, 11), st.integers(4, 11)),
    kernel=st.integers(1, 4),
    stride=st.integers(1, 3),
    padding=st.integers(0, 1),
    layout=st.sampled_from([torch.contiguous_format, torch.channels_last]),
)
def test_convolutions_and_their_gradients_are_pytorchs(
    channels, sides, kernel, stride, padding, layout
):
    def convolve(x, weight, bias):
        return functional.conv2d(x.contiguous(memory_format=layout), weight, bias, stride, padding)

    inputs, outputs = channels
    shapes = ((3, inputs, *sides), (outputs, inputs, kernel, kernel), (outputs,))
    check(with_gradients(convolve), *shapes, tolerance=1e-3)


def test_the_cases_above_reach_every_formula_and_rule(monkeypatch):
    reached = set()

    def lower(op, *rest):
        if launches := lowering.lower(op, *rest):
            reached.update({op.overloadpacket.__name__.rstrip("_"), op.__name__})
        return launches

    monkeypatch.setattr(tape, "lower", lower)
    for function in OF_ONE.values():
        check(with_gradients(function), (3, 4, 5))
    for function in OF_TWO.values():
        check(with_gradients(function), (3, 4), (3, 4))
    unreached = {*formulas.FORMULAS, *lowering._RULES} - reached
    products = {"mm.default", "bmm.default", "addmm.default", "baddbmm.default", "dot"}
    assert unreached <= products | {"convolution", "convolution_backward", "nan_to_num"}


@pytest.mark.parametrize(
    "function",
    [
        *(torch.exp, torch.tanh, torch.sigmoid, torch.relu, torch.nan_to_num, functional.softplus),
        lambda x: x.clamp(-1, 1),
        lambda x: x.view(-1, 2).amax(1),
        lambda x: x.view(-1, 2).argmax(1),
        lambda x: x.view(-1, 2).log_softmax(1),
    ],
)
def test_extreme_numbers_give_what_they_do_in_pytorch(function):
    """A gradient step is skipped if it is not finite, so no kernel may swallow a NaN."""
    x = np.float32([np.nan, 1, 2, np.nan, np.inf, 0, -np.inf, 3, -1e8, 1e-4, 95, -95, 4, 4])
    found, recorded = tape.TapeRecorder()(function, (x,))
    assert [type(call) for call in recorded.calls] == [Program]
    torch.testing.assert_close(found, function(torch.from_numpy(x)), equal_nan=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: 2 * functional.huber_loss(x, 3 * x, reduction="sum") + x,
        lambda x: functional.mse_loss(x, 3 * x),
        lambda x: ((x > 9).amax(1), (x > 9).max(1).indices, (x.abs() + 1).byte().amin(1)),
        lambda x: functional.softplus(x - 20).log(),
        lambda x: x.sum().softmax(0),
        lambda x: torch.cat([x, x], out=torch.empty_like(x).repeat(2, 1)),
        lambda x: functional.conv2d(x.abs().byte()[None, None], torch.ones(1, 1, 2, 2).byte()),
    ],
)
def test_what_a_plugin_may_do_is_replayed_rightly(function):
    check(function, (16, 16))


def test_an_index_out_of_range_gives_nan():
    inputs = (np.float32([[1, 2]]), np.int64([[1]]))
    _, recorded = tape.TapeRecorder()(lambda x, index: x.gather(1, index), inputs)
    assert recorded.replay([inputs[0], np.int64([[2]])]).isnan()


def test_large_integers_stay_exact():
    found, _ = tape.TapeRecorder()(lambda x: torch.cat([x + 1, x]), (np.int64([2**40 + 1]),))
    assert found.tolist() == [2**40 + 2, 2**40 + 1]


def test_threads_share_the_work_and_change_no_bit(monkeypatch):
    monkeypatch.setattr(program, "_WORK_PER_PART", 10)
    step = with_gradients(lambda x, w: functional.conv2d(x, w).flatten(1).log_softmax(1))
    results = []
    for threads in (1, 3):
        with using_threads(threads):
            recorded = check(step, (9, 3, 8, 8), (5, 3, 3, 3))
        for _ in range(20):
            results.append([x.clone() for x in recorded.replay(recorded.inputs)])
    assert any(len(parts) == 3 for parts in recorded.calls[0]._parts)
    for result in results:
        torch.testing.assert_close(result, results[0], atol=0, rtol=0)


@pytest.mark.skipif(native.LANES == 8, reason="on this processor, the other tests run those")
def test_the_kernels_for_avx2_are_right_too():
    """Most users' processors have half the lanes and registers of one with AVX-512."""
    script = f"""
import pytest
from llvmlite import binding
features = binding.get_host_cpu_features()
features.update({{name: False for name in features if name.startswith(("avx512", "avx10"))}})
binding.get_host_cpu_features, binding.get_host_cpu_name = lambda: features, lambda: "haswell"
from rollick.learn.compute.kernels import native
assert native.LANES == 8
raise SystemExit(pytest.main([{__file__!r}, "-n0", "-k", "products or convolutions or reach"]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert not done.returncode, done.stdout
