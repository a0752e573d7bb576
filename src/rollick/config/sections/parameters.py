"""The `environment_parameters` section: numbers, samplers and curricula, all held as curricula."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from rollick.config.sections.section import Section
from rollick.config.sections.values import AnyCase, Count, Float, Rate, Seed
from rollick.core.parameters import Sampler, SamplerKind


class SamplerParameters(Section):
    """The `sampler_parameters` section. Each kind of sampler has a subclass."""

    seed: Seed = -1

    @property
    def arguments(self) -> tuple[float, ...]:
        return tuple(value for name, value in self if name != "seed")


class ConstantParameters(SamplerParameters):
    """The parameters of a sampler that always gives one value."""

    value: Float = 0.0


class UniformParameters(SamplerParameters):
    """The parameters of a sampler that draws evenly from one interval."""

    home = "under `sampler_parameters` (with `sampler_type: uniform`)"

    min_value: Float = 0.0
    max_value: Float = 1.0

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min_value > self.max_value:
            raise ValueError("has a `min_value` above its `max_value`.")
        return self


class GaussianParameters(SamplerParameters):
    """The parameters of a sampler that draws from a normal distribution."""

    home = "under `sampler_parameters` (with `sampler_type: gaussian`)"

    mean: Float = 1.0
    st_dev: Rate = 1.0


class RangesParameters(SamplerParameters):
    """The parameters of a sampler that draws evenly from several intervals."""

    home = "under `sampler_parameters` (with `sampler_type: multirangeuniform`)"

    intervals: list[list[Float]] = Field(default=[[0.0, 1.0]], min_length=1)

    @field_validator("intervals")
    @classmethod
    def _ordered_pairs(cls, intervals: list[list[float]]) -> list[list[float]]:
        if any(len(pair) != 2 or pair[0] > pair[1] for pair in intervals):
            raise ValueError("must be pairs of [min, max], such as [[1, 2], [5, 8]].")
        return intervals

    @property
    def arguments(self) -> tuple[float, ...]:
        return tuple(end for pair in self.intervals for end in pair)


SAMPLER_PARAMETERS: dict[SamplerKind, type[SamplerParameters]] = {
    "constant": ConstantParameters,
    "uniform": UniformParameters,
    "gaussian": GaussianParameters,
    "multirangeuniform": RangesParameters,
}


class SamplerSettings(Section):
    """How an environment parameter's value is drawn. A plain number stands for a constant."""

    sampler_type: Annotated[SamplerKind, AnyCase]
    sampler_parameters: SerializeAsAny[SamplerParameters]

    def sampler(self) -> Sampler:
        parameters = self.sampler_parameters
        return Sampler(self.sampler_type, parameters.arguments, parameters.seed)

    @model_validator(mode="before")
    @classmethod
    def _from_short_forms(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return {"sampler_type": "constant", "sampler_parameters": {"value": written}}
        # Some versions of ML-Agents saved a sampler as its bare parameters.
        for kind, section in SAMPLER_PARAMETERS.items():
            if written.keys() == section.model_fields.keys():
                return {"sampler_type": kind, "sampler_parameters": written}
        return written

    @field_validator("sampler_parameters", mode="before")
    @classmethod
    def _of_this_sampler(cls, written: Any, info: ValidationInfo) -> SamplerParameters:
        if "sampler_type" not in info.data:
            return SamplerParameters()  # The error in `sampler_type` is reported, and is enough.
        section = SAMPLER_PARAMETERS[info.data["sampler_type"]]
        return section.model_validate(written, context=info.context)


class CompletionCriteria(Section):
    """The `completion_criteria` section: when a lesson is passed."""

    home = "under a lesson's `completion_criteria`"
    lenient = True

    behavior: str = Field(description="whose progress counts")
    measure: Annotated[Literal["reward", "progress", "group_reward", "elo"], AnyCase] = Field(
        default="reward", description="what is compared"
    )
    min_lesson_length: Count = Field(default=0, description="episodes needed, and averaged over")
    signal_smoothing: bool = Field(default=True, description="smooth the mean reward")
    threshold: Float = Field(default=0.0, description="passed when the measure is above it")
    require_reset: bool = Field(default=False, description="then reset the game")

    @field_validator("threshold")
    @classmethod
    def _progress_is_a_fraction(cls, threshold: float, info: ValidationInfo) -> float:
        if info.data.get("measure") == "progress" and not 0 <= threshold <= 1:
            raise ValueError("must lie between 0 and 1 when `measure` is `progress`.")
        return threshold


class LessonSettings(Section):
    """One lesson of a curriculum: the parameter's value, and when the lesson is passed."""

    home = "in a lesson of a `curriculum`, inside `environment_parameters`"

    value: SamplerSettings
    name: str
    completion_criteria: CompletionCriteria | None = None


class ParameterSettings(Section):
    """One environment parameter, as a curriculum. A number or a sampler is a single lesson."""

    home = "under a parameter's name, inside `environment_parameters` at the top level"

    curriculum: list[LessonSettings] = Field(min_length=1)

    @property
    def criteria(self) -> list[CompletionCriteria]:
        """The completion criteria of every lesson but the last, which never ends."""
        return [x.completion_criteria for x in self.curriculum[:-1] if x.completion_criteria]

    @field_validator("curriculum")
    @classmethod
    def _lessons_can_be_passed(cls, lessons: list[LessonSettings]) -> list[LessonSettings]:
        for lesson in lessons[:-1]:
            if not lesson.completion_criteria:
                raise ValueError(f"needs `completion_criteria` in the lesson `{lesson.name}`.")
        return lessons
