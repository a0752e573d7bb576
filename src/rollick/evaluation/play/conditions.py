"""The environment parameters under which a model is measured."""

import logging
from collections.abc import Iterable, Mapping

from rollick.config.sections.parameters import ParameterSettings
from rollick.config.sections.values import number
from rollick.core.environment import Environment, InThisProcess
from rollick.core.errors import UsageError
from rollick.core.parameters import Sampler

logger = logging.getLogger(__name__)

Curricula = Mapping[str, ParameterSettings]


def samplers_at(curricula: Curricula, lessons: Mapping[str, int]) -> dict[str, Sampler]:
    """Give each parameter at its lesson, or at its last if that is not given or does not exist."""
    samplers = {}
    for name, parameter in curricula.items():
        last = len(parameter.curriculum) - 1
        samplers[name] = parameter.curriculum[min(lessons.get(name, last), last)].value.sampler()
    return samplers


def constants(values: Mapping[str, float]) -> dict[str, Sampler]:
    samplers = {}
    for name, value in values.items():
        try:
            samplers[name] = Sampler("constant", (float(number(value)),), 0)
        except ValueError as error:
            raise UsageError(f"The parameter `{name}` {error}") from None
    return samplers


def lesson_number(curricula: Curricula, lesson: str) -> int:
    """Find a lesson by its name, or by its number from 0."""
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


def warn_if_unread(environment: Environment, names: Iterable[str]) -> None:
    """Once a game has been played, name the parameters that it never read. Unity does not tell."""
    if isinstance(environment, InThisProcess):
        for name in environment.parameters.unread(names):
            logger.warning("The game never read the parameter `%s`, so it had no effect.", name)


def stays_set(name: str) -> str:
    """Explain why a parameter of a yardstick needs a value for training too."""
    return (
        f"`evaluation` sets `{name}`, and this game would keep that value for training too. Give "
        f"`{name}` its value for training, under `environment_parameters`."
    )
