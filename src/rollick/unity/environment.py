"""Any number of Unity players, as one environment."""

import logging
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue

from rollick.core.environment import GameClosed
from rollick.core.errors import GameError
from rollick.core.parameters import Sampler
from rollick.core.statistics import Aggregation, Statistic
from rollick.core.steps import Actions, Step, Team
from rollick.core.supervisor import Failure
from rollick.unity.behavior import Behavior, BrainReports
from rollick.unity.codec import wire
from rollick.unity.codec.decode import read_team
from rollick.unity.codec.sensors import may_be_camera
from rollick.unity.player import PlayerOptions, UnityPlayer
from rollick.unity.server import Call
from rollick.unity.side_channels import read_statistics

logger = logging.getLogger(__name__)

_RECEIVE_SECONDS = 0.2
_EXIT_SECONDS = 5


class UnityGameEnvironment:
    """The Editor, or copies of a build, as a `Restartable` environment.

    A build that is given no log file gets a temporary one, which is kept only if that copy fails.
    """

    def __init__(self, players: Sequence[PlayerOptions]) -> None:
        self._calls: SimpleQueue[tuple[UnityPlayer, Call]] = SimpleQueue()
        self._players: list[UnityPlayer] = []
        self._behaviors: dict[str, Behavior] = {}
        self._waiting: list[UnityPlayer] = []
        self._resets: dict[UnityPlayer, int] = {}
        self._statistics: list[Statistic] = []
        self._log_folders: dict[int, Path] = {}
        try:
            for copy, given in enumerate(players):
                options = self._with_log(copy, given)
                self._players.append(UnityPlayer(options, lambda *call: self._calls.put(call)))
            for player in self._players:  # Ports open first, since a game connects only once.
                player.start()
        except BaseException:
            self.close()
            raise

    def set_parameters(self, parameters: Mapping[str, Sampler]) -> None:
        for player in self._players:
            player.set_parameters(parameters)

    def reset(self) -> None:
        self._waiting = []
        for player in self._players:
            player.reset()

    def receive(self) -> dict[Team, Step]:
        if all(player.has_quit for player in self._players):
            raise GameClosed
        batches: dict[Team, list[BrainReports]] = defaultdict(list)
        for player, call in self._ready_calls():
            if (reports := player.take(call)) is not None:
                self._accept(player, reports, batches)
        return {team: self._read(team, batches[team]) for team in sorted(batches)}

    def send(self, actions: Mapping[Team, Actions]) -> None:
        replies = {player: wire.envelope() for player in self._waiting}
        orders = {player: reply.to_game.orders for player, reply in replies.items()}
        for team, chosen in actions.items():
            self._behaviors[team.behavior].write(team, chosen, orders)
        for player, reply in replies.items():
            orders[player].SetInParent()  # Even if empty, or Unity keeps its agents waiting.
            player.answer(reply)
        self._waiting = []

    def take_statistics(self) -> list[Statistic]:
        statistics, self._statistics = self._statistics, []
        return statistics

    def failures(self) -> dict[int, Failure]:
        # A player whose call is still in the queue would seem to be silent.
        players = self._players if self._calls.empty() else []
        failed = {copy: found for copy, player in enumerate(players) if (found := player.failure())}
        for copy in failed:
            self._log_folders.pop(copy, None)  # The error names this log, so it must stay.
        return failed

    def restart(self, copy: int) -> None:
        self._players[copy].restart()

    def close(self) -> None:
        deadline = time.monotonic() + _EXIT_SECONDS
        for player in self._players:
            player.server.close()
        for player in self._players:
            player.stop(grace=max(0, deadline - time.monotonic()))
        self._players = []
        for folder in self._log_folders.values():
            shutil.rmtree(folder, ignore_errors=True)

    def _with_log(self, copy: int, options: PlayerOptions) -> PlayerOptions:
        launch = options.launch
        if not launch or not launch.is_build or launch.written_log:
            return options
        self._log_folders[copy] = folder = Path(tempfile.mkdtemp(prefix="rollick-"))
        return replace(options, launch=replace(launch, log=folder / f"Player-{copy}.log"))

    def _ready_calls(self) -> list[tuple[UnityPlayer, Call]]:
        calls = []
        with suppress(Empty):
            calls.append(self._calls.get(timeout=_RECEIVE_SECONDS))
        return calls + [self._calls.get() for _ in range(self._calls.qsize())]

    def _accept(
        self, player: UnityPlayer, reports: wire.Message, batches: dict[Team, list[BrainReports]]
    ) -> None:
        self._waiting.append(player)
        if self._resets.get(player) != player.resets:
            self._resets[player] = player.resets
            for behavior in self._behaviors.values():
                behavior.step_builder.forget(player)
        for entry in reports.brains:
            if agents := entry.list.agents:
                if entry.name not in player.brains:
                    raise GameError(f"The game never described its behavior `{entry.name}`.")
                batches[read_team(entry.name)].append(BrainReports(player, entry.name, agents))
        if data := reports.side_channels:
            self._statistics += [
                statistic
                for statistic in read_statistics(data)
                if player is self._players[0] or statistic.aggregation != Aggregation.MOST_RECENT
            ]

    def _read(self, team: Team, batches: list[BrainReports]) -> Step:
        if team.behavior not in self._behaviors:
            self._behaviors[team.behavior] = Behavior(team.behavior, batches[0])
            self._warn_of_cameras(team.behavior)
        return self._behaviors[team.behavior].read(team, batches)

    def _warn_of_cameras(self, behavior: str) -> None:
        launches = [player.options.launch for player in self._players]
        if not any(launch and launch.lacks_graphics for launch in launches):
            return
        for sensor in filter(may_be_camera, self._behaviors[behavior].step_builder.spec.sensors):
            logger.warning(
                "`%s` has the picture sensor `%s`, and a camera cannot render without graphics. If "
                "it is one, the agent is blind: leave out --no-graphics and --no-graphics-monitor.",
                behavior,
                sensor.name,
            )
