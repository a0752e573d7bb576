"""The messages of `wire.proto`.

They are built from its compiled descriptor, in a pool of their own. Generated modules would tie
Rollick to the versions of protobuf near the one that generated them.
"""

from importlib.resources import files
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Message: TypeAlias = Any

SERVICE, METHOD = "communicator_objects.UnityToExternalProto", "Exchange"
PROTOCOL_VERSION = "1.5.0"
GO_ON, GOODBYE = 200, 400
RESET, QUIT = 1, 2

_compiled = files(__package__).joinpath("wire.binpb").read_bytes()
_classes = message_factory.GetMessages(
    descriptor_pb2.FileDescriptorSet.FromString(_compiled).file, descriptor_pool.DescriptorPool()
)
Envelope: Message = _classes["rollick.Envelope"]
Brain: Message = _classes["rollick.Brain"]
DemoMeta: Message = _classes["rollick.DemoMeta"]
DemoRecord: Message = _classes["rollick.DemoRecord"]


def envelope(status: int = GO_ON) -> Message:
    message = Envelope()
    message.header.status = status
    return message
