"""Reading a side-channel message. Past its end, each read returns its default."""

import struct
from typing import Any


class IncomingMessage:
    """A message from the game, whose values are read in the order that they were written."""

    def __init__(self, buffer: bytes, offset: int = 0) -> None:
        self.buffer, self.offset = buffer, offset

    def read_bool(self, default_value: bool = False) -> bool:
        return bool(self._read("?", default_value))

    def read_int32(self, default_value: int = 0) -> int:
        return int(self._read("i", default_value))

    def read_float32(self, default_value: float = 0.0) -> float:
        return float(self._read("f", default_value))

    def read_float32_list(self, default_value: list[float] | None = None) -> list[float]:
        if (count := self._read("i", None)) is None:
            return default_value or []
        return [self.read_float32() for _ in range(min(count, len(self.buffer)))]

    def read_string(self, default_value: str = "") -> str:
        size = self._read("i", None)
        return default_value if size is None else str(self._read(f"{size}s", b""), "utf-8")

    def get_raw_bytes(self) -> bytearray:
        return bytearray(self.buffer)

    def _read(self, form: str, default: Any) -> Any:
        if self.offset >= len(self.buffer):
            return default
        (value,) = struct.unpack_from(f"<{form}", self.buffer, self.offset)
        self.offset += struct.calcsize(f"<{form}")
        return value
