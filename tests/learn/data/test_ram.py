import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from helpers import blank_batch, learner_for, quick
from probes import HYBRID

from rollick.checkpoints.start.plan import plan_start
from rollick.config.load import load
from rollick.core.errors import ConfigError
from rollick.core.specs import BehaviorSpec, SensorSpec
from rollick.learn.data.buffers import SequenceBuffer
from rollick.learn.data.ram import free_ram
from rollick.run.remote.server import LearnerServer

STEP_BYTES = 40_000
WIDE, NARROW = (BehaviorSpec((SensorSpec("seen", (n,)),), HYBRID) for n in (STEP_BYTES // 4, 3))
AUTO_WITH_PPO = {"trainer_type": "auto", "reward_signals": {"extrinsic": {}, "rnd": {}}}


@pytest.fixture(autouse=True)
def ram(monkeypatch):
    memory = SimpleNamespace(available=4 * 10**9)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    return memory


def start(*behaviors, spec=WIDE):
    settings = load({"behaviors": {f"B{i}": x for i, x in enumerate(behaviors)}}, seed=1).seeded()
    server = LearnerServer()
    for name in settings.behaviors:
        server.add_behavior(plan_start(name, spec, settings), settings, Path("replay.pt"))


def with_buffer(trainer, steps):
    settings = quick("sac" if trainer == "sac" else "ppo", trainer_type=trainer, max_steps=10**9)
    return settings | {"hyperparameters": {"buffer_size": steps}}


def suggestion(refusal):
    return int(re.search(r"`buffer_size: (\d+)`", str(refusal.value))[1])


@pytest.mark.parametrize("trainer", ["ppo", "poca", "sac"])
@pytest.mark.parametrize("behaviors", [1, 3])
def test_the_suggested_size_passes_for_every_behavior_and_is_not_far_too_small(trainer, behaviors):
    with pytest.raises(ConfigError, match=r"`B0`\. .* 4\.0 GB of RAM are free") as refusal:
        start(*[with_buffer(trainer, 10**8)] * behaviors)
    start(*[with_buffer(trainer, suggestion(refusal))] * behaviors)
    with pytest.raises(ConfigError):
        start(*[with_buffer(trainer, 3 * suggestion(refusal))] * behaviors)


def test_buffers_that_fit_one_by_one_are_refused_together():
    large = with_buffer("sac", 2 * 10**9 // STEP_BYTES)
    start(large)
    with pytest.raises(ConfigError, match=r"`B1`\. .* other behaviors need 2\.\d GB") as refusal:
        start(large, large)
    start(large, with_buffer("sac", suggestion(refusal)))


def test_the_steps_on_their_way_to_ppos_buffer_count():
    start(with_buffer("sac", 10**9 // STEP_BYTES))
    with pytest.raises(ConfigError, match=r"open trajectories need 6\.0 GB"):
        start(with_buffer("ppo", 10**9 // STEP_BYTES))


def test_a_small_run_starts_on_a_machine_that_is_nearly_full(ram):
    ram.available = 10**8
    start(quick(), quick("sac"), quick(trainer_type="poca"), spec=NARROW)


def test_a_plugins_buffer_is_checked_too():
    pictures = np.empty((0, 3, 84, 84), np.uint8)
    with pytest.raises(ConfigError, match=r"21,180\.5 GB, at 21,180 bytes") as refusal:
        SequenceBuffer(pictures, 10**9, 1)
    assert len(SequenceBuffer(pictures, suggestion(refusal), 1).columns) == 100_000


@pytest.mark.parametrize(
    "settings",
    [
        {"network_settings": {"hidden_units": 12800}},
        {"network_settings": {"hidden_units": 1280000}},
        {"network_settings": {"memory": {"memory_size": 128000}}},
        {"reward_signals": {"rnd": {"network_settings": {"hidden_units": 128000}}}},
    ],
)
def test_a_huge_network_is_refused(settings):
    with pytest.raises(ConfigError, match=r"`B0`\. Its networks are too large .* `hidden_units`"):
        start(settings, spec=NARROW)


def test_auto_counts_the_steps_of_many_agents_and_advises_no_setting_that_it_ignores(ram):
    start(AUTO_WITH_PPO)
    ram.available = 10**9
    with pytest.raises(ConfigError, match=r"need 1\.4 GB.* Close other programs") as refusal:
        start(AUTO_WITH_PPO)
    assert "buffer_size" not in str(refusal.value)


def test_autos_window_is_no_larger_than_was_reserved():
    learner = learner_for(WIDE, AUTO_WITH_PPO | {"effort": 0.1})
    learner.steps_unused = -2000  # As if very many agents had ended their trajectories at once.
    batch = blank_batch(learner, 16)
    for _ in range(3):
        learner.add_batch(batch)
        learner.rollouts.begin_update()
    assert sum(x.steps for x in learner.rollouts.state_dict()["rollouts"]) == batch.steps > 3000


@pytest.mark.parametrize(
    ("files", "free"),
    [
        ({}, 4 * 10**9),
        ({"memory.max": "max", "memory.current": "5", "memory.stat": "inactive_file 0"}, 4 * 10**9),
        ({"memory.max": "900", "memory.current": "500", "memory.stat": "inactive_file 30"}, 430),
        (
            {
                "memory/memory.limit_in_bytes": "900\n",
                "memory/memory.usage_in_bytes": "500\n",
                "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 30\n",
            },
            430,
        ),
    ],
)
def test_a_containers_limit_counts(files, free):
    Path("memory").mkdir()
    for name, text in files.items():
        Path(name).write_text(text)
    assert free_ram(Path()) == free
