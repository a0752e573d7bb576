"""Routing messages between the game and an environment's side channels."""

from collections.abc import Sequence

from rollick.mlagents_envs.exception import UnityEnvironmentException
from rollick.mlagents_envs.side_channel import IncomingMessage, SideChannel
from rollick.unity.side_channels import frame, frames


class SideChannelManager:
    """One game's channels. It joins their messages to the game, and hands out those from it."""

    def __init__(self, side_channels: Sequence[SideChannel] | None) -> None:
        side_channels = side_channels or []
        self.by_id = {channel.channel_id.bytes_le: channel for channel in side_channels}
        if len(self.by_id) < len(side_channels):
            raise UnityEnvironmentException("Two side channels have the same id.")

    def process_side_channel_message(self, data: bytes) -> None:
        for channel, message in frames(data):
            if channel in self.by_id:
                self.by_id[channel].on_message_received(IncomingMessage(message))

    def generate_side_channel_messages(self) -> bytearray:
        data = bytearray()
        for name, channel in self.by_id.items():
            data += b"".join(frame(name, message) for message in channel.message_queue)
            channel.message_queue = []
        return data
