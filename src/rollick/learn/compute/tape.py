"""A function's tensor operations on the CPU, recorded once and then replayed in place.

A small network spends most of its time in Python, autograd and the allocator, and little on
arithmetic. A replay has none of the three. It runs compiled kernels that write into the tensors of
the first run, backward pass included, and calls PyTorch only for an operation that has no kernel.
"""

import itertools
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
from rollick.learn.compute.kernels import native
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
        inputs = map_leaves(lambda x: torch.tensor(np.asarray(x)), arguments)
        with _Trace(leaves(inputs)) as trace:
            result = function(*inputs)
        if not trace.operations:
            return result, None
        movable = trace.made - set(map(address, _tensors((inputs, result))))
        self._scratch.move_in([_tensors(x) for x in trace.operations], movable)
        steps: list[Any] = []
        for operation in trace.operations:
            launches = lower(*operation[:4]) if native.HAS_VECTORS else None
            steps += launches or [operation]
        for tensor, given in zip(leaves(inputs), leaves(arguments), strict=True):
            tensor.numpy(force=True)[...] = given
        # Each part runs as it is made. PyTorch's need true values to be tried on, and a resumed
        # run must get the kernels' rounding from its first call on, as the earlier run did.
        calls: list[Call] = []
        for is_compiled, group in itertools.groupby(steps, lambda x: isinstance(x, Launch)):
            if is_compiled:
                calls.append(Program(list(group)))
                calls[-1]()
            else:
                calls.append(partial(_call_all, [_run_in_place(x) for x in group]))
        return result, Tape([x.numpy(force=True) for x in leaves(inputs)], calls, result)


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
        self.made.update(map(address, new))
        self._bytes += sum(tensor.nbytes for tensor in new)
        is_mutable = op._schema.is_mutable
        has_effect = is_mutable and not (written and self.made.issuperset(map(address, written)))
        if reads_values(op) or has_effect or self._bytes > MAX_BYTES:
            self.operations = None
        elif new or is_mutable:
            # Aliases, which can be moved, and keep their shapes if the originals are reshaped.
            args, kwargs, result = tree_map_only(Tensor, lambda x: x.data, (args, kwargs, result))
            self.operations.append(_Operation(op, args, kwargs, result, torch.is_grad_enabled()))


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
        forms = _out_forms(op, args, kwargs, targets)
        return next((call for call in forms if _reproduces(call, targets)), plain)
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
