from typing import NamedTuple

import pytest
from probes import CONTINUOUS, DISCRETE

from rollick.core.specs import ActionSpec
from rollick.learn import auto


class Method(NamedTuple):
    """A way for `auto` to learn, and the steps in which that learns a probe."""

    actions: ActionSpec
    steps: int


@pytest.fixture
def with_ppo(monkeypatch):
    """Have `auto` choose PPO, as it does for agents that are far slower to train than a probe."""
    monkeypatch.setattr(auto, "_suits_replay", lambda spec, settings: False)


@pytest.fixture(params=["ppo", "discrete", "continuous"])
def method(request):
    if request.param == "ppo":
        request.getfixturevalue("with_ppo")
        return Method(DISCRETE, 8000)
    return Method(DISCRETE, 4000) if request.param == "discrete" else Method(CONTINUOUS, 2000)
