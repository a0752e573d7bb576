"""The CPU stands in for a GPU here, with faults put into it."""

import pytest
import torch
from helpers import behavior_settings, design_for
from probes import HYBRID

from rollick.core.specs import BehaviorSpec, SensorSpec
from rollick.learn.compute.capture import Captured
from rollick.learn.compute.tape import Tape
from rollick.run import hardware
from rollick.run.device_check import passes_trial

SENSORS = (
    SensorSpec("vector", (4,)),
    SensorSpec("camera", (3, 20, 20), bytes=True),
    SensorSpec("entities", (3, 5)),
)


@pytest.fixture
def design(monkeypatch):
    monkeypatch.setattr(Captured, "eager_devices", set())
    network = {"memory": {"sequence_length": 2, "memory_size": 8}}
    settings = behavior_settings({"network_settings": network})
    return design_for(BehaviorSpec(SENSORS, HYBRID), settings)


def test_a_sound_device_passes_in_silence(design, caplog):
    assert passes_trial(hardware.CPU, design)
    assert not caplog.text
    assert not Captured.eager_devices


def test_a_replay_that_ignores_its_inputs_is_given_up_with_one_notice(design, monkeypatch, caplog):
    monkeypatch.setattr(Tape, "replay", lambda self, arrays: self.result)
    assert passes_trial(hardware.CPU, design)
    assert passes_trial(hardware.CPU, design)
    assert caplog.text.count("learns more slowly") == 1
    double = Captured(lambda x: 2 * x, hardware.CPU)
    assert [double(torch.tensor([x]).numpy()).item() for x in (1.0, 2.0)] == [2, 4]


@pytest.mark.parametrize("opened", [None, torch.device("meta")])
def test_a_gpu_that_cannot_compute_gives_way_to_the_cpu(opened, design, monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(hardware, "_opened", lambda name, rank: opened)
    assert hardware.learning_device(None, design, 10**4) == hardware.CPU
    assert caplog.text.count("the CPU is used instead") == 1
