"""The messages that Unity and a trainer exchange, as `wire.proto` defines them."""

from rollick.core.system.schemas import Message as Message
from rollick.core.system.schemas import messages_beside

SERVICE, METHOD = "communicator_objects.UnityToExternalProto", "Exchange"
PROTOCOL_VERSION = "1.5.0"
GO_ON, GOODBYE = 200, 400
RESET, QUIT = 1, 2

_classes = messages_beside(__file__)
Envelope: Message = _classes["rollick.Envelope"]
Brain: Message = _classes["rollick.Brain"]
DemoMeta: Message = _classes["rollick.DemoMeta"]
DemoRecord: Message = _classes["rollick.DemoRecord"]


def envelope(status: int = GO_ON) -> Message:
    message = Envelope()
    message.header.status = status
    return message
