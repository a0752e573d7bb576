"""The CPU stands in for a GPU here, with faults put into it."""

import pytest
import torch

from rollick.cli import doctor, gpu_trial
from rollick.cli.gpu_trial import agrees_with_cpu
from rollick.cli.main import main
from rollick.learn.compute.tape import Tape

CPU = torch.device("cpu")


@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_a_sound_device_passes_in_silence(name, caplog):
    if name == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    assert agrees_with_cpu(torch.device(name))
    assert not caplog.text


def test_a_replay_that_ignores_its_inputs_fails(monkeypatch):
    monkeypatch.setattr(Tape, "replay", lambda self, arrays: self.result)
    assert not agrees_with_cpu(CPU)


@pytest.mark.parametrize(("stand_in", "line"), [("cpu", "ok      "), ("meta", "PROBLEM ")])
def test_the_doctor_tells_of_a_gpu_that_cannot_compute(stand_in, line, monkeypatch, capsys):
    monkeypatch.setattr(doctor, "free_addresses", lambda host, port: [])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Card")
    monkeypatch.setattr(
        gpu_trial, "agrees_with_cpu", lambda device: agrees_with_cpu(torch.device(stand_in))
    )
    assert main(["doctor"]) == (stand_in == "meta")
    assert f"{line} GPU: Card" in capsys.readouterr().out
