"""The `hyperparameters` section of each trainer."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from rollick.config.sections.section import Section
from rollick.config.sections.values import AnyCase, Count, Float, Fraction, Positive, Rate
from rollick.core.system.plugins import TRAINER, load_plugin

Schedule = Annotated[Literal["linear", "constant"], AnyCase]
Ratio = Annotated[Float, Field(gt=0)]


class Hyperparameters(Section):
    """The hyperparameters that every trainer has. A plugin's trainer subclasses it."""

    home = "under `hyperparameters`"

    batch_size: Positive = Field(default=1024, description="steps in one gradient step")
    buffer_size: Positive = Field(default=10240, description="steps gathered for each update")
    learning_rate: Rate = Field(default=3e-4, description="the size of gradient steps")
    learning_rate_schedule: Schedule = Field(
        default="linear", description="linear falls to 0 at max_steps"
    )


class OnPolicySettings(Hyperparameters):
    """The hyperparameters of MA-POCA, which PPO has too."""

    home = "under `hyperparameters` (with `trainer_type: ppo` or `poca`)"
    synonyms: ClassVar = {"lambda": "lambd", "epochs": "num_epoch"}

    beta: Float = Field(default=5e-3, description="how much randomness is rewarded")
    epsilon: Rate = Field(default=0.2, description="how far an update may move the policy")
    lambd: Fraction = Field(default=0.95, description="trust in real rewards, over the critic")
    num_epoch: Positive = Field(default=3, description="passes over each buffer")
    beta_schedule: Schedule = Field(
        default_factory=lambda s: s["learning_rate_schedule"],
        description="by default, that of the learning rate",
    )
    epsilon_schedule: Schedule = Field(
        default_factory=lambda s: s["learning_rate_schedule"],
        description="by default, that of the learning rate",
    )


class PPOSettings(OnPolicySettings):
    """The hyperparameters of PPO."""

    home = "under `hyperparameters` (with `trainer_type: ppo`)"

    shared_critic: bool = Field(default=False, description="the critic uses the policy's network")


class SACSettings(Hyperparameters):
    """The hyperparameters of SAC."""

    home = "under `hyperparameters` (with `trainer_type: sac`)"
    synonyms: ClassVar = {"reward_signal_num_update": "reward_signal_steps_per_update"}

    batch_size: Positive = Field(default=128, description="steps in one gradient step")
    buffer_size: Positive = Field(default=50000, description="observations in the replay buffer")
    learning_rate_schedule: Schedule = Field(
        default="constant", description="linear falls to 0 at max_steps"
    )
    buffer_init_steps: Count = Field(default=0, description="steps gathered before learning")
    tau: Fraction = Field(default=0.005, description="how quickly the target network follows")
    init_entcoef: Ratio = Field(default=1.0, description="the first reward for randomness")
    steps_per_update: Ratio = Field(default=1.0, description="steps for each gradient step")
    reward_signal_steps_per_update: Ratio = Field(
        default_factory=lambda s: s["steps_per_update"],
        description="likewise for reward signals; by default the same",
    )
    save_replay_buffer: bool = Field(default=False, description="keep it with the checkpoints")


class OfflineSettings(Hyperparameters):
    """The hyperparameters of `trainer_type: bc`, which learns from recordings alone."""

    batch_size: Positive = Field(default=64, description="steps in one gradient step")


HYPERPARAMETERS: dict[str, type[Hyperparameters]] = {
    "auto": Hyperparameters,  # They are neither read nor used.
    "ppo": PPOSettings,
    "sac": SACSettings,
    "poca": OnPolicySettings,
    "bc": OfflineSettings,
}


def hyperparameters_of(trainer_type: str) -> type[Hyperparameters]:
    return HYPERPARAMETERS.get(trainer_type) or load_plugin(TRAINER, trainer_type).settings
