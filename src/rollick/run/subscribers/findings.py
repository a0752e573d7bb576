"""Telling the user of a fault as soon as it is sure, and summing each behavior up at the end."""

import logging

from rollick.monitor.diagnosis.catalog import findings
from rollick.monitor.diagnosis.findings import Finding
from rollick.monitor.diagnosis.verdict import Verdict, verdict
from rollick.run.events import EvidenceGathered, RunEnded
from rollick.run.run import Run
from rollick.run.subscriber import Subscriber

logger = logging.getLogger(__name__)

_WORTH_A_LINE = ("slow_game", "slow_learner")
"""These notes are told during training too, since they are of no use after it."""
_WORTH_A_WARNING = ("learnt_by_heart",)


class Findings(Subscriber):
    """Applies the rules to new evidence, logs each fault once, and gives verdicts at the end."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._told: set[tuple[str, str]] = set()
        self._verdicts: dict[str, tuple[Verdict, int]] = {}
        self.subscribe(EvidenceGathered, self._tell)
        self.subscribe(RunEnded, self._sum_up)

    def _tell(self, event: EvidenceGathered) -> None:
        found = findings(event.evidence)
        is_training = event.evidence.state == "training"
        for finding in found:
            if finding.severity == "fault" or finding.code in _WORTH_A_WARNING:
                self._tell_once(logging.WARNING, finding.behavior, finding)
            elif finding.code in _WORTH_A_LINE and is_training:
                self._tell_once(logging.INFO, "The run", finding)
        if not is_training and event.evidence.setup.trainer != "bc":
            self._verdicts[event.behavior] = (verdict(event.evidence, found), len(found))

    def _tell_once(self, level: int, subject: str, finding: Finding) -> None:
        if (subject, finding.code) not in self._told:
            self._told.add((subject, finding.code))
            logger.log(
                level, "%s: %s. %s %s", subject, finding.title, finding.evidence, finding.advice
            )

    def _sum_up(self, event: RunEnded) -> None:
        for name, (sentence, _) in sorted(self._verdicts.items(), key=lambda x: x[1][0].rank):
            logger.info("%s: %s", name, sentence)
        if count := sum(count for _, count in self._verdicts.values()):
            what = "the finding" if count == 1 else f"the {count} findings"
            logger.info('For %s, run: rollick diagnose "%s"', what, self.run.folder.path)
