"""A bonus for new observations, which `auto` pays itself while the game's rewards are too rare."""

import numpy as np
import torch
from torch import Tensor

from rollick.config.sections.signals import RNDSettings
from rollick.core.state import Stateful
from rollick.core.steps import Array, Flags
from rollick.learn.context import LearnerContext
from rollick.learn.data.batches import TrajectoryBatch
from rollick.learn.data.episodes import EpisodeSums
from rollick.learn.data.recurrent import in_chunks
from rollick.learn.recipe import ActorCriticRecipe
from rollick.learn.rewards.rnd import RND
from rollick.nn.policy import Policy
from rollick.nn.roles import Role

_NETWORK = {"hidden_units": 64, "num_layers": 2, "goal_conditioning_type": "none"}
_REWARDS_ASSUMED = 2
"""There is no bonus until this many rewards are overdue."""
_TIME_OUTS_AHEAD, _BARREN_STEPS = 5, 50_000


class Exploration(RND):
    """RND whose bonus has a mean of zero, and a strength that follows the dearth of rewards.

    So it can be added to the game's reward, and gives no reason to put off the end of an episode.

    Attributes:
        steps: Those since rewards were last frequent enough.
        rewards: How many have come in those steps.
    """

    role, name, tag = Role.RUN, "exploration", "Losses/Exploration Loss"
    steps: Tensor
    rewards: Tensor

    def __init__(self, policy: Policy, recipe: ActorCriticRecipe, context: LearnerContext) -> None:
        network = recipe.network.model_copy(update=_NETWORK)
        settings = RNDSettings(learning_rate=3e-4, network_settings=network)
        super().__init__(policy, settings, context, policy.normalizer)
        self._recipe, self.finder = recipe, RewardFinder()
        self.register_buffer("steps", torch.tensor(0))
        self.register_buffer("rewards", torch.tensor(0))

    @property
    def dearth(self) -> float:
        """The share of the rewards that were due, and have not come. It is 0 without a bonus."""
        if not self._recipe.exploration_strength:
            return 0
        covered = self._recipe.steps_per_reward * (int(self.rewards) + _REWARDS_ASSUMED)
        return max(0, 1 - covered / max(1, int(self.steps)))

    @property
    def strength(self) -> float:
        return self._recipe.exploration_strength * self.dearth

    def count_rewards(self, batch: TrajectoryBatch) -> int:
        """Take in a batch, and give the rewards that were found in it."""
        found = self.finder.count(batch)
        steps, rewards = int(self.steps) + batch.steps, int(self.rewards) + found
        # Rewards are not saved up, or an easy lesson would keep a hard one from being explored.
        is_frequent = rewards * self._recipe.steps_per_reward >= steps
        self.steps.fill_(0 if is_frequent else steps)
        self.rewards.fill_(0 if is_frequent else rewards)
        return found

    @torch.no_grad()
    def bonus(self, observations: tuple[Tensor, ...]) -> Tensor:
        """Give each row's bonus (n,), for being less familiar than the other rows."""
        if not (strength := self.strength):
            return torch.zeros(len(observations[0]), device=observations[0].device)
        novelty = in_chunks(self.errors, observations).sqrt()
        return strength * (novelty - novelty.mean()) / (novelty.std() + 1e-8)

    def step(self, real: Flags, observations: tuple[Array, ...]) -> None:
        if self.strength:
            super().step(real, observations)


class RewardRate(Stateful):
    """How often rewards have come of late. A step's weight halves in `HALF_LIFE` later ones."""

    HALF_LIFE = 10_000
    state_attributes = ("_steps", "_rewards")

    def __init__(self) -> None:
        self._steps = self._rewards = 0.0

    def add(self, steps: int, rewards: int) -> None:
        kept = 0.5 ** (steps / self.HALF_LIFE)
        self._steps, self._rewards = kept * self._steps + steps, kept * self._rewards + rewards

    def shortfall(self, steps_per_reward: int) -> float:
        """Give the share of rewards that are missing, if one is due in so many steps."""
        return max(0, 1 - self._rewards * steps_per_reward / max(1, self._steps))


class RewardFinder(Stateful):
    """Counts the outcomes that give an agent something to learn from.

    Without a time penalty, that is any reward. With one, the game has a goal to find, so only good
    news counts: not the penalty, a death, or a timer. An early ending at no cost may be a death or
    the goal itself. It counts if most episodes ran to their limit before, or if a long search has
    found nothing better.
    """

    state_attributes = ("_lengths", "_longest", "_barren_steps", "_time_outs_ahead")

    def __init__(self) -> None:
        self._lengths, self._longest = EpisodeSums(), 0.0
        self._barren_steps = self._time_outs_ahead = 0

    def count(self, batch: TrajectoryBatch) -> int:
        rewards = batch.rows.reward + batch.rows.group_reward
        is_outcome, last = np.roll(batch.is_step, 1), batch.ends[batch.ended]
        penalty = min(0, np.median(rewards[is_outcome]))
        lengths = self._lengths.add(batch, np.ones((batch.steps, 1)))[:, 0]
        self._longest = max(self._longest, lengths.max(initial=0))

        is_news = rewards > 0.9 * penalty if penalty else rewards != 0
        if penalty:  # An episode's last step may be shorter than others, and so cost less.
            is_news[last] = rewards[last] > 0
        # A trajectory's last row comes again as the next one's first, where it is no outcome.
        if found := int((is_news & is_outcome).sum()):
            self._barren_steps = self._time_outs_ahead = 0
            return found

        is_early = batch.rows.terminal[last] & (lengths < 0.9 * self._longest)
        self._barren_steps += batch.steps
        if self._time_outs_ahead < _TIME_OUTS_AHEAD:
            self._time_outs_ahead += int((~is_early).sum() - is_early.sum())
        is_goal = self._time_outs_ahead >= _TIME_OUTS_AHEAD or self._barren_steps > _BARREN_STEPS
        if not (penalty and is_goal):
            return 0
        return int((is_early & (rewards[last] > 1.1 * penalty)).sum())
