import numpy as np
import pytest
import torch
from helpers import quick, run
from probes import HYBRID, Echo, Look, Obey, Remember, Search

from rollick.learn.compute import capture, tape
from rollick.learn.compute.capture import Captured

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


@pytest.mark.parametrize("trainer", ["ppo", "sac"])
@pytest.mark.parametrize("probe", [Echo, Remember, Look, Search, Obey])
def test_training_on_tapes_equals_eager_training(trainer, probe, monkeypatch):
    memory = {"sequence_length": 2, "memory_size": 8} if probe is Remember else None
    settings = quick(trainer, network_settings={"memory": memory, "normalize": True}, max_steps=300)
    replays, replay = [], tape.Tape.replay
    monkeypatch.setattr(tape.Tape, "replay", lambda *both: replays.append(1) or replay(*both))
    progress = run(probe.environment(HYBRID), settings, run_id="taped").behaviors["Probe"]
    assert len(replays) >= progress.gradient_steps + progress.steps // 16 - 2
    monkeypatch.setattr(capture, "MAX_TAPES", 0)
    run(probe.environment(HYBRID), settings, run_id="eager")
    taped, eager = (
        torch.load(f"results/{name}/Probe/checkpoint.pt") for name in ("taped", "eager")
    )
    torch.testing.assert_close(taped["tensors"], eager["tensors"], atol=1e-4, rtol=1e-3)


def test_a_fault_of_the_function_itself_is_raised():
    with pytest.raises(RuntimeError, match="size"):
        Captured(lambda x: x @ torch.ones(4), CPU)(np.float32([1, 2]))
