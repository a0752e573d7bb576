"""Shapes, arrays and attributes as the fields of an ONNX file's messages."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rollick.core.steps import Array

PRODUCER = "rollick"
ELEMENTS = {"float32": 1, "uint8": 2, "int32": 6, "int64": 7, "bool": 9, "float64": 11}
_ATTRIBUTES = {"float": 1, "int": 2, "str": 3, "floats": 6, "ints": 7, "strs": 8}
_FIELDS = {"f": "float", "i": "int", "b": "int", "U": "str"}


def value_info(name: str, shape: Sequence[int | str], dtype: type = np.float32) -> dict[str, Any]:
    axes = [{"name" if isinstance(size, str) else "size": size} for size in shape]
    tensor = {"element": ELEMENTS[np.dtype(dtype).name], "shape": {"axes": axes}}
    return {"name": name, "type": {"tensor": tensor}}


def constant(name: str, array: Array) -> dict[str, Any]:
    element = ELEMENTS[array.dtype.name]
    return {"name": name, "shape": array.shape, "element": element, "data": array.tobytes()}


def attribute(name: str, value: Any) -> dict[str, Any]:
    """Return the fields of an attribute that is a number, a string, or a sequence of either."""
    array = np.asarray(value)
    field = _FIELDS[array.dtype.kind] + ("s" if array.ndim else "")
    plain = (array.astype(int) if array.dtype == bool else array).tolist()
    return {"name": name, "kind": _ATTRIBUTES[field], field: plain}
