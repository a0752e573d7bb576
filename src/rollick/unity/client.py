"""Unity's side of the protocol, which lets any environment stand in for a build."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import closing, suppress

import grpc
import numpy as np

from rollick.core.environment import Environment, GameClosed, HasChannels
from rollick.core.errors import GameError
from rollick.core.reports.records import records_of
from rollick.core.steps import Actions, Step, Team
from rollick.unity.codec import wire
from rollick.unity.codec.encode import write_brain, write_report
from rollick.unity.player import CAPABILITIES
from rollick.unity.side_channels import read_parameters, write_statistics

_PACKAGE = "4.1.0"
"""The Unity package that is claimed, which tells trainers the order of a picture's values."""
_VERSIONS = {"protocol_version": wire.PROTOCOL_VERSION, "package_version": _PACKAGE}
_GREETING = _VERSIONS | {"capabilities": CAPABILITIES}
_CONNECT_SECONDS = 60
_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_reconnect_backoff_ms", 500),
]


def serve(open_game: Callable[[int, int], Environment], port: int) -> None:
    """Play until the trainer leaves. `open_game` gets the trainer's number of areas, and seed."""
    with grpc.insecure_channel(f"localhost:{port}", _OPTIONS) as channel:
        try:
            grpc.channel_ready_future(channel).result(_CONNECT_SECONDS)
        except grpc.FutureTimeoutError:
            raise GameError(
                f"No trainer listened on port {port} within {_CONNECT_SECONDS} s. "
                "Start one, or check --mlagents-port."
            ) from None
        trainer = _Trainer(channel)
        with suppress(_TrainerQuit):
            welcome = trainer.exchange(greeting=_GREETING).welcome
            with closing(open_game(welcome.areas, welcome.seed % 2**32)) as environment:
                with suppress(GameClosed, KeyboardInterrupt):
                    _play(environment, trainer)
                trainer.exchange(wire.GOODBYE)


class _TrainerQuit(Exception):
    pass


class _Trainer:
    def __init__(self, channel: grpc.Channel) -> None:
        self._call: wire.Message = channel.unary_unary(f"/{wire.SERVICE}/{wire.METHOD}")
        self._described: set[Team] = set()
        self._numbers: dict[Hashable, int] = defaultdict(itertools.count(1).__next__)

    def report(self, steps: dict[Team, Step], side_channels: bytes) -> wire.Message:
        new = [
            write_brain(_brain(t), steps[t].spec.actions) for t in steps.keys() - self._described
        ]
        self._described.update(steps)
        brains = [
            {"name": _brain(team), "list": {"agents": self._reports(team, step)}}
            for team, step in steps.items()
        ]
        reports = {"brains": brains, "side_channels": side_channels}
        return self.exchange(reports=reports, greeting={"brains": new} if new else None).orders

    def exchange(self, status: int = wire.GO_ON, **from_game: object) -> wire.Message:
        message = wire.Envelope(header={"status": status}, from_game=from_game)
        try:
            reply = wire.Envelope.FromString(self._call(message.SerializeToString()))
        except grpc.RpcError:
            raise _TrainerQuit from None
        if reply.header.status != wire.GO_ON or reply.to_game.orders.command == wire.QUIT:
            raise _TrainerQuit
        return reply.to_game

    def _reports(self, team: Team, step: Step) -> list[dict[str, object]]:
        """Encode a step's records. Groups are renumbered, since their ids must fit in 32 bits."""
        return [
            write_report(record) | {"group": record.group and self._numbers[team, record.group]}
            for record in records_of(step)
        ]


def _play(environment: Environment, trainer: _Trainer) -> None:
    channels = environment if isinstance(environment, HasChannels) else None
    orders = trainer.exchange().orders
    steps: dict[Team, Step] = {}
    while True:
        environment.set_parameters(read_parameters(orders.side_channels))
        if channels:
            channels.deliver_messages(orders.side_channels)
        if not steps or orders.command == wire.RESET:
            environment.reset()
        else:
            environment.send(_actions(orders, steps))
        while not (steps := environment.receive()):
            environment.send({})
        messages = channels.take_messages() if channels else b""
        orders = trainer.report(steps, write_statistics(environment.take_statistics()) + messages)


def _actions(orders: wire.Message, steps: dict[Team, Step]) -> dict[Team, Actions]:
    """Decode the trainer's actions. An agent that was given none gets zeros."""
    given = {entry.name: entry.list.agents for entry in orders.brains}
    actions = {}
    for team, step in steps.items():
        if step.decisions:
            actions[team] = chosen = step.idle_actions()
            for row, action in enumerate(given.get(_brain(team), ())[: len(chosen.discrete)]):
                chosen.continuous[row] = np.frombuffer(action.continuous, "<f4")
                chosen.discrete[row] = action.discrete
    return actions


def _brain(team: Team) -> str:
    return f"{team.behavior}?team={team.number}"
