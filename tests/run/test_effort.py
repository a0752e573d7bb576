import pytest
from helpers import behavior_settings
from probes import CONTINUOUS, DISCRETE, Echo

from rollick.core.specs import BehaviorSpec
from rollick.run import effort

AUTO = behavior_settings({"trainer_type": "auto"})


@pytest.mark.parametrize(
    ("cores", "speed", "wanted"),
    [(4, 100, 4), (4, 1800, 2), (1, 1800, 1), (4, 3000, 1), (4, 1e5, 0.5)],
)
def test_a_slower_game_or_another_core_leaves_time_for_more_effort(
    cores, speed, wanted, monkeypatch
):
    monkeypatch.setattr(effort, "seconds_per_step", lambda spec, settings: 0.25e-3)
    monkeypatch.setattr(effort.psutil, "cpu_count", lambda logical: cores)
    assert effort.fitting_effort(None, AUTO, speed) == wanted


@pytest.mark.parametrize(
    ("actions", "in_groups"), [(CONTINUOUS, False), (DISCRETE, False), (DISCRETE, True)]
)
def test_every_method_can_be_timed(actions, in_groups):
    assert (
        effort.seconds_per_step(BehaviorSpec(Echo.sensors, actions, in_groups=in_groups), AUTO) > 0
    )
