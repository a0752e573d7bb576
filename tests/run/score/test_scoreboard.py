"""Choosing the best model, rating against fixed players, and when to stop: as pure rules."""

import numpy as np
import pytest
from helpers import episodes

from rollick.config.load import load
from rollick.core.episodes.score import Measurement, Score
from rollick.core.episodes.table import Ending, EpisodeTable
from rollick.run.episodes import Arrivals, EpisodeLog
from rollick.run.score import ending
from rollick.run.score.ladder import Ladder
from rollick.run.score.scoreboard import Candidate, Leader, Scoreboard, Snapshot


def leader_of(truths, rng, count=50):
    leader = Leader()
    for step, truth in enumerate(truths):
        leader.offer(Candidate(Snapshot(step, 0, {}), Score.of(rng.normal(truth, 1, count))))
    return leader.candidate


def test_the_best_of_many_equal_tries_has_an_honest_interval():
    rng = np.random.default_rng(0)
    scores = [leader_of([0] * 60, rng).score for _ in range(200)]
    assert np.mean([x.low <= 0 <= x.high for x in scores]) > 0.93


def test_a_slow_rise_leads_to_a_late_model_and_a_slow_fall_does_not():
    rng, rise = np.random.default_rng(0), np.linspace(0, 1, 40)
    assert np.mean([leader_of(rise, rng).snapshot.step for _ in range(100)]) > 35
    assert np.mean([leader_of(rise[::-1], rng).snapshot.step for _ in range(100)]) < 10


def test_the_log_waits_for_long_episodes_but_not_for_one_that_is_stuck():
    def settled(open_count):
        log, times = EpisodeLog(), np.arange(1, 101)
        playing = episodes(np.zeros(open_count), began=0, ended=101, endings=Ending.OPEN)
        log.add(episodes(np.ones(100), began=times, ended=times + 1), playing, 101)
        return log.count

    assert (settled(1), settled(30)) == (101, 0)


def test_a_glitch_is_left_out_but_a_jackpot_that_comes_again_is_not():
    log, times = EpisodeLog(), np.arange(100)
    for start in (0, 100):
        returns = np.where(times == 50, 1e6, 1)
        log.add(episodes(returns, began=start + times, ended=start + times), EpisodeTable(), 200)
    assert (log.count, log.settled.totals.max()) == (199, 1e6)


def test_a_few_flawless_episodes_leave_doubt_and_many_do_not():
    log, margins = EpisodeLog(), []
    for index, returns in enumerate([[100] * 9 + [20]] + [[100] * 10] * 12):
        times = 10 * index + np.arange(10)
        log.add(episodes(returns, began=times, ended=times), EpisodeTable(), times[-1])
        log.take_cohort(10_000, 10_000)
        margins.append(log.score(episodes([100] * 3)).margin)
    assert margins[3] > 10
    assert margins[-1] == 0


def test_beating_its_own_past_does_not_raise_a_model_that_is_no_better_against_chance():
    ladder, against_random = Ladder(1200), np.tile([1.0, 1, 1, 0], 50)
    for step in (10, 20, 40, 80, 160):
        past = dict.fromkeys(ladder.frozen_players("A"), np.ones(200))
        score = ladder.rate({"random": against_random} | past)
        ladder.freeze_if_due("A", step, b"", score.value)
    assert score.value == pytest.approx(1200 + 400 * np.log10(3), abs=5)


def test_a_model_that_always_beats_chance_is_told_apart_by_its_past():
    ladder, ratings = Ladder(1200), []
    for step in (10, 20, 40):
        past = dict.fromkeys(list(ladder.frozen_players("A"))[-1:], np.tile([1.0, 1, 1, 0], 50))
        ratings.append(ladder.rate({"random": np.ones(200)} | past).value)
        ladder.freeze_if_due("A", step, b"", ratings[-1])
    assert (np.diff(ratings) > 120).all()


