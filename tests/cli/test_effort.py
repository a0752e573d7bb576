import pytest
from helpers import behavior_settings
from probes import CONTINUOUS, DISCRETE, Echo

from rollick.cli import effort
from rollick.core.specs import BehaviorSpec

AUTO = behavior_settings({"trainer_type": "auto"})


@pytest.mark.parametrize(
    ("cores", "speed", "wanted"),
    [(4, 100, 4), (4, 1800, 2), (1, 1800, 1), (4, 3000, 1), (4, 1e5, 1)],
)
def test_a_slower_game_or_another_core_leaves_time_for_more_effort(
    cores, speed, wanted, monkeypatch
):
    monkeypatch.setattr(effort, "seconds_per_step", lambda spec, settings: 0.25e-3)
    monkeypatch.setattr(effort.psutil, "cpu_count", lambda logical: cores)
    assert effort.fitting_effort(BehaviorSpec(Echo.sensors, CONTINUOUS), AUTO, speed) == wanted


def test_a_very_slow_game_gets_more_effort_only_where_that_pays():
    specs = (BehaviorSpec(Echo.sensors, actions) for actions in (CONTINUOUS, DISCRETE))
    assert [effort.fitting_effort(spec, AUTO, 1) for spec in specs] == [4, 1]
