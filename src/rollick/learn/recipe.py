"""Recipes: every number and choice with which a behavior is trained, in one frozen record.

`auto.py` chooses one from the agent, and `registry.py` makes one from ML-Agents' settings. A run
saves it in its checkpoints, and `--set recipe.FIELD=VALUE` overrides a field for an experiment.
"""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from rollick.config.sections.hyperparameters import Schedule
from rollick.config.sections.network import NetworkSettings
from rollick.config.sections.values import Count, Fraction, Positive, Rate
from rollick.core.errors import ConfigError
from rollick.core.specs import BehaviorSpec
from rollick.core.style import PlayStyle
from rollick.learn.data.ram import MAX_OPEN_BYTES, WINDOW_OPEN_BYTES
from rollick.nn.heads import ClippedGaussian, TanhGaussian
from rollick.nn.policy import PolicyDesign


class Recipe(BaseModel):
    """What the run needs to know of any learner, before that is built.

    Attributes:
        tanh: Continuous actions are squashed by tanh, as SAC's are, and not clipped.
        smoothness: That of the `PlayStyle` in which it plays.
        horizon: The most steps in one trajectory.
        lag: While the learner works on some steps, the game may play this many times as many.
        in_groups: A batch must hold all groupmates of each of its agents.
        learns_from_opponents: In self-play, it also gets the steps of its own snapshots.
        batch_size: The steps in one gradient step. Threads and devices are chosen by it.
        buffer_size: The steps that the learner keeps.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    network: NetworkSettings
    tanh: bool = False
    smoothness: Fraction = 0
    horizon: Positive
    lag: Rate
    in_groups: bool = False
    learns_from_opponents: bool = False
    batch_size: Positive
    buffer_size: Positive

    @property
    def max_staleness(self) -> int:
        """How many decisions old the weights may get that a cluster's worker plays with."""
        return self.buffer_size

    @property
    def max_open_bytes(self) -> int:
        """What all open trajectories may hold before they are cut short of the `horizon`."""
        return MAX_OPEN_BYTES

    def design(self, spec: BehaviorSpec) -> PolicyDesign:
        gaussian = TanhGaussian if self.tanh else ClippedGaussian
        return PolicyDesign(spec, self.network, gaussian, PlayStyle(self.smoothness))

    def overridden(self, fields: Mapping[str, Any]) -> Self:
        try:
            return self.model_validate(dict(self) | dict(fields))
        except ValidationError as error:
            fault, known = error.errors()[0], ", ".join(type(self).model_fields)
            raise ConfigError(
                f"`recipe.{fault['loc'][0]}`: {fault['msg']}. This recipe has: {known}."
            ) from None


class ActorCriticRecipe(Recipe):
    """What both of Rollick's own learners take. Each default leaves its part out, as in ML-Agents.

    Attributes:
        learning_rate_schedule: With `inverse_sqrt`, the rate falls with the square root of the
            step once that is past about `slowing_steps`, and does not depend on `max_steps`.
        averaged_share: The policy is the actor's average over this last part of the run, but over
            no more than `max_averaged_steps`. With 0, the policy is the actor.
        adapts_to_inputs: The normaliser starts from the first batch, and the policy ignores the
            inputs that are constant in it until training finds a use for them.
        goal_variance: What a goal's first weights add to the variance of each unit.
        first_log_deviation: Of the noise in clipped continuous actions.
        largest_return: Rewards are scaled so that the largest discounted return has this size. With
            0 they are left as they are, the discount is fixed, and there is no exploration bonus.
        min_gamma: The discount starts here. It grows up to `max_gamma`, so that the longest episode
            is `horizons_per_episode` times as long as it looks ahead.
        exploration_strength: Of the bonus for new observations. It is paid only while the game's
            rewards come less often than once in `steps_per_reward` steps.
        pretraining_batches: Recordings are cloned for so many batches at first, and are then a term
            of the actor's loss. With 0, cloning follows each update, as in ML-Agents.
        cloning_batch_size: Unless `behavioral_cloning` has a `batch_size` of its own.
        cloning_rate: The learning rate of pretraining, or else that of cloning at a strength of 1.
    """

    learning_rate: Rate
    learning_rate_schedule: Schedule | Literal["inverse_sqrt"]
    slowing_steps: Positive = 200_000
    averaged_share: Fraction = 0
    max_averaged_steps: Positive = 25_000
    adapts_to_inputs: bool = False
    goal_variance: Rate = 0
    first_log_deviation: float = 0
    largest_return: Rate = 0
    min_gamma: Fraction = 0.95
    max_gamma: Fraction = 0.99
    horizons_per_episode: Rate = 3
    exploration_strength: Rate = 0
    steps_per_reward: Positive = 5000
    pretraining_batches: Count = 0
    cloning_batch_size: Positive
    cloning_rate: Rate


