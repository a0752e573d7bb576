"""The `evaluation` section: the yardstick, or the conditions under which a run scores models."""

from typing import Self

from pydantic import Field, model_validator

from rollick.config.sections.section import Section
from rollick.config.sections.self_play import Opponents
from rollick.config.sections.values import Float


class EvaluationSettings(Section):
    """Conditions that are played now and then for the score, and never trained on."""

    home = "under `evaluation`"

    parameters: dict[str, Float] = Field(
        default_factory=dict, description="environment parameters, laid over those of training"
    )
    opponents: Opponents = Field(
        default_factory=list,
        description="with two teams: models, checkpoints, runs' folders, heuristic or random",
    )

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if not (self.parameters or self.opponents):
            raise ValueError("needs `parameters` or `opponents`.")
        return self
