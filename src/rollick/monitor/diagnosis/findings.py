"""What a rule has found, and the words in which findings give their numbers."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Severity = Literal["fault", "note"]

TITLES = {
    "invalid_observation": "An input is not a number",
    "no_choice": "An action has only one choice",
    "never_put_back": "It is not put back when an episode begins",
    "late_reward": "A reward comes after its episode has ended",
    "world_positions": "It sees where its area is, and not where it is in that",
    "no_reward": "It has no reward to learn from",
    "ending_early_pays": "Ending early pays",
    "stalling_pays": "Stalling pays better than finishing",
    "unscaled_observation": "An input is out of scale",
    "idling_pays": "Doing nothing pays better than trying",
    "goal_pays_no_better": "Reaching the goal pays no better than missing it",
    "collapse": "It has lost what it had learnt",
    "learnt_by_heart": "It does better in training than on its yardstick",
    "stuck_lesson": "It is stuck in a lesson",
    "one_sided_teams": "One team nearly always wins",
    "huge_reward": "Rewards are huge",
    "endless_episodes": "Episodes never end",
    "plateau": "It is not improving",
    "still_improving": "It is still improving",
    "constant_observation": "An input never changes",
    "unseen_tag": "The rays never meet a tag",
    "ignored_sensor": "A sensor is not used",
    "saturated_action": "An action is stuck at its limit",
    "unused_action": "A choice is never taken",
    "slow_game": "The game takes most of the time",
    "slow_learner": "The game waits for the learner",
}
"""Every code with its headline, the gravest first."""

_MOST_LISTED = 6


@dataclass(frozen=True)
class Finding:
    """One thing that a run shows.

    Attributes:
        code: Names the rule, as in `no_reward`.
        severity: A `fault` has to be mended before more training can help. A `note` may be fine.
        evidence: What was seen, in the run's own numbers.
        advice: What to change, in the game or the settings.
    """

    code: str
    severity: Severity
    behavior: str
    evidence: str
    advice: str

    @property
    def title(self) -> str:
        return TITLES[self.code]


def number(value: float) -> str:
    """Write a number with three significant digits, or whole if it is in the thousands."""
    return f"{value:,.0f}" if math.isfinite(value) and 99.5 <= abs(value) < 1e9 else f"{value:.3g}"


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}s"


def listed(items: Iterable[object]) -> str:
    """Write "a, b and c", or the first few of many and the number of the others."""
    words = list(map(str, items))
    if len(words) > _MOST_LISTED:
        words[_MOST_LISTED - 1 :] = [f"{len(words) - _MOST_LISTED + 1:,} more"]
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
