"""The connection to one copy of the game, a build or the Editor, from handshake to shutdown."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from google.protobuf.message import DecodeError

from rollick.core.errors import GameError, SilenceError
from rollick.core.parameters import Sampler
from rollick.core.specs import ActionSpec, PictureOrder
from rollick.core.steps import Actions
from rollick.core.supervisor import Failure
from rollick.core.version import __version__
from rollick.unity.codec import wire
from rollick.unity.codec.decode import read_action_spec, read_version
from rollick.unity.codec.sensors import SensorReader
from rollick.unity.process import Launch, PlayerProcess
from rollick.unity.server import Call, Server
from rollick.unity.side_channels import EngineConfig, write_engine, write_parameters

logger = logging.getLogger(__name__)

EDITOR_PORT = 5004
_NOTICE_SECONDS, _LONG_SILENCE_SECONDS = 10, 30
CAPABILITIES = dict.fromkeys(
    ("base", "joined_pngs", "channel_mapping", "hybrid_actions", "entity_lists", "groups"), True
)
_KEEP_PLAYING = (
    "Check that Run In Background is ticked in Player Settings, and that an agent whose Behavior "
    "Type is Default asks for decisions."
)
_SILENT_EDITOR = (
    "It may be paused, or its Console may show an error, as it does for an observation or a reward "
    f"that is NaN. {_KEEP_PLAYING}"
)


@dataclass(frozen=True)
class PlayerOptions:
    """A player's settings. Without `launch`, the user starts the game, as with the Editor."""

    port: int = EDITOR_PORT
    launch: Launch | None = None
    host: str | None = None
    seed: int = 0
    areas: int = 1
    timeout: float | None = None
    engine: EngineConfig | None = None
    picture_order: PictureOrder | None = None


