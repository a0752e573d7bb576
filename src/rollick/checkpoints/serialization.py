"""State as tensors and plain values, which `torch.load` reads without running any code."""

import dataclasses
import sys
from typing import Any

import numpy as np
import torch

_COLLECTIONS = {"list": list, "tuple": tuple, "set": set}


def encode(value: Any) -> Any:
    """Turn state into plain values: each collection a tag and its contents. No array is copied."""
    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str() | torch.Tensor():
            return int(value) if type(value) is not bool and isinstance(value, int) else value
        case bytes():
            return "bytes", torch.tensor(np.frombuffer(value, np.uint8))
        case np.ndarray():
            tensor = torch.from_numpy(np.require(value, requirements=["C", "W"]))
            # An empty view can have another array's address, which `torch.save` refuses.
            return "array", tensor if value.size else tensor.clone()
        case _ if _is_record(kind := type(value)):
            names = getattr(kind, "_fields", None) or [x.name for x in dataclasses.fields(kind)]
            parts = [encode(getattr(value, name)) for name in names]
            return "record", (kind.__module__, kind.__name__, parts)
        case dict():
            return "dict", [(encode(key), encode(item)) for key, item in value.items()]
        case list() | tuple() | set():
            return type(value).__name__, list(map(encode, value))
    raise TypeError(f"{type(value)} cannot be saved")


def decode(saved: Any) -> Any:
    match saved:
        case "array", tensor:
            return tensor.numpy()
        case "bytes", tensor:
            return tensor.numpy().tobytes()
        case "record", (module, name, parts):
            kind = getattr(sys.modules[module], name)
            if not (module.startswith("rollick.") and _is_record(kind)):
                raise TypeError(f"{module}.{name} is none of Rollick's records")
            return kind(*map(decode, parts))
        case "dict", pairs:
            return {decode(key): decode(item) for key, item in pairs}
        case kind, items:
            return _COLLECTIONS[kind](map(decode, items))
    return saved


def _is_record(kind: type) -> bool:
    return dataclasses.is_dataclass(kind) or (issubclass(kind, tuple) and hasattr(kind, "_fields"))
