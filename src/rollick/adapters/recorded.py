"""The base of the environments whose games step in this process, and report `Record`s."""

from collections.abc import Mapping

from rollick.core.parameters import Parameters, Sampler
from rollick.core.reports.records import Records
from rollick.core.statistics import Statistic
from rollick.core.steps import Step, Team


class RecordedEnvironment:
    """Ignores parameters and has no statistics, since Gymnasium and PettingZoo have neither."""

    resets_wholly = True

    def __init__(self) -> None:
        self.records, self.parameters = Records(), Parameters()

    def set_parameters(self, parameters: Mapping[str, Sampler]) -> None:
        pass

    def receive(self) -> dict[Team, Step]:
        return self.records.take()

    def take_statistics(self) -> list[Statistic]:
        return []
