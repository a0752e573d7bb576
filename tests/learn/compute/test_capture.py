import itertools

import numpy as np
import pytest
import torch
from helpers import quick, run
from probes import HYBRID, Echo, Look, Obey, Remember, Search
from torch.nn import functional

from rollick.learn.compute import capture
from rollick.learn.compute.capture import Captured
from rollick.learn.data.tree import as_tensors

CPU = torch.device("cpu")


def test_a_replay_follows_inputs_and_weights_and_runs_no_python():
    weight, calls = torch.ones(3), []

    def function(x):
        calls.append(x)
        return (x * weight).sum()

    captured = Captured(function, CPU)
    assert captured(np.float32([1, 2, 3])) == 6
    weight *= 2
    assert captured(np.float32([1, 1, 1])) == 6
    assert len(calls) == 1
    assert captured(np.float32([5])) == 30


def test_a_function_that_reads_a_number_is_called_each_time():
    captured = Captured(lambda x: x * 2 if x.sum() > 0 else x, CPU)
    assert [captured(np.float32([x])).item() for x in (1, -1, 3)] == [2, -1, 6]


def test_a_gradient_penalty_replays():
    network = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.SiLU(), torch.nn.Linear(8, 1))

    def gradients(x):
        x = x.detach().requires_grad_()
        (slope,) = torch.autograd.grad(network(x).sigmoid().sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), network[0].weight)[0]

    captured = Captured(gradients, CPU)
    for x in np.random.default_rng(0).random((3, 5, 3), np.float32):
        torch.testing.assert_close(captured(x), gradients(torch.from_numpy(x)))
    assert all(captured.tapes.values())


@pytest.mark.parametrize(
    ("trainer", "probe"),
    [*itertools.product(["ppo", "sac", "auto"], [Echo, Remember, Look, Search]), ("ppo", Obey)],
)
def test_each_replay_in_training_equals_the_eager_call(trainer, probe, monkeypatch):
    """Whole runs would drift apart, since Adam magnifies the rounding of a gradient that is 0."""
    memory = {"sequence_length": 2, "memory_size": 8} if probe is Remember else None
    network = {"memory": memory, "normalize": True, "hidden_units": 16}
    call, compared = Captured.__call__, []

    def both(self, *arguments):
        taped = call(self, *arguments)
        eager = self._function(*as_tensors(arguments, CPU))
        torch.testing.assert_close(taped, eager, atol=1e-4, rtol=1e-3)
        assert self.tapes
        assert all(self.tapes.values())
        compared.append(self)
        return taped

    monkeypatch.setattr(Captured, "__call__", both)
    if trainer == "auto":
        settings = {"trainer_type": "auto", "max_steps": 2200 if memory else 1100}
    else:
        settings = quick(trainer, max_steps=300)
    done = run(probe.environment(HYBRID), settings | {"network_settings": network})
    assert len(compared) > done.behaviors["Probe"].gradient_steps > 0


def test_a_function_that_writes_a_lasting_tensor_does_so_once_a_call():
    total = torch.zeros(2)
    captured = Captured(lambda x: total.add_(x).sum(), CPU)
    assert [captured(np.float32([1, 2])).item() for _ in range(3)] == [3, 6, 9]


def test_batch_norm_counts_each_batch_once():
    layer, x = torch.nn.BatchNorm1d(1, affine=False), np.float32([[1], [3]])
    Captured(lambda x: functional.batch_norm(x, *list(layer.buffers())[:2], training=True), CPU)(x)
    assert layer.running_mean.item() == pytest.approx(0.2)


def test_a_shape_gives_the_same_bits_however_many_came_before(monkeypatch):
    monkeypatch.setattr(capture, "MAX_TAPES", 2)
    captured = Captured(lambda x: x.tanh().exp().sum(), CPU)
    inputs = [np.random.default_rng(size).random(size, np.float32) for size in range(50, 56)]
    forwards = [captured(x).item() for x in inputs]
    assert [captured(x).item() for x in reversed(inputs)] == forwards[::-1]
    assert len(captured.tapes) == 2


def test_a_fault_of_the_function_itself_is_raised():
    with pytest.raises(RuntimeError, match="size"):
        Captured(lambda x: x @ torch.ones(4), CPU)(np.float32([1, 2]))
