"""Seeing each tensor operation that some code runs, those of its backward pass included."""

from typing import Any, TypeAlias

import torch
from torch.utils._python_dispatch import TorchDispatchMode

Operator: TypeAlias = Any


class OperatorObserver(TorchDispatchMode):
    """A context in which `observe` is told of each tensor operation."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]

    def observe(self, op: Operator, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        raise NotImplementedError

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Or the first operation imports the compiler, which takes seconds.

    def __torch_dispatch__(
        self, op: Operator, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result = op(*args, **(kwargs or {}))
        self.observe(op, args, kwargs or {}, result)
        return result


def reads_values(op: Operator) -> bool:
    """Say whether an operator gives a number, or a shape that depends on the numbers."""
    return bool({torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(op.tags))