class UnityPlayer:
    """One copy of the game. It handles handshakes and resets, and leaves steps to its owner."""

    def __init__(
        self, options: PlayerOptions, deliver: Callable[["UnityPlayer", Call], None]
    ) -> None:
        self.has_quit = False
        self.resets = 0
        self._package: tuple[int, ...] = ()
        self.brains: dict[str, ActionSpec] = {}
        self._has_old_actions = False
        self.options = options
        self._name = f"The player on port {options.port}" if options.launch else "The Editor"
        self._parameters: Mapping[str, Sampler] = {}
        self.connected = False
        self._reset_pending = False
        self._has_told_of_silence = False
        self._unsent = b""
        self._call: Call | None = None
        self._caller = ""
        self._silent_since = time.monotonic()
        self.server = Server(options.host, options.port, lambda call: deliver(self, call))
        self._process: PlayerProcess | None = None

    def start(self) -> None:
        if self.options.launch:
            self._process = PlayerProcess(self.options.launch, self.options.port)
        else:
            logger.info("Listening on port %d. Press Play in the Unity Editor.", self.options.port)

    def set_parameters(self, parameters: Mapping[str, Sampler]) -> None:
        self._parameters = parameters
        self.queue_messages(write_parameters(parameters))

    def queue_messages(self, frames: bytes) -> None:
        """Queue side-channel messages, to be sent with the next reply."""
        self._unsent += frames

    def reset(self) -> None:
        """Reset the game in reply to its pending step or, if none is pending, its next one."""
        self._reset_pending = True
        if self._call:
            self._send_reset()

    def sensors(self, report: wire.Message) -> list[SensorReader]:
        """Make a reader for each sensor of this report, as the player's package writes it."""
        return [
            SensorReader(index, seen, self._package, self.options.picture_order)
            for index, seen in enumerate(report.observations)
        ]

    def write_actions(self, orders: wire.Message, brain: str, actions: Actions) -> None:
        add = orders.brains.add(name=brain).list.agents.add
        floats = actions.continuous.astype("<f4").tobytes()
        width = 4 * actions.continuous.shape[1]
        for row, choices in enumerate(actions.discrete.tolist()):
            values = floats[row * width : (row + 1) * width]
            if self._has_old_actions:
                add(old_floats=values + np.array(choices, "<f4").tobytes())
            elif choices:
                add(continuous=values, discrete=choices)
            else:
                add().continuous = values

    def take(self, call: Call) -> wire.Message | None:
        """Handle a call. If it is a step, return its reports; the owner must then `answer`."""
        try:
            message = wire.Envelope.FromString(call.request)
        except DecodeError:
            call.disconnect()
            return None
        greeting = message.from_game.greeting
        if self._is_other_client(call, message):
            logger.warning(
                "Another client dialled port %d, and was turned away.", self.options.port
            )
            call.disconnect()
        elif greeting.protocol_version:
            self._call, self._caller = call, call.caller
            self._handshake(greeting)
        elif not self.connected:
            call.disconnect()
        elif message.header.status != wire.GO_ON:
            call.disconnect()
            self.has_quit = True
            logger.info("%s has stopped.", self._name)
        else:
            self._call, self._caller = call, call.caller
            for brain in greeting.brains:
                self.brains[brain.name] = read_action_spec(brain)
            if not self._reset_pending:
                return message.from_game.reports
            self._send_reset()
        return None

    def answer(self, message: wire.Message) -> None:
        if self._unsent:
            message.to_game.orders.side_channels, self._unsent = self._unsent, b""
        self._reply(message)

    def _reply(self, message: wire.Message) -> None:
        assert self._call, "nothing waits for a reply"
        self._call.reply(message)
        self._call, self._silent_since = None, time.monotonic()

    def failure(self) -> Failure | None:
        """Report a game that has crashed or hangs. A silent Editor gets one warning first."""
        if self.has_quit or self._call:
            return None
        timeout, launch = self.options.timeout, self.options.launch
        silence = time.monotonic() - self._silent_since
        if self._process and (code := self._process.exit_code) is not None:
            kind = GameError
            fault = f"exited with code {code}"
            advice = ""
            if not self.connected:
                fault += " before it connected"
                advice = "If there is no display, add --no-graphics."
        elif timeout is not None and silence > timeout:
            missed = "answer" if self.connected else "connect"
            kind = SilenceError
            fault = f"did not {missed} within the timeout of {timeout:g} s"
            advice = f"{self._causes_of_silence()} To allow more time, raise --timeout-wait."
        else:
            is_silent_editor = self.connected and not launch and silence > _NOTICE_SECONDS
            if is_silent_editor and not self._has_told_of_silence:
                self._has_told_of_silence = True
                logger.warning("The Editor has been silent for %d s. %s", silence, _SILENT_EDITOR)
            return None
        log = launch.written_log if launch else None
        may_restart = launch is not None and self.connected
        return Failure(f"{self._name} {fault}", advice, log, kind, may_restart)

    def restart(self) -> None:
        self.stop(grace=0)
        self.start()
        self.connected, self._silent_since = False, time.monotonic()

    def stop(self, grace: float) -> None:
        if self._process:
            # A build whose handshake failed does not quit: it plays on by itself.
            self._process.stop(grace if self.connected else 0)

    def _is_other_client(self, call: Call, message: wire.Message) -> bool:
        """Recognise a second client. After a long silence, a new one may be the same Editor."""
        is_silent = not self._call and time.monotonic() - self._silent_since > _LONG_SILENCE_SECONDS
        may_be_ours = is_silent and message.header.status in (wire.GO_ON, wire.GOODBYE)
        return self.connected and call.caller != self._caller and not may_be_ours

    def _handshake(self, greeting: wire.Message) -> None:
        protocol = read_version(greeting.protocol_version)
        if protocol[:1] != (1,):
            raise GameError(
                f"The game speaks protocol {greeting.protocol_version}, and Rollick speaks 1.x. "
                "Use a version of com.unity.ml-agents from 1.0 to 4.x."
            )
        logger.info("%s is connected, with Unity package %s.", self._name, greeting.package_version)
        self._package = read_version(greeting.package_version)
        self._has_old_actions = protocol < (1, 3)
        self.capabilities = greeting.capabilities
        if self._package[:1] == (1,):
            logger.warning(
                "Package 1.x trains, but the model needs com.unity.ml-agents 2.0 or later."
            )
        self.connected = self._reset_pending = True
        engine = write_engine(self.options.engine) if self.options.engine else b""
        self._unsent = engine + write_parameters(self._parameters)
        welcome = {
            "seed": self.options.seed,
            "areas": self.options.areas,
            "protocol_version": wire.PROTOCOL_VERSION,
            "package_version": __version__,
            "capabilities": CAPABILITIES,
        }
        self._reply(wire.Envelope(header={"status": wire.GO_ON}, to_game={"welcome": welcome}))

    def _send_reset(self) -> None:
        message = wire.envelope()
        message.to_game.orders.command = wire.RESET
        self._reset_pending = False
        self.resets += 1
        self.answer(message)

    def _causes_of_silence(self) -> str:
        launch = self.options.launch
        if launch and not launch.is_build:
            return "The game may be slow to start, or stuck."
        if self.connected:
            return _KEEP_PLAYING if launch else _SILENT_EDITOR
        if launch:
            return (
                "A build can train only if its Scripting Backend is Mono and not IL2CPP, Run In "
                "Background is ticked, and it opens the training scene by itself. Both settings "
                "are in Player Settings. If there is no display, add --no-graphics."
            )
        return (
            "Press Play in a scene with agents. Under Project Settings > ML-Agents, Connect to "
            f"Trainer must be ticked, and the Editor Training Port must be {self.options.port}."
        )