class OnPolicyRecipe(ActorCriticRecipe):
    """The settings of `OnPolicy`: PPO, and with `in_groups` MA-POCA.

    Attributes:
        rollout_steps: The new steps that an update waits for.
        keeps_rollouts: An update also learns from earlier rollouts, up to `buffer_size` in all, and
            estimates their advantages anew in each epoch. Otherwise a step's advantage is estimated
            as it arrives, and it serves one update.
        doubling_steps: At each of these steps, the rollouts and the minibatches double in size.
        reuse: How often each step is learnt from.
        clips_jointly: The probability ratio is that of the whole action, and not of each column.
        max_importance: The most weight that a step gets for having become likelier since its play.
        advantage_floor: Advantages are divided by their deviation plus this.
        easing_updates: A clone with continuous actions takes shorter steps for so many updates.
        signal_interval: Learned reward signals take one gradient step for so many of the policy's.
        exploration_interval: Likewise for the exploration bonus.
    """

    rollout_steps: Positive
    keeps_rollouts: bool = False
    doubling_steps: tuple[Positive, ...] = ()
    reuse: Rate
    lambd: Fraction
    epsilon: Rate
    epsilon_schedule: Schedule = "constant"
    beta: float
    beta_schedule: Schedule = "constant"
    clips_jointly: bool = False
    max_importance: Rate = 4
    advantage_floor: Rate = 1e-10
    shared_critic: bool = False
    easing_updates: Count = 0
    signal_interval: Positive = 1
    exploration_interval: Positive = 8

    @property
    def max_open_bytes(self) -> int:
        return WINDOW_OPEN_BYTES if self.keeps_rollouts else MAX_OPEN_BYTES


class OffPolicyRecipe(ActorCriticRecipe):
    """The settings of `OffPolicy`, the learner that replays its past steps.

    Attributes:
        effort: It multiplies the rounds that a game step may pay for.
        steps_per_round: At an `effort` of 1, so many game steps pay for a round.
        rows_per_effort: Above 1, each unit of effort needs so many rows in the replay.
        rounds_per_reward: At a higher effort, each reward pays for so many further rounds.
        steps_per_update: Rounds wait for so many steps, since taking in a batch has a fixed cost.
        warm_up_steps: The steps that are gathered before the first update.
        critics: The members of the critic, which all learn the same returns.
        critic_batches: The critic's gradient steps in a round.
        actor_interval: The actor takes one for so many of those.
        recency: Above 1, newer steps are drawn more often. With 3, the newest eighth gets half.
        lambd: The share of a return that comes from later steps, and not from the next value.
        shortening: `lambd` is divided by the effort that is spent, raised to this power.
        correction: The share of later choices' advantages that is taken out of a return. With 1 it
            is the prior's own return, if the critic is right. With 0 it is the older policy's.
        weight_decay: The critic's. It is divided by the square root of the effort that is spent.
        prior_rate: A round at an effort of 1 moves the prior this share of the way to the actor.
        kl: The cost of choosing otherwise than the prior, in deviations of the advantage.
        entropy: The reward for varied choices, in the same unit, for a prior that is certain.
        entropy_half_life: At first any prior is paid that much more, which halves in so many steps.
        scarce_entropy: It is paid up to this many times more again, as far as rewards come less
            often than once in `scarce_steps`.
        advantage_floor: This is added to that unit.
        barrier: The reward for each choice's log probability, in the unit of returns. It keeps
            every choice in play, so that the critic goes on learning what each is worth.
        max_dearth: With choices, PPO takes over once this share of the due rewards has not come.
        pessimism: A value lies this far from the `critics`' mean towards the lowest one.
        target_noise: The temperature steers the deviation of continuous actions to this.
        steadiness: The cost of a swerve's square: of a continuous action's going beyond both the
            one before it and the one after. Its noise drowns the critic's slope and slows
            learning, so it comes in only over the second half of `steadying_steps`.
    """

    effort: Rate
    steps_per_round: Rate = 64
    rows_per_effort: Positive = 700
    rounds_per_reward: Rate = 4
    steps_per_update: Positive = 64
    warm_up_steps: Positive = 500
    critics: Positive
    critic_batches: Positive = 8
    actor_interval: Positive = 2
    recency: Rate = 3
    lambd: Fraction
    shortening: Rate
    correction: Fraction = 0.7
    weight_decay: Rate
    prior_rate: Fraction = 0.08
    kl: Rate = 2
    entropy: Rate = 0.4
    entropy_half_life: Positive = 40_000
    scarce_entropy: Rate = 3
    scarce_steps: Positive = 100
    advantage_floor: Rate = 0.003
    barrier: Rate = 0.002
    max_dearth: Fraction = 0.5
    pessimism: Fraction = 0.5
    target_noise: Rate = 0.2
    steadiness: Rate = 0
    steadying_steps: Positive = 40_000
    first_temperature: Rate = 0.01

    @property
    def max_staleness(self) -> int:
        """The base class's limit, but far less than a replay that is longer than most runs."""
        return min(self.buffer_size, 10_240)

    @property
    def max_open_bytes(self) -> int:
        """Less than the base class's, since a short trajectory only makes its returns shorter."""
        return WINDOW_OPEN_BYTES
