"""A function's tensor operations on the CPU, recorded once and then replayed in place.

A small network spends most of its time in Python, autograd and the allocator, and little on
arithmetic. A replay has none of the three: it is a flat list of calls that write into the tensors
of the first run, backward pass included.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from rollick.core.steps import Array
from rollick.learn.compute.dispatch import Operator, OperatorObserver, reads_values
from rollick.learn.data.tree import leaves, map_leaves

Result = TypeVar("Result")
Call: TypeAlias = Callable[[], object]

MAX_BYTES = 64 * 2**20
"""A tape keeps all its intermediate tensors. Past this size, arithmetic dominates anyway."""
_CONSTANTS = {"scalar_tensor", "ones_like", "zeros_like", "new_zeros"}


@dataclass(frozen=True)
class Tape(Generic[Result]):
    """A recorded function: its input arrays, the calls to repeat, and the result that they fill."""

    inputs: list[Array]
    calls: list[Call]
    result: Result

    def replay(self, arrays: Sequence[Array]) -> Result:
        for recorded, given in zip(self.inputs, arrays, strict=True):
            recorded[...] = given
        with torch.inference_mode():
            for call in self.calls:
                call()
        return self.result


def record_tape(
    function: Callable[..., Result], arguments: Any
) -> tuple[Result, Tape[Result] | None]:
    inputs = map_leaves(lambda x: np.asarray(x).copy(), arguments)
    tensors = map_leaves(torch.from_numpy, inputs)
    with _Recorder() as recorder:
        result = function(*tensors)
    return result, Tape(leaves(inputs), recorder.calls, result) if recorder.calls else None


class _Recorder(OperatorObserver):
    def __init__(self) -> None:
        super().__init__()
        self.calls: list[Call] | None = []
        self._bytes = 0

    def observe(self, op: Operator, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        if self.calls is None:
            return
        # Aliases, which keep their shapes if the originals are reshaped in place.
        args, kwargs, kept = tree_map_only(Tensor, Tensor.detach, (args, kwargs, result))
        read = {_address(tensor) for tensor in _tensors((args, kwargs))}
        made = [x for x in _tensors(kept) if x.numel() and _address(x) not in read]
        self._bytes += sum(tensor.nbytes for tensor in made)
        if reads_values(op) or self._bytes > MAX_BYTES:
            self.calls = None
        elif op._schema.is_mutable and torch.Tag.inplace_view not in op.tags:
            self.calls.append(partial(op, *args, **kwargs))
        elif made:  # The others are views, and follow their source by themselves.
            self.calls.append(_rewriting(op, args, kwargs, kept))


def _rewriting(op: Operator, args: Any, kwargs: dict[str, Any], result: Any) -> Call:
    """Give the quickest call that writes the operator's result into the same tensors again."""
    targets = tree_leaves(result)
    if all(isinstance(target, Tensor) for target in targets):
        for call in _out_forms(op, args, kwargs, targets):
            if _reproduces(call, targets):
                return call
    if op.overloadpacket.__name__ in _CONSTANTS:
        return partial(result.copy_, result.clone())
    with_gradients = torch.is_grad_enabled()  # An LSTM only then fills its workspace.

    def copy() -> None:
        with torch.set_grad_enabled(with_gradients):
            fresh = tree_leaves(op(*args, **kwargs))
        for target, source in zip(targets, fresh, strict=True):
            if target is not None:
                target.copy_(source)

    return copy


def _out_forms(op: Operator, args: Any, kwargs: dict[str, Any], targets: Any) -> Iterator[Call]:
    """Yield calls of the operator that write into `targets`, the cheapest to make first."""
    family, slots = op.overloadpacket, zip(args, op._schema.arguments, strict=False)
    # A number in a tensor's place would be made into one at each call.
    wrapped = [
        torch.tensor(x, dtype=targets[0].dtype)
        if isinstance(x, int | float) and str(slot.type) == "Tensor"
        else x
        for x, slot in slots
    ]
    if family.__name__ in ("_to_copy", "clone"):
        yield partial(targets[0].copy_, args[0])
    for namespace in (torch._C._VariableFunctions, torch._C._nn):
        if binding := getattr(namespace, family.__name__, None):
            out = targets if targets[1:] else targets[0]
            yield partial(
                binding, *(wrapped if targets[0].is_floating_point() else args), **kwargs, out=out
            )
    for other in (getattr(family, name) for name in family.overloads()):
        outs = [argument.name for argument in other._schema.arguments if argument.is_out]
        generated = torch.Tag.generated in other.tags  # These only allocate and copy.
        if len(outs) == len(targets) and not generated and _inputs(other) == _inputs(op):
            yield partial(other, *args, **kwargs, **dict(zip(outs, targets, strict=True)))


def _reproduces(call: Call, targets: Sequence[Tensor]) -> bool:
    expected = [target.clone() for target in targets]
    try:
        call()
    except (TypeError, RuntimeError):  # It has no such signature.
        return False
    if all(map(torch.equal, targets, expected)):
        return True
    for target, values in zip(targets, expected, strict=True):
        target.copy_(values)
    return False


def _inputs(op: Operator) -> list[str]:
    return [str(argument.type) for argument in op._schema.arguments if not argument.is_out]


def _tensors(tree: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


def _address(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()
