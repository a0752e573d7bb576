"""How well models play a game."""

import csv
import io
import logging
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from rollick.core.environment import GameClosed
from rollick.core.errors import GameError, RollickError, UsageError
from rollick.core.statistics import Series
from rollick.core.steps import Team
from rollick.evaluation.episodes import Episode, EpisodeCounter, Score
from rollick.evaluation.players import EnvRunner

logger = logging.getLogger(__name__)

_RESULTS = ("wins", "draws", "losses")
_COLUMNS = ("behavior", "team", "model", "return", "group_return", "length", "ending", "result")


class Played(NamedTuple):
    """An episode, and the number of the team that it was played on."""

    side: int
    episode: Episode


@dataclass
class Evaluation:
    """All that was measured. A model stays under the team that it began with, on whichever side.

    Attributes:
        order: The teams, by the order in which their models were named.
        tested: The teams on the side of the model that was named first.
        is_complete: The game was not stopped before every episode was played.
    """

    played: dict[Team, list[Played]] = field(default_factory=lambda: defaultdict(list))
    statistics: dict[str, Series] = field(default_factory=lambda: defaultdict(Series))
    models: dict[Team, str] = field(default_factory=dict)
    order: list[Team] = field(default_factory=list)
    tested: list[Team] = field(default_factory=list)
    is_complete: bool = False

    @property
    def has_rivals(self) -> bool:
        return len({team.number for team in self.models}) > 1

    @property
    def scores(self) -> dict[str, dict[str, Any]]:
        """Each behavior's `Score` as a dict: its first model's, with all teams' in `teams`."""
        scores: dict[str, dict[str, Any]] = {}
        statistics = {tag: series.value for tag, series in sorted(self.statistics.items())}
        for team in sorted(filter(self.played.get, self.order), key=lambda team: team.behavior):
            played = self.played[team]
            score = self._score(played) | {"model": self.models[team]}
            if len(sides := sorted({x.side for x in played})) > 1:
                by_side = {str(side): [x for x in played if x.side == side] for side in sides}
                score["sides"] = {side: self._score(own) for side, own in by_side.items()}
            first = score | {"statistics": statistics, "teams": {}}
            scores.setdefault(team.behavior, first)["teams"][str(team.number)] = score
        return scores

    def as_csv(self) -> bytes:
        """Give a row for each episode. Excel needs the byte order mark to read names rightly."""
        table = csv.writer(text := io.StringIO())
        table.writerow(_COLUMNS if self.has_rivals else _COLUMNS[:-1])
        for team, played in sorted(self.played.items()):
            for side, episode in played:
                who = (_as_text(team.behavior), side, _as_text(self.models[team]))
                result = [("draw", "win", "loss")[episode.result]] * self.has_rivals
                table.writerow([*who, *episode, *result])
        return text.getvalue().encode("utf-8-sig", "backslashreplace")

    def _score(self, played: list[Played]) -> dict[str, Any]:
        score = asdict(Score.of([x.episode for x in played]))
        return {key: x for key, x in score.items() if self.has_rivals or key not in _RESULTS}


class BelowMinimumError(RollickError):
    """A model played worse than was asked for. `scores` has all that was measured."""

    def __init__(self, message: str, scores: dict[str, dict[str, Any]]) -> None:
        super().__init__(message)
        self.scores = scores


@dataclass(frozen=True)
class Minimums:
    """What the tested models must reach. A return includes the group's."""

    mean_return: float | None = None
    win_rate: float | None = None

    def __post_init__(self) -> None:
        if self.mean_return is not None and not math.isfinite(self.mean_return):
            raise UsageError("--min-return must be a number.")
        if self.win_rate is not None and not 0 <= self.win_rate <= 1:
            raise UsageError("--min-win-rate is a share from 0 to 1, such as 0.6 for 60%.")

    def check(self, found: Evaluation) -> None:
        if self == Minimums():
            return
        if self.win_rate is not None and not found.has_rivals:
            raise UsageError("--min-win-rate needs a game of two teams. Use --min-return.")
        if not (found.is_complete and found.tested):
            cause = "the game was stopped early" if found.tested else "the first model did not play"
            raise BelowMinimumError(f"The minimum is not proven, since {cause}.", found.scores)
        if faults := [fault for team in found.tested for fault in self._faults(team, found)]:
            raise BelowMinimumError("\n".join(faults), found.scores)

    def _faults(self, team: Team, found: Evaluation) -> list[str]:
        score = Score.of([x.episode for x in found.played[team]])
        measures = {
            "mean return": (score.mean_return + score.mean_group_return, self.mean_return),
            "win rate": (score.wins / score.episodes, self.win_rate),
        }
        return [
            f"`{team.behavior}`: the {name} of {found.models[team]} is {value:.3f}, which is below "
            f"the minimum of {least:g}."
            for name, (value, least) in measures.items()
            if least is not None and not value >= least
        ]


