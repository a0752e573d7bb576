"""What the collector does about workers that never answer. No Ray is started."""

from unittest.mock import Mock

import pytest

from rollick.cluster import collector as module
from rollick.cluster.connection import Cluster
from rollick.config.load import load
from rollick.core.errors import ClusterError


@pytest.fixture
def silent(monkeypatch):
    monkeypatch.setattr(module, "RayClient", lambda *arguments: Mock())
    monkeypatch.setattr(module, "first_ready", lambda futures: None)
    collector = module.RayCollector(load(env="Basic", num_envs=2), Cluster())
    collector.decisions["Basic"] = 1000
    collector.step()
    return collector


def test_a_replacement_that_hangs_is_reported_and_tried_again_while_others_play(silent, caplog):
    silent._workers[0].attempt = 0
    for _ in range(5):
        silent._workers[1].heard_at -= 1000
        silent.step()
    assert caplog.text.count("Worker 1 was lost, and is replaced. It did not start") == 5


def test_with_no_other_worker_it_ends_the_run(silent):
    silent._workers[1].heard_at -= 1000
    with pytest.raises(ClusterError, match="No worker has started"):
        silent.step()
