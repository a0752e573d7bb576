"""One behavior's agents, over all teams and players: reports in, actions out."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from rollick.core.errors import GameError
from rollick.core.reports.step_builder import StepBuilder
from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Actions, Step, Team
from rollick.unity.codec.decode import read_allowed, read_observations
from rollick.unity.codec.wire import Message
from rollick.unity.player import UnityPlayer


class BrainReports(NamedTuple):
    """The reports that one player sent under one `Name?team=N`."""

    player: UnityPlayer
    brain: str
    reports: Sequence[Message]


class Behavior:
    """Decodes one behavior's reports into steps, and routes its actions back to their players."""

    def __init__(self, name: str, first: BrainReports) -> None:
        self._name = name
        sensors = first.player.sensors(first.reports[0])
        actions = first.player.brains[first.brain]
        package = sensors[0].package if sensors else ()
        self.step_builder = StepBuilder(
            BehaviorSpec(tuple(sensor.spec for sensor in sensors), actions, package),
            partial(read_observations, sensors=sensors),
            partial(read_allowed, actions=actions),
        )
        self._deciding: dict[Team, list[tuple[BrainReports, int]]] = {}

    def read(self, team: Team, batches: Sequence[BrainReports]) -> Step:
        deciding = self._deciding[team] = []
        try:
            for batch in batches:
                own, others = batch.player.brains[batch.brain], self.step_builder.spec.actions
                if own != others:
                    raise GameError(f"some agents have {own}, and others {others}")
                if count := self.step_builder.add(batch.player, team, batch.reports):
                    deciding.append((batch, count))
            return self.step_builder.take()
        except GameError as error:
            raise GameError(
                f"In the behavior `{self._name}`, {error}. "
                "All agents with one Behavior Name need the same sensors and actions."
            ) from None

    def write(self, team: Team, actions: Actions, orders: Mapping[UnityPlayer, Message]) -> None:
        """Add the actions for the decisions last read to their players' replies."""
        start = 0
        for (player, brain, _), count in self._deciding[team]:
            rows = slice(start, start + count)
            player.write_actions(orders[player], brain, actions.rows(rows))
            start += count
