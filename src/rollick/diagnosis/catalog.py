"""The catalogue of rules, and what they make of a behavior together."""

from collections.abc import Callable, Iterable

from rollick.diagnosis.evidence import REWARD, Evidence
from rollick.diagnosis.findings import TITLES, Finding, number
from rollick.diagnosis.rules import actions, observations, progress, rewards, speed
from rollick.diagnosis.trends import trend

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
    progress.still_improving,
    progress.plateau,
    progress.stuck_lesson,
    progress.one_sided_teams,
    speed.slow_game,
    speed.slow_learner,
)
_EARLIER = 0.7
"""A run may pass through a bad habit, so a fault must have held at this part of its steps too."""
_WRONG_REWARD = {"no_reward", "ending_early_pays", "stalling_pays"}
_TRENDS = {"plateau", "still_improving"}


def findings(evidence: Evidence) -> list[Finding]:
    """Apply every rule, and give what they find, the gravest first."""
    found = []
    for rule in RULES:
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
    return gravest_first(finding for finding in found if finding.code not in moot)


def gravest_first(found: Iterable[Finding]) -> list[Finding]:
    return sorted(found, key=lambda x: (x.severity != "fault", list(TITLES).index(x.code)))


def verdict(evidence: Evidence, found: list[Finding]) -> str:
    """Sum a behavior up in a sentence."""
    if faults := [finding for finding in found if finding.severity == "fault"]:
        more = f", and there {'is 1 more fault' if len(faults) == 2 else 'are more faults'}"
        return f"{faults[0].title}{more * (len(faults) > 1)}."
    codes = {finding.code: finding for finding in found}
    for code in ("collapse", "stuck_lesson", "one_sided_teams"):
        if code in codes:
            return f"{codes[code].title}."
    if not (skill := trend(evidence)):
        has_reward = len(evidence.curve(REWARD)) or evidence.state == "training"
        return "It is too early to tell." if has_reward else "No episode has ended."
    change = f"its {skill.name} has gone from {number(skill.first.mean)} to "
    change += number(skill.last.mean)
    if "still_improving" in codes:
        return f"It is learning: {change}, and is still rising."
    if not skill.level(0.6, 1).exceeds(skill.first):
        return f"It has not improved so far: {change}."
    return f"It has learnt: {change}{', and has levelled off' * ('plateau' in codes)}."


def _is_sure(rule: Callable[[Evidence], Finding | None], evidence: Evidence) -> bool:
    if evidence.state != "training" or rule is rewards.no_reward:  # That has its own patience.
        return True
    earlier = rule(evidence.until(int(_EARLIER * evidence.steps)))
    return bool(earlier and earlier.severity == "fault")
