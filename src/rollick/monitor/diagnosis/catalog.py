"""The catalogue of rules, and what they make of a behavior together."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from rollick.monitor.diagnosis.cohorts import cohorts
from rollick.monitor.diagnosis.evidence import REWARD, Evidence
from rollick.monitor.diagnosis.findings import TITLES, Finding, number
from rollick.monitor.diagnosis.rules import actions, observations, progress, rewards, speed
from rollick.monitor.diagnosis.trends import length_change, trend

RULES: tuple[Callable[[Evidence], Finding | None], ...] = (
    rewards.no_reward,
    rewards.ending_early_pays,
    rewards.stalling_pays,
    rewards.huge_reward,
    rewards.endless_episodes,
    observations.invalid_observation,
    observations.unscaled_observation,
    observations.constant_observation,
    observations.ignored_sensor,
    actions.saturated_action,
    actions.unused_action,
    progress.collapse,
    progress.learnt_by_heart,
    progress.still_improving,
    progress.plateau,
    progress.stuck_lesson,
    progress.one_sided_teams,
    speed.slow_game,
    speed.slow_learner,
)
_ON_RECORDINGS = (observations.unscaled_observation, observations.constant_observation)
"""Cloning plays no game, so only its inputs can be judged."""
_EARLIER = 0.7
"""A run may pass through a bad habit, so a fault must have held at this part of its steps too."""
_WRONG_REWARD = {"no_reward", "ending_early_pays", "stalling_pays"}
_TRENDS = {"plateau", "still_improving"}


def findings(evidence: Evidence) -> list[Finding]:
    """Apply every rule, and give what they find, the gravest first."""
    found = []
    for rule in _ON_RECORDINGS if evidence.setup.trainer == "bc" else RULES:
        if (finding := rule(evidence)) and (finding.severity == "note" or _is_sure(rule, evidence)):
            found.append(finding)
    faults = {finding.code for finding in found if finding.severity == "fault"}
    moot = set()
    if faults & _WRONG_REWARD:  # The trend of a reward that pays for the wrong thing says nothing.
        moot |= _TRENDS
    if "ending_early_pays" in faults and not evidence.is_random_play:
        moot.add("no_reward")
    if any(finding.code == "stuck_lesson" for finding in found):
        moot.add("plateau")
    if any(finding.code == "one_sided_teams" for finding in found):  # ELO then follows the turns.
        moot |= {*_TRENDS, "collapse"}
    return gravest_first(finding for finding in found if finding.code not in moot)


def gravest_first(found: Iterable[Finding]) -> list[Finding]:
    return sorted(found, key=lambda x: (x.severity != "fault", list(TITLES).index(x.code)))


class Verdict(NamedTuple):
    """A behavior summed up: in a few words, and with the figures behind them if there are any."""

    tone: Literal["fault", "doubt", "good", "unknown"]
    headline: str
    figures: str = ""

    def __str__(self) -> str:
        return f"{self.headline}. {self.figures}".strip()


def verdict(evidence: Evidence, found: list[Finding]) -> Verdict:
    """Sum a behavior up: by its gravest finding, or else by the trend of its score."""
    if faults := [finding for finding in found if finding.severity == "fault"]:
        others = {1: "", 2: "There is one more fault."}.get(len(faults), "There are more faults.")
        return Verdict("fault", faults[0].title, others)
    codes = {finding.code: finding for finding in found}
    for code in ("collapse", "learnt_by_heart", "stuck_lesson", "one_sided_teams"):
        if code in codes:
            return Verdict("doubt", codes[code].title)
    if evidence.setup.trainer == "bc":
        return Verdict("unknown", "It learns from recordings", "`rollick eval` says how it plays.")
    if not (skill := trend(evidence)):
        has_hope = len(evidence.curve(REWARD)) or evidence.score or evidence.state == "training"
        return Verdict("unknown", "It is too early to tell" if has_hope else "No episode has ended")
    # A chart closes with the episodes that ended early, which may be just the clumsy ones.
    latest = cohorts(evidence).latest
    now = latest.returns.mean() if len(latest) and skill.name == "reward" else skill.last.mean
    now = evidence.score.value if evidence.score else now
    when = " in this lesson" if evidence.lesson_start else ""
    figures = f"Its {skill.name} has gone from {number(skill.first.mean)} to {number(now)}{when}."
    if "still_improving" in codes:
        return Verdict("good", "It is learning, and still improving", figures)
    if skill.level(0.6, 1).exceeds(skill.first):
        headline = "It has learnt, and has levelled off" if "plateau" in codes else "It has learnt"
        return Verdict("good", headline, figures)
    around = number(evidence.score.value if evidence.score else skill.level(0.6, 1).mean)
    if evidence.may_have_begun_skilled:
        figures = f"Its {skill.name} is around {around}."
        return Verdict("unknown", "It is holding its level", figures)
    if change := length_change(evidence):
        figures = f"They have gone from {number(change[0])} steps to {number(change[1])}."
        return Verdict("unknown", "Its reward is the same, but its episodes have changed", figures)
    figures = f"Its {skill.name} began at {number(skill.first.mean)}, and is around {around}."
    return Verdict("doubt", "It has not clearly improved so far", figures)


def _is_sure(rule: Callable[[Evidence], Finding | None], evidence: Evidence) -> bool:
    """Say whether a rule's fault has lasted long enough to be told."""
    if evidence.state != "training" or rule is rewards.no_reward:  # That has its own patience.
        return True
    earlier = rule(evidence.until(int(_EARLIER * evidence.steps)))
    return bool(earlier and earlier.severity == "fault")
