"""The very last thing that a run says: which files to ship, and how good they are."""

import logging
from pathlib import Path

from rollick.core.episodes.score import UNITS
from rollick.run.events import RunEnded
from rollick.run.run import Run
from rollick.run.score.scoreboard import Candidate
from rollick.run.subscriber import Subscriber

logger = logging.getLogger(__name__)


class LastLines(Subscriber):
    """Names each behavior's best model, with its score."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.subscribe(RunEnded, self._name_models)

    def _name_models(self, event: RunEnded) -> None:
        for name, progress in self.run.progress.items():
            behavior = self.run.behaviors[name]
            if progress.model and (best := behavior.scoreboard.shipped):
                path = progress.model if behavior.checkpoints.ships_best else progress.best_model
                _name_model(name, path, best)
            elif progress.model:
                why = "It has played too little to be scored"
                if behavior.scoreboard.method == "matches":
                    why = "It has no score, since no match has fitted into a tenth of its steps"
                logger.info("%s: ship %s. %s.", name, progress.model, why)


def _name_model(name: str, path: Path | None, best: Candidate) -> None:
    for opponent, counts in best.results.items():
        wins, draws, losses = (count / sum(counts) for count in counts)
        shares = f"wins {wins:.0%}, draws {draws:.0%} and loses {losses:.0%}"
        logger.info("%s %s of %d games against %s.", name, shares, sum(counts), opponent)
    score = best.score
    whose = "Its score is" if best.is_measured else "The play just before it scored"
    doubt = f"{UNITS[score.unit]}; 95% interval, from {score.episodes:,} episodes"
    step = f"{best.snapshot.step:,}"
    logger.info("%s: ship %s, from step %s. %s %s (%s).", name, path, step, whose, score, doubt)
