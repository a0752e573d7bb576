"""The `hyperparameters` section of each trainer."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from rollick.config.section import Section
from rollick.config.values import AnyCase, Count, Float, Fraction, Positive, Rate

Schedule = Annotated[Literal["linear", "constant"], AnyCase]
Ratio = Annotated[Float, Field(gt=0)]


class Hyperparameters(Section):
    home = "under `hyperparameters`"

    batch_size: Positive = 1024
    buffer_size: Positive = 10240
    learning_rate: Rate = 3e-4
    learning_rate_schedule: Schedule = "linear"


class OnPolicySettings(Hyperparameters):
    home = "under `hyperparameters` (with `trainer_type: ppo` or `poca`)"
    synonyms: ClassVar = {"lambda": "lambd", "epochs": "num_epoch"}

    beta: Float = 5e-3
    epsilon: Rate = 0.2
    lambd: Fraction = 0.95
    num_epoch: Positive = 3
    beta_schedule: Schedule = Field(default_factory=lambda s: s["learning_rate_schedule"])
    epsilon_schedule: Schedule = Field(default_factory=lambda s: s["learning_rate_schedule"])


class PPOSettings(OnPolicySettings):
    home = "under `hyperparameters` (with `trainer_type: ppo`)"

    shared_critic: bool = False


class SACSettings(Hyperparameters):
    home = "under `hyperparameters` (with `trainer_type: sac`)"
    synonyms: ClassVar = {"reward_signal_num_update": "reward_signal_steps_per_update"}

    batch_size: Positive = 128
    buffer_size: Positive = 50000
    learning_rate_schedule: Schedule = "constant"
    buffer_init_steps: Count = 0
    tau: Fraction = 0.005
    init_entcoef: Ratio = 1.0
    steps_per_update: Ratio = 1.0
    reward_signal_steps_per_update: Ratio = Field(default_factory=lambda s: s["steps_per_update"])
    save_replay_buffer: bool = False


class OfflineSettings(Hyperparameters):
    batch_size: Positive = 64


HYPERPARAMETERS: dict[str, type[Hyperparameters]] = {
    "ppo": PPOSettings,
    "sac": SACSettings,
    "poca": OnPolicySettings,
    "bc": OfflineSettings,
}
