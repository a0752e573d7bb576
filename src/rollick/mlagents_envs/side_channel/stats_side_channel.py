"""The side channel that receives what the game records with its `StatsRecorder`."""

from collections import defaultdict
from typing import TypeAlias
from uuid import UUID

from rollick.core.statistics import Aggregation
from rollick.mlagents_envs.side_channel import IncomingMessage, SideChannel
from rollick.unity.side_channels import STATISTICS

StatsAggregationMethod: TypeAlias = Aggregation
StatList: TypeAlias = list[tuple[float, StatsAggregationMethod]]
EnvironmentStats: TypeAlias = dict[str, StatList]


class StatsSideChannel(SideChannel):
    """The channel that collects the game's statistics until a script takes them."""

    def __init__(self) -> None:
        super().__init__(UUID(bytes_le=STATISTICS))
        self.stats: EnvironmentStats = defaultdict(list)

    def on_message_received(self, msg: IncomingMessage) -> None:
        self.stats[msg.read_string()].append((msg.read_float32(), Aggregation(msg.read_int32())))

    def get_and_reset_stats(self) -> EnvironmentStats:
        stats, self.stats = self.stats, defaultdict(list)
        return stats
