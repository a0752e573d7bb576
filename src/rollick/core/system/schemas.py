"""Protobuf messages from a compiled descriptor, in a pool of their own.

Generated modules would tie Rollick to the versions of protobuf near the one that generated them.
"""

from pathlib import Path
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Message: TypeAlias = Any


def messages_beside(module_file: str) -> dict[str, Message]:
    """The classes of the `.proto` that has the module's name, by their full names."""
    compiled = Path(module_file).with_suffix(".binpb").read_bytes()
    schemas = descriptor_pb2.FileDescriptorSet.FromString(compiled).file
    return message_factory.GetMessages(schemas, descriptor_pool.DescriptorPool())
