"""The base of all channels."""

from abc import ABC, abstractmethod
from uuid import UUID

from rollick.mlagents_envs.side_channel.incoming_message import IncomingMessage
from rollick.mlagents_envs.side_channel.outgoing_message import OutgoingMessage
from rollick.unity.side_channels import frames


class SideChannel(ABC):
    """A channel for messages that travel with the game's steps. Both sides know it by its id."""

    def __init__(self, channel_id: UUID) -> None:
        self.channel_id = channel_id
        self.message_queue: list[bytes] = []

    @abstractmethod
    def on_message_received(self, msg: IncomingMessage) -> None: ...

    def queue_message_to_send(self, msg: OutgoingMessage) -> None:
        self.message_queue.append(bytes(msg.buffer))

    def _queue_frames(self, data: bytes) -> None:
        self.message_queue += [message for _, message in frames(data)]
