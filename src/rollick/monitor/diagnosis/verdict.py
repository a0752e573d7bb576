"""The verdict: how good a behavior is, in one line."""

from typing import Literal, NamedTuple, get_args

from rollick.core.wording import number
from rollick.monitor.diagnosis.cohorts import cohorts
from rollick.monitor.diagnosis.evidence import REWARD, Evidence
from rollick.monitor.diagnosis.findings import Finding
from rollick.monitor.diagnosis.goals import goals
from rollick.monitor.diagnosis.trends import length_change, trend
from rollick.monitor.diagnosis.yardsticks import beats_random_play, beside_others

Tone = Literal["fault", "doubt", "unknown", "good"]

_DOUBTS = (
    *("idling_pays", "farming", "running_total", "collapse"),
    *("learnt_by_heart", "stuck_lesson", "one_sided_teams"),
)
_HANDICAPS = ("no_effect", "needs_memory", "decides_too_often", "blocked_rays")
"""An agent may do well in spite of these. Unless something shows that, it gets no praise."""
_NEARLY_ALWAYS = 0.9


class Verdict(NamedTuple):
    """A behavior summed up: in a few words, and with the figures behind them if there are any."""

    tone: Tone
    headline: str
    figures: str = ""

    @property
    def rank(self) -> int:
        """Its place among others, the worst first."""
        return get_args(Tone).index(self.tone)

    def __str__(self) -> str:
        return f"{self.headline}. {self.figures}".strip()


def verdict(evidence: Evidence, found: list[Finding]) -> Verdict:
    """Sum a behavior up: by its gravest finding, or else by the trend of its score."""
    if faults := [finding for finding in found if finding.severity == "fault"]:
        others = {1: "", 2: "There is one more fault."}.get(len(faults), "There are more faults.")
        return Verdict("fault", faults[0].title, others)
    codes = {finding.code: finding for finding in found}
    for code in _DOUBTS:
        if code in codes:
            return Verdict("doubt", codes[code].title)
    if evidence.setup.trainer == "bc":
        return Verdict("unknown", "It learns from recordings", "`rollick eval` says how it plays.")
    if not (skill := trend(evidence)):
        return _without_trend(evidence)
    # A chart closes with the episodes that ended early, which may be just the clumsy ones.
    latest = cohorts(evidence).latest
    now = latest.returns.mean() if len(latest) and skill.name == "reward" else skill.last.mean
    now = evidence.score.value if evidence.score else now
    when = " in this lesson" if evidence.lesson_start else ""
    figures = f"Its {skill.name} has gone from {number(skill.first.mean)} to {number(now)}{when}."
    reached = goals(evidence)
    yardsticks = "".join(f" {x}" for x in (beside_others(evidence), reached) if x)
    figures += yardsticks
    if "goal_pays_no_better" in codes:
        return Verdict("doubt", "It reaches the goal more often, but earns no more", str(reached))
    late = skill.level(0.6, 1)
    has_improved = late.exceeds(skill.first) or (reached and reached.have_risen)
    if "still_improving" in codes or has_improved:
        return _of_improved(evidence, figures, codes)
    if beats_random_play(evidence, late):
        # So does an agent that has learnt nothing, wherever random moves cost something.
        if reached and reached.are_usual:
            return _of_improved(evidence, figures, codes)
        if not evidence.may_have_begun_skilled:
            return Verdict("unknown", "It beats random play, but has not clearly improved", figures)
    around = number(evidence.score.value if evidence.score else late.mean)
    if evidence.may_have_begun_skilled:
        figures = f"Its {skill.name} is around {around}.{yardsticks}"
        return Verdict("unknown", "It is holding its level", figures)
    if change := length_change(evidence):
        figures = f"They have gone from {number(change[0])} steps to {number(change[1])}."
        return Verdict("unknown", "Its reward is the same, but its episodes have changed", figures)
    figures = f"Its {skill.name} began at {number(skill.first.mean)}, and is around {around}."
    return Verdict("doubt", "It has not clearly improved so far", figures + yardsticks)


def _without_trend(evidence: Evidence) -> Verdict:
    """Judge an agent that has too few scores for a trend, by its first one and its present one."""
    score, chance = evidence.score, evidence.first_score
    if score and chance and score.unit == "rating" and score.low > chance.value:
        figures = f"Its rating is {number(score.value)}, and random play's {number(chance.value)}."
        return Verdict("unknown", "It beats random play, and it is too early to say more", figures)
    if score and chance and score.unit == chance.unit and score.low > chance.high:
        figures = f"Its score has gone from {number(chance.value)} to {number(score.value)}."
        return Verdict("unknown", "It has improved, and it is too early to say more", figures)
    has_hope = len(evidence.curve(REWARD)) or score or evidence.state == "training"
    return Verdict("unknown", "It is too early to tell" if has_hope else "No episode has ended")


def _of_improved(evidence: Evidence, figures: str, codes: dict[str, Finding]) -> Verdict:
    """Judge an agent whose score has risen. That alone is no praise, if its episodes end badly."""
    groups, reached = cohorts(evidence), goals(evidence)
    so_far = "It is improving" if "still_improving" in codes else "It has improved"
    if reached and reached.share < 0.5:
        return Verdict("doubt", f"{so_far}, but misses the goal more often than not", figures)
    if "far_behind" in codes:
        return Verdict("doubt", f"{so_far}, but plays far worse than is possible", figures)
    if reached and not reached.are_usual:
        return Verdict("unknown", f"{so_far}, but often misses the goal", figures)
    # In an endless runner even the best agent loses in the end, so this is no doubt either.
    if _nearly_always_loses(evidence):
        figures += f" Its best episode of those kept earned {number(groups.every.returns.max())}."
        return Verdict("unknown", f"{so_far}, but nearly always ends in a loss", figures)
    handicap = next((codes[code].title for code in _HANDICAPS if code in codes), None)
    if handicap and not reached:
        return Verdict("unknown", f"{so_far}, but {handicap[0].lower()}{handicap[1:]}", figures)
    if "still_improving" in codes:
        return Verdict("good", "It is learning, and still improving", figures)
    headline = "It has learnt, and has levelled off" if "plateau" in codes else "It has learnt"
    return Verdict("good", headline, figures)


def _nearly_always_loses(evidence: Evidence) -> bool:
    """Say whether recent episodes were lost. A model that outscores them all plays otherwise."""
    groups = cohorts(evidence)
    if evidence.setup.teams > 1 or not len(groups.recent):
        return False
    is_lost = groups.punished(groups.recent)
    if is_lost.mean() < _NEARLY_ALWAYS:
        return False
    return not (evidence.score and evidence.score.value > groups.recent.returns[is_lost].max())
