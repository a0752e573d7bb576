"""The environment parameters under which a model is measured."""

from collections.abc import Mapping

from rollick.config.parameters import ParameterSettings
from rollick.config.values import number
from rollick.core.errors import UsageError
from rollick.core.parameters import Sampler


def samplers_at(
    curricula: Mapping[str, ParameterSettings],
    lesson: int | str | None,
    constants: Mapping[str, float],
) -> dict[str, Sampler]:
    """Give each parameter at a lesson, by default its last, with `constants` laid over them."""
    lessons = {name: parameter.curriculum for name, parameter in curricula.items()}
    index = _index(curricula, str(lesson)) if lesson is not None else -1
    samplers = {name: x[min(index, len(x) - 1)].value.sampler() for name, x in lessons.items()}
    for name, value in constants.items():
        try:
            samplers[name] = Sampler("constant", (float(number(value)),), 0)
        except ValueError as error:
            raise UsageError(f"The parameter `{name}` {error}") from None
    return samplers


def _index(curricula: Mapping[str, ParameterSettings], lesson: str) -> int:
    """A lesson is given by its name, or by its number from 0."""
    graded = [x.curriculum for x in curricula.values() if len(x.curriculum) > 1]
    by_number = {str(index): index for lessons in graded for index in range(len(lessons))}
    by_name = {x.name: index for lessons in graded for index, x in enumerate(lessons)}
    if not graded:
        raise UsageError("--lesson needs a curriculum, and these settings have none.")
    if lesson not in by_name | by_number:
        names = ", ".join(f"`{name}`" for name in by_name)
        raise UsageError(
            f"There is no lesson `{lesson}`. Give a number from 0 to {len(by_number) - 1}, or one "
            f"of {names}."
        )
    return (by_name | by_number)[lesson]
