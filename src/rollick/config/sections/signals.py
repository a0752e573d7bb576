"""The `reward_signals` section."""

from typing import Any

from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from rollick.config.problems import written_key
from rollick.config.sections.network import NetworkSettings
from rollick.config.sections.section import Section, warn_at
from rollick.config.sections.values import Float, Fraction, LocalPath, Positive, Rate

SWITCHED_OFF = False
"""What `--set` lays over a signal to remove it. No file can hold it, since its scalars are text."""


class SignalSettings(Section):
    """The settings that every reward signal has, and all those of `extrinsic`."""

    home = "under a reward signal, such as `extrinsic` in `reward_signals`"

    gamma: Fraction = Field(default=0.99, description="how much the next step counts")
    strength: Float = Field(default=1.0, description="multiplies the reward")
    network_settings: NetworkSettings = NetworkSettings()


class LearnedSignalSettings(SignalSettings):
    """The settings of a signal that trains a network of its own, such as `curiosity`."""

    home = "under the reward signal `curiosity`, `gail` or `rnd`"

    learning_rate: Rate = Field(default=3e-4, description="of the signal's own network")
    encoding_size: Positive | None = Field(
        default=None, description="the old name of its hidden_units"
    )

    @model_validator(mode="before")
    @classmethod
    def _width_from_encoding_size(cls, written: Any, info: ValidationInfo) -> Any:
        if not isinstance(written, dict) or written.get("encoding_size") is None:
            return written
        fix = "Use `hidden_units` under this signal's `network_settings`, which wins."
        warn_at(
            written_key(written, "encoding_size"), f"`encoding_size` is deprecated. {fix}", info
        )
        return {"network_settings": {"hidden_units": written["encoding_size"]}} | written


class RNDSettings(LearnedSignalSettings):
    """The settings of `rnd`, which rewards observations that are new."""

    learning_rate: Rate = Field(default=1e-4, description="of the signal's own network")


class GAILSettings(LearnedSignalSettings):
    """The settings of `gail`, which rewards steps that look like recordings."""

    home = "under the reward signal `gail`"

    use_actions: bool = Field(default=False, description="judge the actions too")
    use_vail: bool = Field(default=False, description="a bottleneck that steadies it")
    demo_path: LocalPath = Field(min_length=1, description="a recording, or a folder of them")


class RewardSignalSettings(Section):
    """A behavior's reward signals. One is on if it is named, even with nothing under it."""

    home = "under `reward_signals`"

    extrinsic: SignalSettings | None = None
    curiosity: LearnedSignalSettings | None = None
    gail: GAILSettings | None = None
    rnd: RNDSettings | None = None

    @property
    def active(self) -> dict[str, SignalSettings]:
        return {name: signal for name, signal in self if signal}

    @field_validator("*", mode="before")
    @classmethod
    def _named_means_on(cls, written: Any) -> Any:
        if written is SWITCHED_OFF:
            return None
        return {} if written is None else written

    @model_validator(mode="before")
    @classmethod
    def _one_is_left(cls, written: Any) -> Any:
        signals = written.values() if isinstance(written, dict) else ()
        if signals and all(signal is SWITCHED_OFF for signal in signals):
            raise ValueError("would have no signal left, and so nothing to learn from.")
        return written

    @model_serializer(mode="wrap")
    def _only_active(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: signal for name, signal in serialize(self).items() if signal}
