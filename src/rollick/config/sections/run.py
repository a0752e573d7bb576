"""The settings of a whole run: the top level of a configuration file."""

import itertools
import logging
import random
from typing import Any, Self

import yaml
from pydantic import Field, PrivateAttr, field_validator

from rollick.config.sections.behavior import BehaviorSettings
from rollick.config.sections.options import (
    CheckpointSettings,
    EngineSettings,
    EnvSettings,
    TorchSettings,
)
from rollick.config.sections.parameters import ParameterSettings
from rollick.config.sections.section import Section, closest
from rollick.core.errors import ConfigError

logger = logging.getLogger(__name__)


class RunSettings(Section):
    """All the settings of a run, from its configuration file and its flags."""

    home = "at the top level"

    default_settings: BehaviorSettings | None = None
    behaviors: dict[str, BehaviorSettings] = Field(default_factory=dict)
    env_settings: EnvSettings = EnvSettings()
    engine_settings: EngineSettings = EngineSettings()
    environment_parameters: dict[str, ParameterSettings] | None = None
    checkpoint_settings: CheckpointSettings = CheckpointSettings()
    torch_settings: TorchSettings = TorchSettings()
    debug: bool = False
    _has_file: bool = PrivateAttr(default=True)

    def note_that_no_file_was_given(self) -> None:
        self._has_file = False

    @property
    def infers_self_play(self) -> bool:
        """Whether a game of two teams gets self-play unasked.

        It does with `auto` and no file, unless `--set` has a say.
        """
        own, start = self.default_settings, self.checkpoint_settings
        if self._has_file or not own or start.resume or start.inference:
            return False
        return own.trainer_type == "auto" and "self_play" not in own.model_fields_set

    @property
    def all_behaviors(self) -> dict[str, BehaviorSettings]:
        defaults = {"default_settings": self.default_settings} if self.default_settings else {}
        return self.behaviors | defaults

    @property
    def needs_no_game(self) -> bool:
        """Whether every listed behavior learns from recordings alone."""
        listed = (self.behaviors or self.all_behaviors).values()
        return (
            all(b.trainer_type == "bc" for b in listed) and not self.checkpoint_settings.inference
        )

    def for_behavior(self, name: str) -> BehaviorSettings:
        """The settings of a behavior that the game has announced."""
        if name in self.behaviors:
            return self.behaviors[name]
        similar = closest(name, self.behaviors)
        if self.default_settings:
            if self.behaviors:
                logger.info("`%s` is not under `behaviors`, so it takes `default_settings`.", name)
            if similar:
                logger.warning("If `%s` was meant for `%s`, rename it.", similar, name)
            return self.default_settings
        listed = ", ".join(f"`{other}`" for other in self.behaviors)
        fix = f"Rename `{similar}` to `{name}`" if similar else f"Add `{name}` under `behaviors`"
        raise ConfigError(
            f"The game has a behavior named `{name}`, but the configuration has only {listed}. "
            f"{fix}, or change Behavior Name in the agent's Behavior Parameters."
        )

    def seeded(self) -> Self:
        """A copy in which every seed of -1 has been chosen, so that the run can be repeated."""
        settings = self.model_copy(deep=True)
        if settings.env_settings.seed == -1:
            settings.env_settings.seed = random.randrange(10000)
        seeds = itertools.count(settings.env_settings.seed)
        for parameter in (settings.environment_parameters or {}).values():
            for lesson in parameter.curriculum:
                if lesson.value.sampler_parameters.seed == -1:
                    lesson.value.sampler_parameters.seed = next(seeds) % 2**31
        return settings

    def as_record(self) -> str:
        """Give the text of `configuration.yaml`, which repeats the run and never overwrites it."""
        record = self.as_dict()
        written = self.env_settings.model_fields_set
        start = record["checkpoint_settings"]
        start |= {"force": False, "resume": False, "load_model": False}
        start.pop("resume_from", None)
        for key in {"timeout_wait", "num_areas"} - written:  # Unset, they depend on the game.
            del record["env_settings"][key]
        return yaml.safe_dump(record, sort_keys=False)

    @field_validator("behaviors", mode="before")
    @classmethod
    def _empty_section(cls, written: Any) -> Any:
        return {} if written is None else _with_plain_keys(written)

    @field_validator("environment_parameters", mode="before")
    @classmethod
    def _as_curricula(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        return {
            name: value
            if isinstance(value, dict) and "curriculum" in value
            else {"curriculum": [{"name": name, "value": value}]}
            for name, value in _with_plain_keys(written).items()
        }


def _with_plain_keys(written: Any) -> Any:
    return {str(k): v for k, v in written.items()} if isinstance(written, dict) else written
