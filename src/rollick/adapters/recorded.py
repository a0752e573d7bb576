"""What the environments share whose games answer at once, record by record."""

from collections.abc import Mapping

from rollick.core.parameters import Sampler
from rollick.core.records import Records
from rollick.core.statistics import Statistic
from rollick.core.steps import Step, Team


class RecordedEnvironment:
    """Gymnasium and PettingZoo know neither environment parameters nor statistics."""

    def __init__(self) -> None:
        self.records = Records()

    def set_parameters(self, parameters: Mapping[str, Sampler]) -> None:
        pass

    def receive(self) -> dict[Team, Step]:
        return self.records.take()

    def take_statistics(self) -> list[Statistic]:
        return []
