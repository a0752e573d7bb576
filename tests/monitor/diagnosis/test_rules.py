"""The rules on evidence that is made up, for what would take long to train."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rollick.core.episodes.score import Score
from rollick.core.specs import SensorSpec
from rollick.monitor.diagnosis.catalog import findings
from rollick.monitor.diagnosis.evidence import (
    FIRST_EPISODES,
    LENGTH,
    OWN_REWARD,
    PERIODS,
    REWARD,
    Episodes,
    Evidence,
    LessonRecord,
    SensorSummary,
    Setup,
)
from rollick.monitor.diagnosis.verdict import verdict
from rollick.monitor.diagnosis.yardsticks import far_ahead
from rollick.monitor.recorder.tallies import (
    SAMPLED_EPISODES,
    EpisodeSample,
    SensorTally,
    Timeline,
    band_spacing,
)
from rollick.sdk.layouts.rays import MISS, Fan

TIME = np.linspace(0, 1, 1000)
SENSOR = SensorSummary("eye", (1,), False, 10**5, True, *np.float32([[-1], [1], [0], [1]]))


def played(last_rewards, lengths=100, step_reward=0.0, interrupted=0, setup=(), **facts):
    """Make the evidence of one agent that has played these episodes in turn."""
    columns = np.broadcast_arrays(last_rewards, lengths, step_reward, interrupted)
    last, lengths, step, cut = (column.astype(np.float64) for column in columns)
    steps, returns, timeline = np.cumsum(lengths), last + step * (lengths - 1), Timeline({})
    for tag, values in {REWARD: returns, OWN_REWARD: returns, LENGTH: lengths}.items():
        timeline.add(tag, steps, values)
    idle = (lengths - 1) * (step <= 0)
    episodes = Episodes(steps - lengths, steps, 0 * steps, returns, lengths, last, step, idle, cut)
    known = {"episodes": episodes, "episode_count": len(last), "sensors": [SENSOR]}
    known |= {"curves": timeline.curves(int(steps[-1])), "reward_range": (-1, 1)}
    return Evidence("A", Setup("ppo", **dict(setup)), "finished", int(steps[-1]), **known | facts)


def noisy(curve, seed=0, **facts):
    return played(curve + np.random.default_rng(seed).normal(0, 0.3, len(curve)), **facts)


def codes(evidence):
    return {finding.code for finding in findings(evidence)}


@pytest.mark.parametrize(
    ("curve", "code"),
    [
        (3 * TIME, "still_improving"),
        (np.minimum(1, 4 * TIME), "plateau"),
        (0 * TIME, "plateau"),
        (np.interp(TIME, [0, 0.4, 0.7, 0.8], [0, 1, 1, 0.2]), "collapse"),
    ],
)
def test_a_trend_is_read_through_noise(curve, code):
    assert sum(codes(noisy(curve, seed)) == {code} for seed in range(10)) >= 9


def test_the_verdict_leaves_out_short_episodes_that_began_after_one_that_is_still_open():
    returns = np.r_[np.minimum(1, 4 * TIME), np.zeros(50)]
    evidence = played(returns, open_since=100_000)
    assert verdict(evidence, []).figures.endswith(" to 1.")
    assert not verdict(replace(evidence, open_since=None), []).figures.endswith(" to 1.")


def test_a_plateau_says_how_often_the_agent_still_loses():
    wins = np.where(TIME < 0.2, np.arange(1000) % 4 == 0, np.arange(1000) % 4 > 0)
    (finding,) = findings(played(2.0 * wins - 1, 50 + np.arange(1000) % 49))
    assert finding.code == "plateau"
    assert re.search("2[3-6]% of its episodes still end with a penalty", finding.evidence)


def test_a_collapse_names_the_checkpoint_from_before_it():
    curve = np.interp(TIME, [0, 0.5, 0.65, 0.8], [0, 2, 1.5, 0.2])
    (finding,) = findings(noisy(curve, checkpoints=[20_000, 45_000, 70_000, 95_000]))
    assert "--resume-from 45000" in finding.advice


@pytest.mark.parametrize(
    ("curve", "threshold", "is_stuck"),
    [(np.minimum(1, 4 * TIME), 2, True), (np.minimum(1, 4 * TIME), 0.9, False), (TIME, 2, False)],
)
def test_a_lesson_is_stuck_if_its_threshold_is_out_of_reach(curve, threshold, is_stuck):
    evidence = noisy(curve, lessons=[LessonRecord("wall", 0, "low", 0, "reward", threshold)])
    assert ("stuck_lesson" in codes(evidence)) == is_stuck


@pytest.mark.parametrize(
    ("chance", "teams", "is_one_sided"),
    [(0.97, 2, True), (0.01 + 0.98 * (TIME % 0.3 < 0.15), 2, True), (0.7, 2, False), (1, 1, False)],
)
def test_a_team_that_always_wins_is_found_whichever_learns(chance, teams, is_one_sided):
    results = np.where(np.random.default_rng(0).random(1000) < chance, 1, -1)
    evidence = played(results, np.arange(1000) % 50 + 1, setup={"teams": teams, "self_play": True})
    assert ("one_sided_teams" in codes(evidence)) == is_one_sided


@pytest.mark.parametrize(
    ("seconds", "game", "code"),
    [
        ({"game": 90, "acting": 10, "learning": 80}, "editor", "slow_game"),
        ({"game": 90, "acting": 10}, "built-in", None),
        ({"game": 10, "waiting": 90}, "own", "slow_learner"),
        ({"game": 50, "waiting": 50}, "own", None),
    ],
)
def test_where_the_time_goes(seconds, game, code):
    found = codes(played([1, 0], seconds=seconds, setup={"game": game}))
    assert found == ({code} if code else set())


def test_a_rare_reward_is_a_fault_unless_it_is_catching_on_or_is_not_needed():
    rare = np.isin(np.arange(1000), [300, 600])
    assert "2 of 1,000 episodes earned any reward" in findings(played(rare))[0].evidence
    assert "no_reward" not in codes(played(rare | (TIME > 0.994)))
    assert "no_reward" not in codes(played(rare, setup={"imitates": True}))


def test_a_run_that_explores_is_given_longer_to_find_a_reward():
    for explores in (False, True):
        live = replace(played(0 * TIME, setup={"explores": explores}), state="training")
        assert ("no_reward" in codes(live)) != explores


def test_an_agent_that_starts_out_perfect_has_no_fault():
    for from_scratch in (False, True):
        evidence = played(0.1 + 0 * TIME, 100, 0.1, 1, setup={"from_scratch": from_scratch})
        assert ("no_reward" in codes(evidence)) == from_scratch


def test_a_bad_habit_is_not_called_a_fault_until_it_has_lasted():
    lengths = np.where(TIME < 0.2, 50 + np.arange(1000) % 9, 15)
    live = replace(played(-0.5 + 0 * TIME, lengths, -0.1), state="training")
    assert "ending_early_pays" not in codes(live.until(15_000))
    assert "ending_early_pays" in codes(replace(live.until(15_000), state="stopped"))
    assert "ending_early_pays" in codes(live)


def test_one_stuck_agent_hides_no_fault_and_many_open_episodes_make_none():
    lengths = np.where(TIME < 0.2, 50 + np.arange(1000) % 9, 15)
    evidence = played(-0.5 + 0 * TIME, lengths, -0.1, open_since=1)
    assert "ending_early_pays" in codes(evidence)
    assert "ending_early_pays" not in codes(replace(evidence, steps=2 * evidence.steps))


def test_a_runner_that_used_to_dive_for_its_last_reward_is_not_stalling():
    is_early = TIME < 0.3
    lengths = np.where(is_early, 20 + np.arange(1000) % 9, 200)
    evidence = played(
        np.where(is_early, 0.5, 0.6), lengths, np.where(is_early, 0.1, 0.6), ~is_early
    )
    assert "stalling_pays" not in codes(evidence)
    paid = played(np.where(is_early, 5, 0.6), lengths, np.where(is_early, 0.1, 0.6), ~is_early)
    assert "stalling_pays" in codes(paid)
    has_gathered_all = replace(paid.episodes, idle_steps=paid.episodes.lengths / 2)
    assert "stalling_pays" not in codes(replace(paid, episodes=has_gathered_all))


@settings(max_examples=40)
@given(st.data())
def test_the_rules_take_any_evidence(data):
    count = data.draw(st.sampled_from([1, 2, 29, 31, 400]))
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))

    def column(*choices):
        return rng.choice(data.draw(st.lists(st.sampled_from(choices), min_size=1)), count)

    rewards = (-1e30, -1, -0.01, 0, 0.01, 1)
    evidence = played(column(*rewards), column(1, 2, 50, 999), column(*rewards), column(0, 1))
    trainer, state = data.draw(st.sampled_from([(None, "stopped"), ("ppo", "training")]))
    evidence = replace(evidence, setup=Setup(trainer, teams=2), state=state)
    with np.errstate(all="raise"):
        found = findings(evidence)
    assert (
        "nan" not in f"{verdict(evidence, found)} {[(x.evidence, x.advice) for x in found]}".split()
    )


def test_a_long_run_takes_no_more_room_and_keeps_its_start_and_its_totals():
    timeline, sample = Timeline({}), EpisodeSample(Episodes(), 0)
    for start in range(0, 200_000, 1000):
        numbers = start + np.arange(1000.0)
        timeline.add(REWARD, 250 * (numbers + 1), numbers)
        sample.add(Episodes(numbers, numbers, *np.zeros((7, 1000))))
    curve, kept = timeline.curves(50_000_000)[REWARD], sample.episodes()
    assert PERIODS / 2 < len(curve) <= PERIODS
    assert np.average(curve.values, weights=curve.counts) == pytest.approx(99_999.5)
    assert len(kept) <= FIRST_EPISODES + SAMPLED_EPISODES
    assert kept.began[:FIRST_EPISODES].tolist() == list(range(FIRST_EPISODES))
    assert np.histogram(kept.began[FIRST_EPISODES:], 4)[0].min() > 0.2 * SAMPLED_EPISODES


def seeking(chance, step_reward=0.0, prize=1.0, **facts):
    """Make the evidence of an agent that reaches a goal with this chance, or runs out of time."""
    wins = np.random.default_rng(0).random(1000) < chance
    lengths = np.where(wins, 20 + np.arange(1000) % 7, 100)
    return played(prize * wins, lengths, step_reward, ~wins, **facts)


def summed_up(evidence):
    return verdict(evidence, findings(evidence))


@pytest.mark.parametrize(("top", "tone"), [(0.3, "doubt"), (0.98, "good")])
def test_praise_needs_the_goal_and_says_how_often_that_comes(top, tone):
    said = summed_up(seeking(np.interp(TIME, [0.1, 0.25], [0.02, top])))
    assert said.tone == tone
    (now,) = re.findall(r"reaches the goal in (\d+) episodes of 100", said.figures)
    assert int(now) == pytest.approx(100 * top, abs=8)


def test_an_agent_that_only_stops_paying_for_its_moves_is_not_praised():
    cost = np.interp(TIME, [0.2, 0.4], [-0.015, -0.001])
    assert summed_up(seeking(0.03, cost)) == ("doubt", "Doing nothing pays better than trying", "")
    assert summed_up(seeking(np.interp(TIME, [0.2, 0.4], [0.03, 1]), cost)).tone == "good"


@pytest.mark.parametrize(("hint", "is_noted"), [(0.03, True), (0.001, False)])
def test_more_goals_for_less_reward_are_no_collapse(hint, is_noted):
    found = codes(seeking(np.interp(TIME, [0.2, 0.6], [0.25, 1]), hint))
    assert ("goal_pays_no_better" in found) == is_noted
    assert "collapse" not in found


def test_an_agent_that_always_loses_in_the_end_is_not_said_to_have_learnt():
    lengths = np.interp(TIME, [0, 0.1], [10, 50]).astype(int) + np.arange(1000) % 30
    assert "ends in a loss" in summed_up(played(-1, lengths, 0.1)).headline
    for value, loses in [(5.5, True), (100, False)]:  # Only its noisy play in training may lose.
        evidence = played(-1, lengths, 0.1, score=Score(value, 1, 2, 20))
        assert ("ends in a loss" in summed_up(evidence).headline) == loses


@pytest.mark.parametrize(("margin", "is_behind"), [(5, True), (25, False)])
def test_an_agent_is_far_behind_only_if_all_of_its_interval_is(margin, is_behind):
    others = {"heuristic": Score(100, 0, 0, 32), "random": Score(1, 0, 0, 32)}
    evidence = played(57 * TIME, score=Score(57, margin / 2, margin, 12), yardsticks=others)
    assert bool(far_ahead(evidence)) == is_behind


@pytest.mark.parametrize(("margin", "start"), [(30, "It has improved"), (90, "It is too early")])
def test_two_scores_are_enough_to_show_a_sure_gain(margin, start):
    scores = {"score": Score(84, margin / 2, margin, 13), "first_score": Score(1, 0.1, 0.2, 60)}
    evidence = played(TIME, setup={"is_scored": True}, **scores)
    assert verdict(evidence, []).headline.startswith(start)


def test_a_game_of_penalties_alone_may_be_solved():
    hits = np.interp(TIME, [0, 0.3], [-6, 0]).round()
    unsolved = played(np.full(1000, -0.001), 10, -0.001, 1, reward_range=(-1, -0.001))
    returns = unsolved.episodes.returns + hits
    solved = replace(unsolved, episodes=replace(unsolved.episodes, returns=returns))
    assert "no_reward" in codes(unsolved)
    assert not codes(solved) & {"no_reward", "idling_pays"}


@pytest.mark.parametrize(("highest", "is_fault"), [(1, True), (0, False)])
def test_a_later_lesson_without_rewards_is_a_fault_if_the_game_has_any(highest, is_fault):
    evidence = played(1.0 * highest * (TIME < 0.5), interrupted=1, reward_range=(-1, highest))
    episodes = replace(evidence.episodes, lessons=1.0 * (TIME >= 0.5))
    lessons = [LessonRecord("wall", 1, "high", 50_000)]
    assert ("no_reward" in codes(replace(evidence, episodes=episodes, lessons=lessons))) == is_fault


@pytest.mark.parametrize(
    ("at_starts", "is_late"),
    [([1] * 9, True), ([-0.01] * 99, False), (np.linspace(1, 9, 50), False), ([1], False)],
    ids=["a goal", "a time penalty", "a glitch in progress", "once"],
)
def test_only_an_endings_reward_at_a_start_is_late(at_starts, is_late):
    facts = {"start_rewards": np.float32(at_starts), "reward_range": (-0.01, -0.01)}
    evidence = played(-0.01, 20 + np.arange(1000) % 60, -0.01, **facts)
    assert ("late_reward" in codes(evidence)) == is_late


@settings(max_examples=40)
@given(st.integers(1, 6), st.integers(1, 5), st.integers(1, 3), st.data())
def test_an_unseen_tag_is_found_in_rays_of_any_layout(tags, per_side, frames, data):
    fan, rng = Fan(tuple("abcdef"[:tags]), per_side), np.random.default_rng(0)
    unseen = data.draw(st.sets(st.integers(0, tags - 1), max_size=tags - 1))
    hits = rng.choice([MISS, *set(range(tags)) - unseen], (2000 * frames, 2 * per_side + 1))
    seen = fan.encode(hits, rng.uniform(0.1, 1, hits.shape)).reshape(2000, -1)
    tally = SensorTally(SensorSpec("RayPerceptionSensor", seen.shape[1:], frames=frames))
    tally.add(seen)
    found = findings(noisy(TIME, sensors=[tally.summary(seen, True)]))
    said = "".join(x.evidence.partition(" has met ")[2] for x in found)
    assert set(map(int, re.findall(r"\d", said))) == unseen


def test_only_narrow_even_bands_are_taken_for_copies_of_an_area():
    rng = np.random.default_rng(0)
    area, within = rng.integers(4, size=256), rng.uniform(-4, 4, 256)
    assert band_spacing(50 * area + within) == pytest.approx(50, abs=1)
    for other in (
        50.0 * area,
        50 * (area % 2) + within,
        np.take([0, 50, 130, 130], area) + within,
        50 * within,
    ):
        assert band_spacing(other) == 0
    assert not any(band_spacing(rng.lognormal(3, 1, 128)) for _ in range(500))


@pytest.mark.parametrize(("prize", "is_told"), [(0.5, True), (1.5, False)])
def test_a_goal_that_pays_less_than_the_way_there_costs_is_named(prize, is_told):
    waits = np.arange(1000) % 3 == 0
    evidence = played(prize * ~waits, np.where(waits, 40, 5), -0.2 * ~waits, waits)
    assert ("idling_pays" in codes(evidence)) == is_told


@pytest.mark.parametrize(("lesson_start", "severity"), [(0, "fault"), (10**6, "note")])
def test_giving_up_early_in_a_new_lesson_is_only_a_note(lesson_start, severity):
    evidence = played(
        -1, np.interp(TIME, [0.2, 0.6], [100, 10]).round() + np.arange(1000) % 9, -0.02
    )
    lessons = [LessonRecord("wall", 1, "high", lesson_start)]
    evidence = replace(evidence, steps=evidence.steps + lesson_start, lessons=lessons)
    assert {x.code: x.severity for x in findings(evidence)}["ending_early_pays"] == severity
