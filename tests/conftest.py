import os

os.environ.setdefault("GOMP_SPINCOUNT", "10000")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Some tests import it ahead of Rollick.

import pytest
import torch
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
