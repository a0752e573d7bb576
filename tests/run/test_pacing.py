import pytest

from rollick.run.pacing import Pacer, UpdatePlan


def planned(lag, queued, wanted, unused=0, decisions=1000):
    pacer = Pacer(lag)
    pacer.steps_queued = queued
    return pacer, pacer.plan(decisions, wanted, unused)


def test_a_learner_with_nothing_to_do_is_left_idle():
    assert planned(1, queued=0, wanted=100)[1] is None


def test_an_update_is_due_in_step_with_the_game_after_a_head_start():
    pacer, plan = planned(0.5, queued=100, wanted=100, unused=300)
    assert (plan, pacer.steps_queued) == (UpdatePlan(updates=True, stages=3), 0)
    due = [pacer.fraction_due(1000 + played) for played in (60, 130, 199, 200, 900)]
    assert due == pytest.approx([0, 0.5, 139 / 140, 1, 1])


def test_a_long_update_has_eight_stages_at_most():
    assert planned(1, queued=10_000, wanted=1)[1].stages == 8


def test_batches_are_taken_in_before_the_update_is_due():
    pacer, plan = planned(1, queued=256, wanted=266)
    assert not plan.updates
    assert pacer.fraction_due(1009) < 1 == pacer.fraction_due(1010)


def test_without_lag_the_game_waits_for_the_whole_update():
    pacer, plan = planned(0, queued=100, wanted=100)
    assert (plan.updates, pacer.fraction_due(1000)) == (True, 1)
