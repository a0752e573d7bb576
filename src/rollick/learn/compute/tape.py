"""A function's tensor operations on the CPU, recorded once and then replayed in place.

A small network spends most of its time in Python, autograd and the allocator, and little on
arithmetic. A replay has none of the three. It runs compiled kernels that write into the tensors of
the first run, backward pass included, and calls PyTorch only for an operation that has no kernel.
"""

import itertools
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from rollick.core.steps import Array
from rollick.learn.compute.dispatch import Operator, OperatorObserver, reads_values
from rollick.learn.compute.kernels.lowering import lower
from rollick.learn.compute.kernels.program import Launch, Program
from rollick.learn.compute.scratch import Scratch, address
from rollick.learn.data.tree import leaves, map_leaves

Result = TypeVar("Result")
Call: TypeAlias = Callable[[], object]

MAX_BYTES = 256 * 2**20
"""Recording holds all intermediate tensors at once. Past this size, arithmetic dominates anyway."""


@dataclass(frozen=True)
class Tape(Generic[Result]):
    """A recorded function: its input arrays, the calls to repeat, and the result that they fill."""

    inputs: list[Array]
    calls: list[Call]
    result: Result

    def replay(self, arrays: Sequence[Array]) -> Result:
        for recorded, given in zip(self.inputs, arrays, strict=True):
            recorded[...] = given
        for call in self.calls:
            call()
        return self.result


class TapeRecorder:
    """Records tapes. They share memory for all but their inputs and results."""

    def __init__(self) -> None:
        self._scratch = Scratch()

    def __call__(
        self, function: Callable[..., Result], arguments: Any
    ) -> tuple[Result, Tape[Result] | None]:
        inputs = map_leaves(lambda x: torch.tensor(np.asarray(x).copy()), arguments)
        with _Trace(leaves(inputs)) as trace:
            result = function(*inputs)
        if not trace.operations:
            return result, None
        movable = trace.made - set(map(address, _tensors((inputs, result))))
        self._scratch.move_in([_tensors(x) for x in trace.operations], movable)
        arrays = [tensor.numpy(force=True) for tensor in leaves(inputs)]
        for recorded, given in zip(arrays, leaves(arguments), strict=True):
            recorded[...] = given
        return result, Tape(arrays, _compile_and_run(trace.operations), result)


class _Operation(NamedTuple):
    """One call of an operator."""

    op: Operator
    args: Any
    kwargs: dict[str, Any]
    result: Any
    with_gradients: bool


class _Trace(OperatorObserver):
    """The operations that write anything, or None if they cannot be replayed.

    Attributes:
        made: The addresses of the inputs, and of all that the operations have made.
    """

    def __init__(self, inputs: Sequence[Tensor]) -> None:
        super().__init__()
        self.operations: list[_Operation] | None = []
        self.made, self._bytes = set(map(address, inputs)), 0

    def observe(self, op: Operator, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        if self.operations is None or op.is_view or torch.Tag.inplace_view in op.tags:
            return  # A view follows its source by itself.
        read, written = set(map(address, _tensors((args, kwargs)))), _tensors(result)
        new = [x for x in written if x.numel() and address(x) not in read]
        self._bytes += sum(tensor.nbytes for tensor in new)
        if reads_values(op) or _has_effect(op, written, self.made) or self._bytes > MAX_BYTES:
            self.operations = None
        elif new or op._schema.is_mutable:
            self.made.update(map(address, new))
            # Aliases, which can be moved, and keep their shapes if the originals are reshaped.
            args, kwargs, result = tree_map_only(Tensor, lambda x: x.data, (args, kwargs, result))
            self.operations.append(_Operation(op, args, kwargs, result, torch.is_grad_enabled()))


def _has_effect(op: Operator, written: Sequence[Tensor], made: set[int]) -> bool:
    """Say whether an operation changes more than its result, or a tensor that outlives the call."""
    if "batch_norm" in op.__name__:  # Its schema does not own up to its running statistics.
        return True
    if not op._schema.is_mutable:
        return False
    return not written or not made.issuperset(map(address, written))


def _compile_and_run(operations: Sequence[_Operation]) -> list[Call]:
    """Give the calls that repeat some operations, and make each once as it is ready.

    PyTorch's need true values to be tried on. And a resumed run must get the kernels' rounding from
    its first call on, as the earlier run did.
    """
    steps: list[Any] = []
    for operation in operations:
        launches = lower(operation.op, operation.args, operation.kwargs, operation.result)
        steps += launches or [operation]
    calls: list[Call] = []
    for is_compiled, group in itertools.groupby(steps, lambda x: isinstance(x, Launch)):
        if is_compiled:
            calls.append(Program(list(group)))
            calls[-1]()
        else:
            calls.append(partial(_call_all, [_run_in_place(x) for x in group]))
    return calls


@torch.inference_mode()
def _call_all(calls: Sequence[Call]) -> None:
    for call in calls:
        call()


def _run_in_place(operation: _Operation) -> Call:
    """Have PyTorch write an operation's result into its tensors. Give the quickest such call."""
    op, args, kwargs, result, with_gradients = operation
    targets = tree_leaves(result)

    def copy() -> None:
        with torch.set_grad_enabled(with_gradients):  # An LSTM only then fills its workspace.
            fresh = tree_leaves(op(*args, **kwargs))
        for target, source in zip(targets, fresh, strict=True):
            if target is not None:
                target.copy_(source)

    plain: Call = partial(op, *args, **kwargs) if op._schema.is_mutable else copy
    plain()
    if plain is copy and all(isinstance(target, Tensor) for target in targets):
        # Some forms resize what they are given, and kernels may point to the real targets.
        for index, call in enumerate(_out_forms(op, args, kwargs, targets)):
            copies = [torch.empty_like(target) for target in targets]
            if _reproduces(list(_out_forms(op, args, kwargs, copies))[index], copies, targets):
                return call
    return plain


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


def _reproduces(call: Call, outs: Sequence[Tensor], expected: Sequence[Tensor]) -> bool:
    """Say whether a call fills `outs` with what is expected, and leaves them where they are."""
    before = [out.untyped_storage().nbytes() for out in outs]
    try:
        with warnings.catch_warnings(action="ignore"):
            call()
    except (TypeError, RuntimeError):  # It has no such signature.
        return False
    has_stayed = before == [out.untyped_storage().nbytes() for out in outs]
    return has_stayed and all(map(torch.equal, outs, expected))


def _inputs(op: Operator) -> list[str]:
    return [str(argument.type) for argument in op._schema.arguments if not argument.is_out]


def _tensors(tree: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]
