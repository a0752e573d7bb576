"""Curricula: the lesson that each environment parameter is at, and when it moves on."""

import logging
import statistics
from collections import deque
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from rollick.config.parameters import CompletionCriteria, ParameterSettings
from rollick.core.parameters import Sampler
from rollick.core.statistics import Statistic
from rollick.run.scorecard import Episodes

logger = logging.getLogger(__name__)

SMOOTHING = 0.25


class Standing(NamedTuple):
    """A behavior's measures that do not come from its latest episodes."""

    progress: float
    elo: float | None


class Lessons:
    def __init__(
        self, parameters: Mapping[str, ParameterSettings], first: int, saved: Mapping[str, Any]
    ) -> None:
        self._curricula = {name: parameter.curriculum for name, parameter in parameters.items()}
        self.numbers = {
            name: min(max(first, saved.get("numbers", {}).get(name, 0)), len(lessons) - 1)
            for name, lessons in self._curricula.items()
        }
        self._smoothed: dict[str, float] = dict(saved.get("smoothed", {}))
        windows: dict[str, int] = {}
        for criteria in (c for parameter in parameters.values() for c in parameter.criteria):
            longest = max(windows.get(criteria.behavior, 1), criteria.min_lesson_length)
            windows[criteria.behavior] = longest
        self._episodes: dict[str, deque[tuple[float, float]]] = {
            name: deque(saved.get("episodes", {}).get(name, ()), window)
            for name, window in windows.items()
        }
        self._doubted: set[str] = set()
        for name, lessons in self._curricula.items():
            if len(lessons) > 1:
                logger.info("`%s` starts at %s.", name, self._describe(name))

    @property
    def samplers(self) -> dict[str, Sampler]:
        return {name: self._curricula[name][n].value.sampler() for name, n in self.numbers.items()}

    @property
    def statistics(self) -> list[Statistic]:
        return [
            Statistic(f"Environment/Lesson Number/{name}", n) for name, n in self.numbers.items()
        ]

    def advance(
        self, behavior: str, episodes: Episodes, standing: Standing
    ) -> list[CompletionCriteria]:
        """Take in a batch's episodes. Gives the criteria of the lessons that are now passed."""
        if behavior not in self._episodes:
            return []
        self._episodes[behavior] += zip(
            episodes.returns.tolist(), episodes.group_returns.tolist(), strict=True
        )
        passed = []
        for name, lessons in self._curricula.items():
            criteria = lessons[self.numbers[name]].completion_criteria
            if criteria and criteria.behavior == behavior and self.numbers[name] + 1 < len(lessons):
                value = self._measure(name, criteria, standing)
                if value is not None and value > criteria.threshold:
                    self.numbers[name] += 1
                    passed.append(criteria)
                    measure = f"the {criteria.measure} of `{behavior}`"
                    cause = f"{measure} is {value:.3f}, above {criteria.threshold:g}"
                    logger.info("`%s` moves on to %s, since %s.", name, self._describe(name), cause)
        for kept in self._episodes.values() if passed else ():
            kept.clear()
        return passed

    def doubt_behaviors(self, present: Collection[str]) -> None:
        for name in sorted(self._episodes.keys() - present - self._doubted):
            self._doubted.add(name)
            logger.warning(
                "A lesson's `completion_criteria` name the behavior `%s`, but the game has shown "
                "only %s. That lesson cannot be passed without it.",
                *(name, ", ".join(f"`{other}`" for other in present)),
            )

    def state(self) -> dict[str, Any]:
        episodes = {name: list(kept) for name, kept in self._episodes.items()}
        return {
            "numbers": dict(self.numbers),
            "smoothed": dict(self._smoothed),
            "episodes": episodes,
        }

    def _measure(self, name: str, criteria: CompletionCriteria, standing: Standing) -> float | None:
        kept = self._episodes[criteria.behavior]
        if len(kept) < criteria.min_lesson_length:
            return None
        if criteria.measure in ("progress", "elo"):
            return standing.progress if criteria.measure == "progress" else standing.elo
        if not kept:
            return None
        value = statistics.fmean(pair[criteria.measure == "group_reward"] for pair in kept)
        if criteria.signal_smoothing:
            key = f"{name}/{criteria.behavior}/{criteria.measure}"
            value = self._smoothed[key] = value + SMOOTHING * (
                self._smoothed.get(key, value) - value
            )
        return value

    def _describe(self, name: str) -> str:
        lesson = self._curricula[name][self.numbers[name]]
        return f"lesson {self.numbers[name]}, `{lesson.name}` ({lesson.value.sampler()})"
