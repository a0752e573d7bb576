"""How one behavior is trained: an entry of `behaviors`, or `default_settings`."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from rollick.config.hyperparameters import HYPERPARAMETERS, Hyperparameters
from rollick.config.network import NetworkSettings
from rollick.config.section import Section
from rollick.config.signals import RewardSignals, SignalSettings
from rollick.config.values import AnyCase, Count, Float, Int, Positive, Rate


class SelfPlaySettings(Section):
    home = "under `self_play`"
    lenient = True
    synonyms: ClassVar = {"play_against_current_self_ratio": "play_against_latest_model_ratio"}

    save_steps: Count = 20000
    team_change: Count = Field(default_factory=lambda s: 5 * s["save_steps"])
    swap_steps: Count = 2000
    window: Positive = 10
    play_against_latest_model_ratio: Float = 0.5
    initial_elo: Float = 1200.0


class CloningSettings(Section):
    home = "under `behavioral_cloning`"
    lenient = True

    demo_path: str = Field(min_length=1)
    steps: Count = 0
    strength: Rate = 1.0
    samples_per_update: Count = 0
    num_epoch: Positive | None = None
    batch_size: Positive | None = None


class BehaviorSettings(Section):
    home = "directly under a behavior's name"
    retired = ("framework", "summary_path", "model_path", "output_path")

    trainer_type: Annotated[Literal["ppo", "sac", "poca", "bc"], AnyCase] = "ppo"
    hyperparameters: SerializeAsAny[Hyperparameters] = Field(None, validate_default=True)
    network_settings: NetworkSettings = NetworkSettings()
    reward_signals: RewardSignals = Field(None, validate_default=True)
    init_path: str | None = None
    max_steps: Count = 500000
    time_horizon: Positive = 64
    summary_freq: Positive = 50000
    keep_checkpoints: Int = 5
    even_checkpoints: bool = False
    checkpoint_interval: Positive = Field(default=500000, validate_default=True)
    threaded: bool = False
    self_play: SelfPlaySettings | None = None
    behavioral_cloning: CloningSettings | None = None

    @property
    def in_groups(self) -> bool:
        return self.trainer_type == "poca"

    @property
    def demo_paths(self) -> list[str]:
        return [x.demo_path for x in (self.behavioral_cloning, self.reward_signals.gail) if x]

    @field_validator("hyperparameters", mode="before")
    @classmethod
    def _of_this_trainer(cls, written: Any, info: ValidationInfo) -> Hyperparameters:
        if "trainer_type" not in info.data:
            return Hyperparameters()  # That error is reported, and says enough.
        section = HYPERPARAMETERS[info.data["trainer_type"]]
        return section.model_validate(written, context=info.context)

    @field_validator("reward_signals", mode="before")
    @classmethod
    def _extrinsic_by_default(cls, written: Any) -> Any:
        return written or RewardSignals(extrinsic=SignalSettings())

    @field_validator("checkpoint_interval")
    @classmethod
    def _spread_evenly(cls, interval: int, info: ValidationInfo) -> int:
        kept = info.data.get("keep_checkpoints", 0)
        if info.data.get("even_checkpoints") and kept > 0:
            return max(1, int(info.data.get("max_steps", 0) // kept))
        return interval

    @model_validator(mode="after")
    def _cloning_has_a_recording(self) -> Self:
        if self.trainer_type == "bc" and not self.behavioral_cloning:
            raise ValueError(
                "has `trainer_type: bc`, and so needs `behavioral_cloning` with a `demo_path`."
            )
        return self

    @model_validator(mode="after")
    def _sequences_fit_in_a_batch(self) -> Self:
        memory, batch_size = self.network_settings.memory, self.hyperparameters.batch_size
        if memory and memory.sequence_length > batch_size:
            raise ValueError(
                f"has a `sequence_length` of {memory.sequence_length}, "
                f"which must not exceed its `batch_size` of {batch_size}."
            )
        return self
