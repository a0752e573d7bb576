"""How much of a run may go into measuring its models, and when the next one is due."""

MOST_SHARE = 0.1
"""Of all decisions. What is not used along the way is left for the final model."""
TRIAL_SHARE, MATCH_SHARE = 0.06, 0.08
LEAST_EPISODES, AMPLE_EPISODES = 2, 400
_GROWTH, _LEAST_STEPS = 0.25, 1000


def trial_share(decisions: int, one_round: float) -> float:
    """Give the share of the decisions that trials may take.

    They get nearly all, where a last match would cost too much: a round of every agent.
    """
    is_match_affordable = 2 * one_round < (MOST_SHARE - TRIAL_SHARE) * decisions
    return TRIAL_SHARE if is_match_affordable else 0.95 * MOST_SHARE


def is_due(episodes_affordable: float, steps_since_last: int, steps_in_lesson: int) -> bool:
    """Whether to measure now. Waiting makes a measurement more precise, but the last one stale."""
    if steps_since_last < _LEAST_STEPS:
        return False
    has_grown = steps_since_last >= _GROWTH * (steps_in_lesson - steps_since_last)
    return episodes_affordable >= (LEAST_EPISODES if has_grown else AMPLE_EPISODES)
