"""Each fault is found in a game that has it, and none in its healthy twin.

`python -m benchmarks.reliability.diagnosis flawed` trains all of the cases, with more seeds.
"""

from dataclasses import replace

import pytest
from flawed import CASES, Case, Guesser, environment, train

from rollick.evaluation.play.match import MatchRunner
from rollick.monitor.dashboard.runs import diagnose, open_run
from rollick.monitor.diagnosis.catalog import findings
from rollick.monitor.recorder.random_play import RandomPlayStats

QUICKEST = {
    "racer": 4000,
    "racer that crashes": 5000,
    "racer in millimetres": 1500,
    "racer in millimetres, normalised": 1500,
    "platformer that jumps in": 4000,
    "platformer with a far flag": 2500,
    "platformer that pays too late": 2000,
    "platformer that cannot move": 2000,
    "racer that is not put back": 2000,
    "seeker in copied areas": 2000,
    "maze that costs by the step": 4000,
    "collector that farms": 6000,
    "dodger that finds coins": 5000,
}


def faults(found):
    return [finding.code for finding in found if finding.severity == "fault"]


@pytest.mark.parametrize("name", QUICKEST)
def test_a_game_has_its_fault_and_no_other_at_any_time(name, caplog):
    case = CASES[name]._replace(steps=QUICKEST[name])
    (behavior,) = open_run(train(case)).behaviors
    assert faults(behavior.findings) == [case.fault] * bool(case.fault)
    told = [x.message for x in caplog.records if x.name.endswith(("findings", "evidence"))]
    assert len(told) == bool(case.fault)
    live = replace(behavior.evidence, state="training")
    for step in range(500, case.steps, 500):
        assert set(faults(findings(live.until(step)))) <= {case.fault}


@pytest.mark.parametrize("name", CASES)
def test_random_play_names_the_faults_that_it_can_show_and_makes_up_none(name):
    case, stats = CASES[name], {}
    for steps in MatchRunner(environment(case._replace(areas=8)), 1).steps():
        for (behavior, team), step in steps.items():
            if behavior not in stats:
                stats[behavior] = RandomPlayStats(behavior, step.spec)
            stats[behavior].add(team, step)
        if stats and stats[behavior].decisions > 4000:
            break
    found = set(faults(stats[behavior].findings()))
    if case.fault in ("late_reward", "no_choice", "never_put_back", "world_positions"):
        assert found == {case.fault}
    elif case.fault in (None, "unscaled_observation"):
        assert not found


def test_useless_inputs_and_actions_are_noted():
    found = {x.code: x for x in diagnose(train(Case(Guesser, None, 9000)))}
    assert not faults(found.values())
    assert "has always had [1] at 0.5" in found["constant_observation"].evidence
    assert found["ignored_sensor"].evidence.startswith("`Noise` has 24 values")
    assert "action 0 has been at or near +1" in found["saturated_action"].evidence
    assert "choice 2 came up" in found["unused_action"].evidence
