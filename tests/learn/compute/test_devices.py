"""What can be checked of the GPU's path without one, and the path itself where there is one."""

import pytest
import torch
from helpers import behavior_settings, quick, run, score, weights
from probes import CONTINUOUS, HYBRID, Echo, Look, Obey, Remember, Search
from recordings import record

from rollick.core.errors import ConfigError
from rollick.core.specs import BehaviorSpec, SensorSpec
from rollick.learn.algorithms.registry import build_policy
from rollick.learn.compute import device_cache
from rollick.run import hardware

TRAINERS = {"ppo": quick(), "sac": quick("sac"), "poca": quick(trainer_type="poca")}
AUTO = {"trainer_type": "auto", "max_steps": 20_000}


def with_everything(trainer):
    demo = {"demo_path": record(Remember, HYBRID)}
    signals = {"extrinsic": {}, "curiosity": {}, "rnd": {}, "gail": demo | {"use_vail": True}}
    network = {"memory": {"sequence_length": 2, "memory_size": 8}, "normalize": True}
    changes = {"network_settings": network, "reward_signals": signals, "behavioral_cloning": demo}
    return TRAINERS[trainer] | changes | {"max_steps": 700}


@pytest.mark.parametrize("trainer", TRAINERS)
def test_batches_from_a_mirror_are_those_from_the_table(trainer, monkeypatch):
    run(Remember.environment(HYBRID), with_everything(trainer), run_id="buffer")
    monkeypatch.setattr(device_cache, "has_room", lambda device, size: True)
    run(Remember.environment(HYBRID), with_everything(trainer), run_id="cache")
    torch.testing.assert_close(weights("buffer"), weights("cache"), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("shape", "network", "batch", "devices"),
    [
        ((8,), {}, 64, ("cpu", "cpu")),
        ((158,), {"hidden_units": 512, "num_layers": 3}, 2048, ("cpu", "cuda")),
        ((3, 84, 84), {"vis_encode_type": "resnet"}, 64, ("cuda", "cuda")),
    ],
)
def test_devices_follow_the_size_of_the_network(shape, network, batch, devices, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(hardware, "_opened", lambda name, rank: torch.device(name))
    monkeypatch.setattr(hardware, "passes_trial", lambda device, design: True)
    spec = BehaviorSpec((SensorSpec("seen", shape),), HYBRID)
    design = build_policy(spec, behavior_settings({"network_settings": network})).design
    chosen = hardware.acting_device(None, design), hardware.learning_device(None, design, batch)
    assert tuple(device.type for device in chosen) == devices


def test_a_device_that_is_not_there_is_named():
    with pytest.raises(ConfigError, match="cannot use the device `cuda:99`"):
        run(Echo.environment(), quick(), torch_device="cuda:99")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize("probe", [Echo, Look, Search, Obey])
def test_a_gpu_learns_on_graphs(probe, trainer, caplog):
    assert score(probe.environment(HYBRID), TRAINERS[trainer], torch_device="cuda") > 0.85
    assert "CUDA graph" not in caplog.text


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("actions", [HYBRID, CONTINUOUS])
def test_a_gpu_learns_with_both_of_autos_methods(actions, caplog):
    assert score(Echo.environment(actions), AUTO, torch_device="cuda") > 0.85
    assert not caplog.text
