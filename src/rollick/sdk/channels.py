"""Messages of a game's own, to and from a script on the other side of `rollick serve`."""

from collections.abc import Callable
from uuid import UUID

from rollick.core.errors import GameError
from rollick.unity.side_channels import frame, frames


class Channels:
    """A game's side channels. Messages are dropped if no script is connected."""

    def __init__(self) -> None:
        self._listeners: dict[bytes, Callable[[bytes], None]] = {}
        self._outgoing: list[bytes] = []

    def listen(self, channel: UUID, listener: Callable[[bytes], None]) -> None:
        if self._listeners.setdefault(channel.bytes_le, listener) != listener:
            raise GameError(f"The side channel {channel} already has a listener.")

    def send(self, channel: UUID, message: bytes) -> None:
        """Queue a message, to be sent with the game's next step."""
        self._outgoing.append(frame(channel.bytes_le, message))

    def deliver(self, data: bytes) -> None:
        for channel, message in frames(data):
            if listener := self._listeners.get(channel):
                listener(message)

    def take(self) -> bytes:
        data, self._outgoing = b"".join(self._outgoing), []
        return data
