"""What can be checked of the GPU's path without one, and the path itself where there is one."""

import pytest
import torch
from helpers import behavior_settings, design_for, quick, run, score, weights
from probes import CONTINUOUS, HYBRID, Echo, Look, Obey, Remember, Search
from recordings import record

import rollick
from rollick.adapters.loading import load_game
from rollick.core.errors import ConfigError
from rollick.core.specs import BehaviorSpec, SensorSpec
from rollick.learn.compute import device_cache
from rollick.run import hardware

TRAINERS = {"ppo": quick(), "sac": quick("sac"), "poca": quick(trainer_type="poca")}
AUTO = {"trainer_type": "auto", "max_steps": 20_000}
EVERY_TRAINER = TRAINERS | {"auto": AUTO}
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def with_everything(trainer):
    demo = {"demo_path": record(Remember, HYBRID)}
    signals = {"extrinsic": {}, "curiosity": {}, "rnd": {}, "gail": demo | {"use_vail": True}}
    network = {"memory": {"sequence_length": 2, "memory_size": 8}, "normalize": True}
    changes = {"network_settings": network, "reward_signals": signals, "behavioral_cloning": demo}
    return EVERY_TRAINER[trainer] | changes | {"max_steps": 1200 if trainer == "auto" else 700}


@pytest.mark.parametrize("trainer", EVERY_TRAINER)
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
    spec = BehaviorSpec((SensorSpec("seen", shape),), HYBRID)
    design = design_for(spec, behavior_settings({"network_settings": network}))
    chosen = hardware.acting_device(None, design), hardware.learning_device(None, design, batch)
    assert tuple(device.type for device in chosen) == devices


@pytest.mark.parametrize("stand_in", ["cuda:99", "meta"])
def test_a_gpu_that_cannot_compute_gives_way_to_the_cpu(stand_in, monkeypatch, caplog):
    opened = hardware._opened
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(hardware, "_opened", lambda name, rank: opened(stand_in, rank))
    design = design_for(BehaviorSpec((SensorSpec("seen", (8,)),), HYBRID), behavior_settings({}))
    assert hardware.learning_device(None, design, 10**4) == hardware.CPU
    assert caplog.text.count("the CPU is used instead") == 1


def test_a_device_that_is_not_there_is_named():
    with pytest.raises(ConfigError, match="cannot use the device `cuda:99`"):
        run(Echo.environment(), quick(), torch_device="cuda:99")


@needs_gpu
@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize("probe", [Echo, Look, Search, Obey])
def test_a_gpu_learns_on_graphs(probe, trainer, caplog):
    assert score(probe.environment(HYBRID), TRAINERS[trainer], torch_device="cuda") > 0.85
    assert "CUDA graph" not in caplog.text


@needs_gpu
@pytest.mark.parametrize("actions", [HYBRID, CONTINUOUS])
@pytest.mark.parametrize("network", [{}, {"memory": {"sequence_length": 2, "memory_size": 8}}])
def test_a_gpu_learns_with_both_of_autos_methods(actions, network, caplog):
    settings = AUTO | {"network_settings": network}
    assert score(Echo.environment(actions), settings, torch_device="cuda") > 0.85
    assert not caplog.text


@needs_gpu
@pytest.mark.parametrize("trainer", EVERY_TRAINER)
def test_a_gpu_trains_every_network_with_memory_signals_and_recordings(trainer, caplog):
    settings = with_everything(trainer)
    run(Remember.environment(HYBRID), settings | {"max_steps": 1}, run_id="new")
    caplog.clear()
    run(Remember.environment(HYBRID), settings, run_id="trained", torch_device="cuda")
    new, trained = weights("new")["Probe"], weights("trained")["Probe"]
    moved = {name.split(".")[0] for name in new if not torch.equal(new[name], trained[name])}
    assert moved >= {"policy", "curiosity", "gail", "rnd"}
    assert not caplog.text


@needs_gpu
@pytest.mark.parametrize(
    "game", ["3DBall", "GridWorld", "DungeonEscape", "Sorter", "Match3VisualObs"]
)
def test_a_gpu_gives_one_result_for_one_seed_across_a_resume(game):
    def train(run_id, max_steps, **flags):
        settings = AUTO | {"max_steps": max_steps, "checkpoint_interval": 1400}
        run(load_game(game, 4, 1), settings, run_id=run_id, torch_device="cuda", **flags)

    train("whole", 2800)
    train("broken", 1400)
    train("broken", 2800, resume=True)
    torch.testing.assert_close(weights("broken"), weights("whole"), atol=0, rtol=0)


@needs_gpu
@pytest.mark.parametrize("devices", [("cuda", "cpu"), ("cpu", "cuda")])
@pytest.mark.parametrize("trainer", EVERY_TRAINER)
def test_a_run_goes_on_on_another_device(trainer, devices):
    memory = {"network_settings": {"memory": {"sequence_length": 4, "memory_size": 8}}}
    for index, device in enumerate(devices):
        settings = EVERY_TRAINER[trainer] | memory | {"max_steps": 1200 * (1 + index)}
        results = run(load_game("Hallway", 4, 1), settings, torch_device=device, resume=index > 0)
    assert results.behaviors["Hallway"].steps >= 2400
    assert results.behaviors["Hallway"].gradient_steps


@needs_gpu
def test_a_gpu_acts_while_another_process_learns_on_it(monkeypatch):
    monkeypatch.setattr(hardware, "_PRODUCTS_FOR_A_GPU", 0)
    allocations = torch.cuda.memory_stats().get("allocation.all.allocated", 0)
    results = rollick.train({"default_settings": AUTO}, env="Basic", torch_device="cuda", seed=1)
    assert results.behaviors["Basic"].mean_reward > 0.85
    assert torch.cuda.memory_stats()["allocation.all.allocated"] > allocations
    assert rollick.evaluate(results.folder, env="Basic", seed=1)["Basic"]["score"] > 0.85
    assert results.behaviors["Basic"].score > 0.85