def stop_of(skill, noise=0.01, ceiling=np.inf):
    """Give the step at which a run would end whose score is `skill(step)`, or None."""
    rng, curve, step = np.random.default_rng(0), [], 500
    while (step := round(1.08 * step)) < 5_000_000:
        curve.append(Measurement(step, Score(skill(step) + rng.normal(0, noise), noise, 0, 100)))
        is_due = step >= ending.LEAST_STEPS and ending.has_risen(curve, skill(0))
        if is_due and ending.has_levelled_off(curve, skill(0), ceiling):
            return step
    return None


@pytest.mark.parametrize("noise", [0.005, 0.03])
@pytest.mark.parametrize(
    "skill",
    [lambda x: 1 - np.exp(-x / 50_000), lambda x: 1 / (1 + np.exp(10 - x / 20_000))],
    ids=["smooth", "late"],
)
def test_it_stops_soon_after_a_curve_has_given_nearly_all(skill, noise):
    stop = stop_of(skill, noise)
    assert skill(stop / 4) < 0.95 * skill(3 * stop) <= skill(stop)


def test_it_does_not_stop_a_curve_that_keeps_rising_or_has_not_begun_to():
    assert stop_of(lambda step: np.sqrt(step / 1e6)) is None
    assert stop_of(lambda step: -1 + 0.01 * (step > 10_000), noise=0.001) is None


def test_an_unlucky_start_is_no_rise():
    curve = [Measurement(1000 * index, Score(0.7, 0.1, 0.2, 100)) for index in range(1, 50)]
    assert ending.has_risen(curve, 0.4, baseline_error=0.01)
    assert not ending.has_risen(curve, 0.4, baseline_error=0.2)


def test_it_does_not_stop_as_a_curve_takes_off():
    def curve(last):
        values = [1] * 99 + [last]
        return [
            Measurement(1000 * (1 + i), Score(x, 0.01, 0.02, 100)) for i, x in enumerate(values)
        ]

    assert ending.has_levelled_off(curve(1), 0, np.inf)
    assert not ending.has_levelled_off(curve(1.5), 0, np.inf)


def test_a_rise_on_top_of_a_large_reward_counts():
    assert stop_of(lambda step: 10 + min(0.7, step / 20_000)) < 50_000


def test_a_dip_is_waited_out_unless_nothing_is_left_to_gain():
    def skill(step):
        return min(1, step / 25_000) - 0.5 * (step > 35_000)

    assert stop_of(skill) > 70_000
    assert stop_of(skill, ceiling=1) < 55_000


@pytest.mark.parametrize(
    ("later", "leads"),
    [
        (Arrivals(0.97, 0.2, 200), True),
        (Arrivals(0.97, 0.05, 200), False),
        (Arrivals(1, 0.2, 4), False),
        (Arrivals(0.7, 0.2, 2000), False),
    ],
    ids=["surer and quicker", "earns more slowly", "by luck", "still misses often"],
)
def test_a_later_model_that_arrives_leads_a_dawdler_with_a_higher_score(later, leads):
    leader, score = Leader(), Score(2.4, 0.01, 0.02, 200)
    leader.offer(Candidate(Snapshot(1, 0, {}), score, arrivals=Arrivals(0.5, 0.07, 200)))
    leader.offer(Candidate(Snapshot(2, 0, {}), score._replace(value=1.7), arrivals=later))
    assert (leader.candidate.snapshot.step == 2) == leads


@pytest.mark.parametrize(("margin", "shipped"), [(71, 24_000), (2, 1500)])
def test_two_episodes_of_an_early_model_count_only_as_far_as_they_are_sure(margin, shipped):
    board = Scoreboard(load({"default_settings": {"trainer_type": "auto"}}).default_settings, 0)
    board.add_training(Measurement(700, Score(1, 0.1, 0.2, 60)))
    board.add_measured(
        Candidate(Snapshot(1500, 0, {}), Score(100, margin / 2, margin, 2), in_training=1)
    )
    board.nominate(Snapshot(24_000, 0, {}), Score(84, 14, 30, 13), Arrivals(0, 0.1, 13))
    assert board.shipped.snapshot.step == shipped
