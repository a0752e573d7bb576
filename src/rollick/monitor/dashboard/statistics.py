"""How to read each of the charts that a learner draws."""

import re

_ABOUT = {
    "Policy/Entropy": (
        "How random its choices are. This should fall slowly. If it drops at once, the agent has "
        "stopped trying things out; if it stays, it has found nothing better than chance."
    ),
    "Policy/Explained Variance": (
        "How well the critic, the network that judges situations, foresees the rewards: 1 is "
        "perfect and 0 is a guess. If it stays near 0 while the reward is poor, the agent may not "
        "see what decides its reward."
    ),
    "Policy/Learning Rate": "The size of each learning step. It follows its schedule.",
    "Policy/Gamma": "How much a reward counts if it comes a step later. It grows with episodes.",
    "Policy/Epsilon": "How far one update may move the policy. It follows its schedule.",
    "Policy/Beta": "How strongly it is kept from settling early. It follows its schedule.",
    "Policy/.* Entropy Coeff": "What random play is worth to it. The learner tunes this itself.",
    "Policy/Extrinsic Reward": "The game's reward for an episode, as the learner counts it.",
    "Policy/GAIL .*": "A part of the network that tells its play from your recordings.",
    "Policy/.* Reward": "What this extra signal pays in an episode, beside the game's own reward.",
    "Policy/.* (Value|Baseline)( Estimate)?": (
        "The reward that the critic expects from an average moment on. It should follow the "
        "reward up."
    ),
    "Losses/(Value|Baseline|Q[12]) Loss": (
        "How far off the critic's guesses are. It rises while the agent finds new rewards, and "
        "falls once the reward is steady."
    ),
    "Losses/Policy Loss": "How hard updates push the policy. It is noisy, and says little alone.",
    "Losses/(Pretraining|Training) Loss": "How unlike your recordings it plays. It should fall.",
    "Losses/Held-out Loss": (
        "The same on recordings that it does not learn from. If this rises, record more play."
    ),
    "Losses/Skipped Steps.*": "Updates that were undone, as they overflowed. There should be none.",
    "Losses/.*": "The error of one of the learner's networks. It should fall, or stay level.",
    "Policy/.*": "One of the learner's own measures.",
    "Self-play/.*": "The share of its games that end so, against these opponents.",
    "Cluster/.*": "A measure of how the cluster's workers keep up.",
    "Environment/Cumulative Reward": "An agent's own reward for an episode, without its group's.",
    "Environment/Group Cumulative Reward": "A group's reward for an episode.",
    "Environment/Episode Length": "How many decisions an episode lasts.",
    "Is Training": "1 while it learns.",
}


def about(tag: str) -> str | None:
    """Say how to read a statistic. One that the game itself records has no such sentence."""
    return next((text for pattern, text in _ABOUT.items() if re.fullmatch(pattern, tag)), None)
