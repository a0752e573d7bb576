"""`UnityEnvironment`: one player, stepped by a script."""

import atexit
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from types import SimpleNamespace
from typing import Any

import numpy as np

from rollick.core import errors
from rollick.core.steps import Actions, Array
from rollick.mlagents_envs import exception
from rollick.mlagents_envs.base_env import (
    ActionSpec,
    ActionTuple,
    BaseEnv,
    BehaviorMapping,
    BehaviorSpec,
    DecisionSteps,
    DimensionProperty,
    ObservationSpec,
    ObservationType,
    TerminalSteps,
)
from rollick.mlagents_envs.side_channel import SideChannel
from rollick.mlagents_envs.side_channel.side_channel_manager import SideChannelManager
from rollick.unity.build import find_executable
from rollick.unity.codec import wire
from rollick.unity.codec.decode import read_allowed, read_observations
from rollick.unity.codec.encode import DIMENSION_PROPERTIES
from rollick.unity.codec.sensors import SensorReader
from rollick.unity.player import EDITOR_PORT, PlayerOptions, UnityPlayer
from rollick.unity.process import Launch
from rollick.unity.server import Call

_POLL_SECONDS, _EXIT_SECONDS = 0.2, 5
_CAPABILITIES = {
    "baseRLCapabilities": "base",
    "concatenatedPngObservations": "joined_pngs",
    "compressedChannelMapping": "channel_mapping",
    "hybridActions": "hybrid_actions",
    "trainingAnalytics": "analytics",
    "variableLengthObservation": "entity_lists",
    "multiAgentGroups": "groups",
}
_TRANSLATIONS: dict[type, type[Exception]] = {
    errors.PortError: exception.UnityWorkerInUseException,
    errors.SilenceError: exception.UnityTimeOutException,
}


