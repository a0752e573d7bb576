"""What an episode is, who has won it, and how sure a score is."""

import itertools

import numpy as np
import pytest
from helpers import episodes
from hypothesis import given
from hypothesis import strategies as st

from rollick.core.episodes.score import Score
from rollick.core.episodes.table import LEFTOVER, Ending, own_results
from rollick.core.episodes.tracker import EpisodeTracker
from rollick.core.reports.records import Records
from rollick.core.specs import ActionSpec, BehaviorSpec
from rollick.core.steps import Record, Team

SPEC, TEAM = BehaviorSpec((), ActionSpec(1)), Team("A")


def report(agent, reward=0, done=False, group=0, shared=0):
    return Record(agent, SPEC, (), np.ones(0, bool), reward, done, False, group, shared)


def track(messages, tracker=None):
    """Give the episodes that end in these lists of reports."""
    tracker, records = tracker or EpisodeTracker(), Records()
    for now, message in enumerate(messages):
        for record in message:
            records.add(TEAM, record)
        for step in records.take().values():
            tracker.add(step, now)
    return tracker.take_ended()


@given(
    st.lists(
        st.dictionaries(st.integers(0, 3), st.tuples(st.integers(-5, 5), st.booleans())),
        max_size=30,
    )
)
def test_lone_agents_episodes_are_those_of_a_plain_loop(messages):
    playing, expected = {}, []
    for message in messages:
        for agent, (reward, done) in message.items():
            if agent in playing:
                playing[agent].append(reward)
                if done:
                    rewards = playing.pop(agent)
                    expected.append((sum(rewards), len(rewards), reward))
            elif not done:
                playing[agent] = []
    table = track([[report(agent, *x) for agent, x in message.items()] for message in messages])
    found = zip(table.returns, table.lengths, table.last_rewards, strict=True)
    assert sorted(found) == sorted(expected)


def test_a_group_lasts_through_respawns_and_its_reward_counts_once():
    def member(agent, reward=0, done=False, shared=0):
        return report(agent, reward, done, 1, shared)

    table = track(
        [
            [member(0), member(1)],
            [member(0, -1, True, shared=2), member(2)],  # The other hears of the 2 a step later.
            [member(1, shared=2), member(2)],
            [member(1, -1, True), member(3), member(2)],
            [member(2, done=True, shared=5), member(3, done=True, shared=5)],
        ]
    )
    assert (table.returns, table.group_returns, table.results) == ([-1], [7], [1])
    assert table.lengths == [4]


def test_stretches_give_way_to_whole_episodes_at_the_first_ending():
    def play(steps, tracker):
        return track([[report(0, 1), report(1, 1)] for _ in range(steps)], tracker)

    stretches = play(8, EpisodeTracker(stretch=3))
    assert (stretches.unit, stretches.returns.tolist()) == ("rate", [1000] * 4)
    messages = [[report(0, 1), report(1, 1)]] * 8 + [[report(0, 1, True), report(1, 1, True)]]
    whole = track(messages, EpisodeTracker(stretch=3))
    assert (whole.unit, whole.returns.tolist(), sorted(whole.numbers)) == (
        "return",
        [8, 8],
        [0, 1],
    )


def test_an_agent_that_lasts_is_cut_and_goes_on():
    table = track([[report(0, 1)]] * 8 + [[report(0, 1, True)]], EpisodeTracker(max_length=3))
    assert table.returns.tolist() == [3, 3, 2]
    assert table.endings.tolist() == [Ending.CUT, Ending.CUT, Ending.ENDED]


@pytest.mark.parametrize("respawns", [False, True])
def test_only_the_first_episodes_after_a_reset_are_leftovers(respawns):
    ids = [life * respawns for life in range(4)]
    messages = [[report(0)]]
    for old, new in itertools.pairwise(ids):
        messages.append([report(old, 1, True), report(new)])
    (tracker := EpisodeTracker()).reset(has_leftovers=True)
    assert track(messages, tracker).numbers.tolist() == [LEFTOVER, 0, 1]


def test_an_episode_that_has_earned_nothing_yet_is_given_longer():
    messages = [[report(0, -1), report(1, 1)]] * 8 + [[report(0, -1, True)]]
    table = track(messages, EpisodeTracker(max_length=3, patience=20))
    assert table.returns.tolist() == [3, 3, -8]


def test_the_first_episodes_are_from_all_over_the_game():
    table = track([[report(x) for x in range(1000)], [report(x, x, True) for x in range(1000)]])
    assert table.returns[table.numbers < 20].mean() == pytest.approx(500, abs=60)


def test_a_time_penalty_is_no_loss():
    totals, lasts = np.array([-0.1, -1.09, 0.91]), np.array([-0.01, -1, 1])
    assert own_results(totals, np.full(3, 10), lasts).tolist() == [0, -1, 1]


@given(
    st.lists(st.sampled_from([-1, 0, 1]), min_size=1, max_size=40),
    st.sampled_from([(1, 0, -1), (1, 0, 0), (0, 0, -1), (1, -1, -1), (1, 0.2, 0.2)]),
)
def test_results_are_found_however_a_game_pays_for_a_win_a_draw_and_a_loss(results, pay):
    paid = dict(zip((1, 0, -1), pay, strict=True))
    own, rivals = (
        episodes(
            results,
            results=np.sign(rewards := [paid[sign * x] for x in results]),
            last_rewards=rewards,
            ended=np.arange(len(results)),
        )
        for sign in (1, -1)
    )
    assert own.against(rivals).results.tolist() == results


@pytest.mark.parametrize(
    ("draw", "mean"),
    [
        (lambda rng: rng.normal(3, 2, 6), 3),
        (lambda rng: rng.random(100) < 0.95, 0.95),
        (lambda rng: rng.exponential(1, 30), 1),
    ],
    ids=["few", "rare failures", "lopsided"],
)
def test_intervals_hold_the_mean_as_often_as_they_say(draw, mean):
    rng = np.random.default_rng(0)
    scores = [Score.of(draw(rng)) for _ in range(1000)]
    assert 0.935 < np.mean([x.low <= mean <= x.high for x in scores]) < 0.99
