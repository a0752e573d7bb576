"""The state of running objects, as tensors and plain values, and back.

An object takes part by naming, in `kept`, the attributes that change while it runs.
"""

import dataclasses
import sys
from collections import deque
from typing import Any

import numpy as np
import torch


def capture(value: Any) -> Any:
    """Tensors share the memory of the arrays that they stand for. All tuples in it are tagged."""
    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str() | torch.Tensor():
            return int(value) if type(value) is not bool and isinstance(value, int) else value
        case np.ndarray():
            return "array", torch.from_numpy(np.require(value, requirements=["C", "W"]))
        case np.random.Generator():
            return "generator", value.bit_generator.state
        case _ if hasattr(value, "kept"):
            return "object", {name: capture(getattr(value, name)) for name in value.kept}
        case _ if _is_record(kind := type(value)):
            names = getattr(kind, "_fields", None) or [x.name for x in dataclasses.fields(kind)]
            parts = [capture(getattr(value, name)) for name in names]
            return "record", (kind.__module__, kind.__name__, parts)
        case dict():
            return "dict", [(capture(key), capture(item)) for key, item in value.items()]
        case list() | tuple() | set() | deque():
            return type(value).__name__, list(map(capture, value))
    raise TypeError(f"{type(value)} cannot be kept")


def restore(saved: Any, live: Any = None) -> Any:
    """Gives the value. Where `live` can hold it, that is the one, so that references stay good."""
    if isinstance(saved, torch.Tensor):
        fits = isinstance(live, torch.Tensor) and live.shape == saved.shape
        return live.copy_(saved) if fits else saved.clone()
    if not isinstance(saved, tuple):
        return saved
    match saved:
        case "array", tensor:
            array = tensor.numpy()
            if not isinstance(live, np.ndarray) or (live.shape, live.dtype) != (
                array.shape,
                array.dtype,
            ):
                return array.copy()
            live[...] = array
        case "generator", state:
            live = live or np.random.default_rng()
            live.bit_generator.state = state
        case "object", attributes:
            for name, value in attributes.items():
                if name in live.kept:
                    setattr(live, name, restore(value, getattr(live, name)))
        case "record", (module, name, parts):
            kind = getattr(sys.modules[module], name)
            if not (module.startswith("rollick.") and _is_record(kind)):
                raise TypeError(f"{module}.{name} is none of Rollick's records")
            return kind(*map(restore, parts))
        case "dict", pairs:
            live, keyed = {} if live is None else live, {restore(key): x for key, x in pairs}
            items = {key: restore(x, live.get(key)) for key, x in keyed.items()}
            live.clear()
            dict.update(live, items)
        case "deque", items:
            return deque(map(restore, items), getattr(live, "maxlen", None))
        case kind, items:
            olds = (
                live if kind == "list" and live and len(live) == len(items) else [None] * len(items)
            )
            return {"list": list, "tuple": tuple, "set": set}[kind](map(restore, items, olds))
    return live


def _is_record(kind: type) -> bool:
    return dataclasses.is_dataclass(kind) or (issubclass(kind, tuple) and hasattr(kind, "_fields"))