class UnityEnvironment(BaseEnv):
    """A Unity game that a script steps: a build or, without `file_name`, the Editor.

    The constructor starts the build, and waits until the game connects.
    """

    API_VERSION = wire.PROTOCOL_VERSION
    DEFAULT_EDITOR_PORT, BASE_ENVIRONMENT_PORT = EDITOR_PORT, 5005

    def __init__(
        self,
        file_name: str | None = None,
        worker_id: int = 0,
        base_port: int | None = None,
        seed: int = 0,
        no_graphics: bool = False,
        no_graphics_monitor: bool = False,
        timeout_wait: int = 60,
        additional_args: Sequence[str] | None = None,
        side_channels: Sequence[SideChannel] | None = None,
        log_folder: str | None = None,
        num_areas: int = 1,
    ) -> None:
        self.side_channels = SideChannelManager(side_channels)
        self._calls: SimpleQueue[Call] = SimpleQueue()
        self._env_specs = BehaviorMapping()  # Many scripts read it by this name.
        self._sensors: dict[str, list[SensorReader]] = {}
        self._steps: dict[str, tuple[DecisionSteps, TerminalSteps]] = {}
        self._actions: dict[str, ActionTuple] = {}
        self._is_open = False
        launch = None
        with self._translating():
            if file_name:
                if not (program := find_executable(file_name)):
                    raise errors.GameError(f"There is no build for this system at {file_name}.")
                log = Path(log_folder, f"Player-{worker_id}.log") if log_folder else None
                graphics = not (no_graphics or (no_graphics_monitor and worker_id))
                launch = Launch((str(program),), log, tuple(additional_args or ()), graphics)
            elif worker_id:
                raise errors.GameError("There is one Editor, so `worker_id` must be 0.")
            default_port = self.BASE_ENVIRONMENT_PORT if launch else EDITOR_PORT
            port = (base_port or default_port) + worker_id
            options = PlayerOptions(port, launch, seed=seed, areas=num_areas, timeout=timeout_wait)
            self._player = UnityPlayer(options, lambda _, call: self._calls.put(call))
            self._is_open = True
            atexit.register(self.close)
            self._player.start()
            while not self._player.connected:
                self._take_call()

    @property
    def behavior_specs(self) -> BehaviorMapping:
        return self._env_specs

    @property
    def academy_capabilities(self) -> SimpleNamespace:
        """The features that the game's Unity package supports, as flags."""
        flags = self._player.capabilities
        return SimpleNamespace(**{name: getattr(flags, own) for name, own in _CAPABILITIES.items()})

    def reset(self) -> None:
        with self._translating():
            self._prepare()
            self._player.reset()
            self._receive()

    def step(self) -> None:
        if not self._player.resets:
            return self.reset()
        with self._translating():
            self._prepare()
            reply = wire.envelope()
            reply.to_game.orders.SetInParent()
            for name, (decisions, _) in self._steps.items():
                if decisions:
                    action = self._action(name)
                    chosen = Actions(action.continuous, action.discrete)
                    self._player.write_actions(reply.to_game.orders, name, chosen)
            self._player.answer(reply)
            return self._receive()

    def close(self) -> None:
        self._check_open()
        self._is_open = False
        atexit.unregister(self.close)
        self._player.server.close()
        self._player.stop(_EXIT_SECONDS)

    def get_steps(self, behavior_name: str) -> tuple[DecisionSteps, TerminalSteps]:
        if behavior_name not in self._steps:
            raise exception.UnityActionException(
                f"There is no behavior `{behavior_name}`. The game has {list(self._env_specs)}."
            )
        return self._steps[behavior_name]

    def set_actions(self, behavior_name: str, action: ActionTuple) -> None:
        self._set(behavior_name, slice(None), action)

    def set_action_for_agent(self, behavior_name: str, agent_id: int, action: ActionTuple) -> None:
        if (row := self.get_steps(behavior_name)[0].agent_id_to_index.get(agent_id)) is None:
            raise IndexError(f"The agent {agent_id} has not asked for a decision.")
        self._set(behavior_name, slice(row, row + 1), action)

    def _set(self, name: str, rows: slice, given: ActionTuple) -> None:
        whole = self._action(name)
        for kind in ("continuous", "discrete"):
            target, values = getattr(whole, kind)[rows], getattr(given, kind)
            if np.shape(values) != target.shape:
                raise exception.UnityActionException(
                    f"`{name}` needs {kind} actions of {target.shape}, and not {np.shape(values)}."
                )
            target[:] = values

    def _action(self, name: str) -> ActionTuple:
        count = len(self.get_steps(name)[0])
        return self._actions.setdefault(name, self._env_specs[name].action_spec.empty_action(count))

    def _check_open(self) -> None:
        if not self._is_open:
            raise exception.UnityEnvironmentException("This environment has been closed.")

    def _prepare(self) -> None:
        self._check_open()
        if self._player.has_quit:
            raise exception.UnityCommunicatorStoppedException("The game has stopped.")
        self._player.queue_messages(bytes(self.side_channels.generate_side_channel_messages()))

    def _take_call(self) -> wire.Message | None:
        with suppress(Empty):
            return self._player.take(self._calls.get(timeout=_POLL_SECONDS))
        if failure := self._player.failure():
            raise failure.error()
        return None

    def _receive(self) -> None:
        while (reports := self._take_call()) is None:
            self._prepare()
        by_brain = {entry.name: entry.list.agents for entry in reports.brains if entry.list.agents}
        for name in sorted(by_brain.keys() - self._env_specs.keys()):
            self._describe(name, by_brain[name][0])
        self._actions = {}
        self._steps = {name: self._read(name, by_brain.get(name, [])) for name in self._env_specs}
        self.side_channels.process_side_channel_message(reports.side_channels)

    def _describe(self, name: str, report: wire.Message) -> None:
        self._sensors[name] = self._player.sensors(report)
        actions = self._player.brains[name]
        sensors = [
            ObservationSpec(
                sensor.shape,
                tuple(map(DimensionProperty, DIMENSION_PROPERTIES[len(sensor.shape)])),
                ObservationType(sensor.goal),
                sensor.name,
            )
            for sensor in (reader.spec for reader in self._sensors[name])
        ]
        self._env_specs[name] = BehaviorSpec(
            sensors, ActionSpec(actions.continuous, actions.branches)
        )

    def _read(
        self, name: str, reports: Sequence[wire.Message]
    ) -> tuple[DecisionSteps, TerminalSteps]:
        decisions = DecisionSteps.empty(self._env_specs[name])
        terminals = TerminalSteps.empty(self._env_specs[name])
        if asking := [report for report in reports if not report.done]:
            actions = self._player.brains[name]
            forbidden = ~read_allowed(asking, actions)
            masks = np.hsplit(forbidden, np.cumsum(actions.branches, dtype=int))
            decisions = DecisionSteps(action_mask=masks[:-1] or None, **self._columns(name, asking))
        if ending := [report for report in reports if report.done]:
            interrupted = np.array([report.interrupted for report in ending])
            terminals = TerminalSteps(interrupted=interrupted, **self._columns(name, ending))
        return decisions, terminals

    def _columns(self, name: str, reports: list[wire.Message]) -> dict[str, Any]:
        def column(field: str, dtype: type) -> Array:
            return np.array([getattr(report, field) for report in reports], dtype)

        try:
            seen = read_observations(reports, self._sensors[name])
        except errors.GameError as error:
            raise exception.UnityObservationException(f"In `{name}`, {error}.") from None
        obs = [x / np.float32(255) if x.dtype == np.uint8 else x.copy() for x in seen]
        rewards = {field: column(field, np.float32) for field in ("reward", "group_reward")}
        if not all(np.isfinite(x).all() for x in (*obs, *rewards.values())):
            raise RuntimeError(f"In `{name}`, an observation or a reward is NaN or infinite.")
        ids = {"agent_id": column("id", np.int32), "group_id": column("group", np.int32)}
        return {"obs": obs, **rewards, **ids}

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except errors.GameError as error:
            if self._is_open:
                self.close()
            kind = _TRANSLATIONS.get(type(error), exception.UnityEnvironmentException)
            raise kind(str(error)) from error
