"""A side channel that carries raw bytes in both directions."""

from uuid import UUID

from rollick.mlagents_envs.side_channel import IncomingMessage, SideChannel


class RawBytesChannel(SideChannel):
    """A channel that carries plain bytes, both ways."""

    def __init__(self, channel_id: UUID) -> None:
        super().__init__(channel_id)
        self._received: list[bytearray] = []

    def on_message_received(self, msg: IncomingMessage) -> None:
        self._received.append(msg.get_raw_bytes())

    def send_raw_data(self, data: bytes) -> None:
        self.message_queue.append(bytes(data))

    def get_and_clear_received_messages(self) -> list[bytearray]:
        received, self._received = self._received, []
        return received
