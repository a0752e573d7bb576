"""Curricula: the lesson that each environment parameter is at, and when it moves on."""

import logging

from rollick.config.sections.parameters import CompletionCriteria
from rollick.core.parameters import Sampler
from rollick.core.statistics import Aggregation, Statistic
from rollick.evaluation.play.conditions import samplers_at
from rollick.run.events import BatchCollected, BehaviorAdded, LessonStarted, RunEnded, RunStarted
from rollick.run.run import Run
from rollick.run.subscriber import Subscriber

logger = logging.getLogger(__name__)

SMOOTHING = 0.25
_DECISIONS_BEFORE_WARNING = 5000


class Curriculum(Subscriber):
    """Moves each environment parameter through its lessons, and sends it to the game.

    Lessons go by the episode log, and so by episodes that began in the lesson itself.
    """

    state_attributes = ("_numbers", "_smoothed")

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        parameters = run.settings.environment_parameters or {}
        self._lessons = {name: parameter.curriculum for name, parameter in parameters.items()}
        self._numbers: dict[str, int] = {}
        self._smoothed: dict[str, float] = {}
        self._judged = {x.behavior for parameter in parameters.values() for x in parameter.criteria}
        self._has_warned = False
        self.subscribe(RunStarted, self._start)
        self.subscribe(BehaviorAdded, lambda event: self._announce())
        self.subscribe(BatchCollected, self._advance)
        self.subscribe(RunEnded, lambda event: self._warn_of_absent_behaviors())

    def _start(self, event: RunStarted) -> None:
        first = self.run.settings.checkpoint_settings.lesson
        if first is not None:
            self._numbers, self._smoothed = {}, {}
        for name, lessons in self._lessons.items():
            self._numbers[name] = min(self._numbers.get(name, first or 0), len(lessons) - 1)
            if len(lessons) > 1:
                logger.info("`%s` starts at %s.", name, self._describe(name))
        self._send_parameters()

    def _advance(self, event: BatchCollected) -> None:
        if passed := [x for name in self._lessons if (x := self._pass(name, event.behavior))]:
            self._send_parameters()
            self._announce()
            if any(criteria.require_reset for criteria in passed):
                self.run.collector.reset()
        tags = {f"Environment/Lesson Number/{name}": self._numbers[name] for name in self._lessons}
        latest = [Statistic(tag, number, Aggregation.MOST_RECENT) for tag, number in tags.items()]
        self.run.behaviors[event.behavior].record(latest)
        if self.run.collector.decisions[event.behavior] > _DECISIONS_BEFORE_WARNING:
            self._warn_of_absent_behaviors()

    def _pass(self, name: str, behavior: str) -> CompletionCriteria | None:
        """Start a parameter's next lesson if a behavior has met the criteria, and give those."""
        lessons, number = self._lessons[name], self._numbers[name]
        criteria = lessons[number].completion_criteria
        if not (criteria and criteria.behavior == behavior and number + 1 < len(lessons)):
            return None
        if (value := self._measure(name, criteria)) is None or value <= criteria.threshold:
            return None
        self._numbers[name] += 1
        cause = f"the {criteria.measure} of `{behavior}` is {value:.3f}"
        cause += f", above {criteria.threshold:g}"
        logger.info("`%s` moves on to %s, since %s.", name, self._describe(name), cause)
        return criteria

    def _measure(self, name: str, criteria: CompletionCriteria) -> float | None:
        behavior = self.run.behaviors[criteria.behavior]
        log, wanted = behavior.episodes, criteria.min_lesson_length
        if log.count < wanted:
            return None
        if criteria.measure == "progress":
            return behavior.step / max(1, behavior.settings.max_steps)
        if criteria.measure == "elo":
            return behavior.progress.elo
        if not (log.count and log.is_unit_sure):
            return None
        latest = log.settled[-max(1, wanted) :]
        returns = latest.returns if criteria.measure == "reward" else latest.group_returns
        value = float(returns.mean())
        if criteria.signal_smoothing:
            key = f"{name}/{criteria.behavior}/{criteria.measure}"
            value += SMOOTHING * (self._smoothed.get(key, value) - value)
            self._smoothed[key] = value
        return value

    def _announce(self) -> None:
        numbers = {name: self._numbers[name] for name in self._lessons}
        is_last = all(numbers[name] + 1 == len(x) for name, x in self._lessons.items())
        self.run.events.publish(LessonStarted(numbers, is_last, self._parameters))

    @property
    def _parameters(self) -> dict[str, Sampler]:
        return samplers_at(self.run.settings.environment_parameters or {}, self._numbers)

    def _send_parameters(self) -> None:
        self.run.collector.set_parameters(self._parameters)

    def _warn_of_absent_behaviors(self) -> None:
        if self._has_warned or not (present := self.run.behaviors):
            return
        self._has_warned = True
        for name in sorted(self._judged - present.keys()):
            logger.warning(
                "A lesson's `completion_criteria` name the behavior `%s`, but the game has shown "
                "only %s. That lesson cannot be passed without it.",
                name,
                ", ".join(f"`{other}`" for other in present),
            )

    def _describe(self, name: str) -> str:
        lesson = self._lessons[name][self._numbers[name]]
        return f"lesson {self._numbers[name]}, `{lesson.name}` ({lesson.value.sampler()})"
