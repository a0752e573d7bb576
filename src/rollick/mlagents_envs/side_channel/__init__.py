"""Messages that travel beside the steps. They are queued, and sent with the next step or reset."""

from rollick.mlagents_envs.side_channel.incoming_message import IncomingMessage
from rollick.mlagents_envs.side_channel.outgoing_message import OutgoingMessage
from rollick.mlagents_envs.side_channel.side_channel import SideChannel

__all__ = ["IncomingMessage", "OutgoingMessage", "SideChannel"]