def evaluate(
    runner: EnvRunner,
    episodes: int,
    max_length: int,
    report: Callable[[int], None],
    swap: bool = True,
) -> Evaluation:
    """Play so many episodes for each team. With `swap`, rival models share them among the sides."""
    found, began_as, swaps = Evaluation(), dict[Team, Team](), 0

    def play_one_side(done: int, counters: dict[Team, EpisodeCounter]) -> int:
        for steps in runner.play():
            for team in steps.keys() - counters.keys():
                sides_left = max(1, _sides(runner) - swaps) if swap else 1
                counters[team] = EpisodeCounter(
                    math.ceil((episodes - done) / sides_left), max_length
                )
                found.models.setdefault(team, runner.sources[runner.assigned[team]].model)
            for team, step in steps.items():
                counters[team].add(step)
            _add_statistics(found, runner)
            finished = min((len(counter.finished) for counter in counters.values()), default=0)
            report(done + finished)
            if counters and all(counter.is_complete for counter in counters.values()):
                break
        return done + finished

    done, is_stopped = 0, False
    while done < episodes and not is_stopped:
        counters: dict[Team, EpisodeCounter] = {}
        try:
            done = play_one_side(done, counters)
        except (GameClosed, KeyboardInterrupt):
            is_stopped = True
        found.tested = found.tested or _tested(runner)
        by_source = sorted(runner.assigned, key=lambda team: (runner.assigned[team], team))
        found.order += [team for team in by_source if team not in found.order]
        for team, counter in counters.items():
            played = found.played[began_as.get(team, team)]
            played += [Played(team.number, episode) for episode in counter.finished]
        began_as = {new: began_as.get(old, old) for new, old in runner.swap_sides().items()}
        swaps += 1
    if not any(found.played.values()):
        raise GameError("The game was stopped before any episode had ended.")
    found.is_complete = not is_stopped
    _warn(runner, found)
    return found


def _sides(runner: EnvRunner) -> int:
    """Count the teams among which one behavior's different models can be swapped."""
    sources: dict[str, list[int]] = defaultdict(list)
    for team, index in runner.assigned.items():
        sources[team.behavior].append(index)
    return max((len(own) for own in sources.values() if len(set(own)) > 1), default=1)


def _tested(runner: EnvRunner) -> list[Team]:
    numbers = {team.number for team, index in runner.assigned.items() if index == 0}
    return sorted(team for team in runner.assigned if team.number in numbers)


def _add_statistics(found: Evaluation, runner: EnvRunner) -> None:
    for statistic in runner.environment.take_statistics():
        if len(samples := statistic.finite_samples):
            found.statistics[statistic.tag].add(samples, statistic.aggregation)


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from taking a name for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _warn(runner: EnvRunner, found: Evaluation) -> None:
    if not found.is_complete:
        logger.warning("The game was stopped early, so these figures favour short episodes.")
    endings = [x.episode.ending for played in found.played.values() for x in played]
    if cut_off := endings.count("max_length"):
        logger.warning("%d episodes did not end, and count as far as --max-length.", cut_off)
    for index, source in enumerate(runner.sources):
        if index not in runner.assigned.values():
            behaviors = ", ".join(sorted({f"`{team.behavior}`" for team in found.models}))
            logger.warning("%s did not play. The game has only %s.", source.model, behaviors)
