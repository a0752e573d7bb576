"""Named numbers that either side may set."""

from uuid import UUID

from rollick.mlagents_envs.side_channel import IncomingMessage, OutgoingMessage, SideChannel


class FloatPropertiesChannel(SideChannel):
    """A channel of named numbers, which both sides can set."""

    def __init__(self, channel_id: UUID | None = None) -> None:
        super().__init__(channel_id or UUID("60ccf7d0-4f7e-11ea-b238-784f4387d1f7"))
        self._properties: dict[str, float] = {}

    def on_message_received(self, msg: IncomingMessage) -> None:
        self._properties.update({msg.read_string(): msg.read_float32()})

    def set_property(self, key: str, value: float) -> None:
        self._properties[key] = value
        message = OutgoingMessage()
        message.write_string(key)
        message.write_float32(value)
        self.queue_message_to_send(message)

    def get_property(self, key: str) -> float | None:
        return self._properties.get(key)

    def list_properties(self) -> list[str]:
        return list(self._properties)

    def get_property_dict_copy(self) -> dict[str, float]:
        return dict(self._properties)
