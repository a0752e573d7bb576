"""Writing a side-channel message."""

import struct
from collections.abc import Sequence

from rollick.unity.side_channels import write_string


class OutgoingMessage:
    """A message to the game, which is written value by value."""

    def __init__(self) -> None:
        self.buffer = bytearray()

    def write_bool(self, b: bool) -> None:
        self.buffer += struct.pack("<?", b)

    def write_int32(self, i: int) -> None:
        self.buffer += struct.pack("<i", i)

    def write_float32(self, f: float) -> None:
        self.buffer += struct.pack("<f", f)

    def write_float32_list(self, float_list: Sequence[float]) -> None:
        self.buffer += struct.pack(f"<i{len(float_list)}f", len(float_list), *float_list)

    def write_string(self, s: str) -> None:
        self.buffer += write_string(s)

    def set_raw_bytes(self, buffer: bytes) -> None:
        self.buffer = bytearray(buffer)
