"""Writing a function in LLVM's language, and compiling it into this process."""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeAlias

from llvmlite import binding, ir

Value: TypeAlias = Any
"""What LLVM's builder gives for the result of an instruction."""
INTEGER, POINTER = ir.IntType(64), ir.PointerType()

binding.initialize_native_target()
binding.initialize_native_asmprinter()
_FEATURES = binding.get_host_cpu_features()
HAS_VECTORS = bool(_FEATURES.get("avx2") and _FEATURES.get("fma"))
"""Kernels are laid out for these instructions. Other processors keep to PyTorch's own."""
LANES = 16 if _FEATURES.get("avx512bw") else 8
"""The floats in one vector register."""
_numbers, _compiling = itertools.count(), threading.Lock()


class Code(ir.IRBuilder):  # type: ignore[misc]
    """The body of a function `(arguments, start, stop)`, as it is written.

    Its sizes, strides and addresses are all among the `arguments`, an array of 64-bit integers, so
    one function serves tensors of any shape. It does its outermost loop from `start` to `stop`.
    """

    def __init__(self) -> None:
        signature = ir.FunctionType(ir.VoidType(), [POINTER, INTEGER, INTEGER])
        function = ir.Function(ir.Module(), signature, f"kernel{next(_numbers)}")
        super().__init__(function.append_basic_block())
        self.arguments, self.start, self.stop = function.args
        self._arguments_read = 0

    def read(self, count: int) -> list[Value]:
        """Give the next so many arguments."""
        first, self._arguments_read = self._arguments_read, self._arguments_read + count
        return [self.entry(self.arguments, INTEGER(first + index)) for index in range(count)]

    def read_pointer(self) -> Value:
        return self.inttoptr(*self.read(1), POINTER)

    def entry(self, table: Value, index: Value) -> Value:
        """Load one of a table's 64-bit integers."""
        return self.load(self.gep(table, [index], source_etype=INTEGER), typ=INTEGER)

    def at(self, pointer: Value, index: Value, stride: Value = 1) -> Value:
        """Give a pointer that is `index` times `stride` bytes further on."""
        stride = INTEGER(stride) if isinstance(stride, int) else stride
        return self.gep(pointer, [self.mul(index, stride)], source_etype=ir.IntType(8))

    def least(self, a: Value, b: Value) -> Value:
        return self.select(self.icmp_signed("<", a, b), a, b)

    def variable(self, first: Value) -> Value:
        """Make a place for a value that a loop changes. LLVM turns it into a register."""
        with self.goto_entry_block():
            place = self.alloca(first.type)
        self.store(first, place)
        return place

    def intrinsic(self, name: str, result: ir.Type, *arguments: Value) -> Value:
        """Call one of LLVM's own functions. Its parser completes the name from the types."""
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        declared = self.module.globals.get(name) or ir.Function(self.module, signature, name)
        return self.call(declared, arguments)

    @contextmanager
    def repeat(self, condition: Callable[[], Value]) -> Iterator[None]:
        """Write a `while` loop."""
        head, body, end = (self.append_basic_block() for _ in range(3))
        self.branch(head)
        self.position_at_end(head)
        self.cbranch(condition(), body, end)
        self.position_at_end(body)
        yield
        self.branch(head)
        self.position_at_end(end)

    @contextmanager
    def loop(self, start: Value, stop: Value, step: int = 1) -> Iterator[Value]:
        """Write a `for` loop, and give its index."""
        counter = self.variable(start)
        with self.repeat(lambda: self.icmp_signed("<", self.load(counter), stop)):
            index = self.load(counter)
            yield index
            self.store(self.add(index, INTEGER(step)), counter)

    def compile(self) -> int:
        """End the function, and give the address of its machine code."""
        self.ret_void()
        with _compiling:
            machine, engine = _compiler()
            module = binding.parse_assembly(str(self.module))
            module.verify()
            passes = binding.create_new_module_pass_manager()
            passes.add_sroa_pass()
            passes.run(
                module, binding.create_pass_builder(machine, binding.PipelineTuningOptions())
            )
            engine.add_module(module)
            engine.finalize_object()
            return int(engine.get_function_address(self.function.name))


@cache
def _compiler() -> tuple[Any, Any]:
    target = binding.Target.from_triple(binding.get_process_triple())
    machine = target.create_target_machine(
        binding.get_host_cpu_name(), _FEATURES.flatten(), opt=2, jit=True
    )
    return machine, binding.create_mcjit_compiler(binding.parse_assembly(""), machine)
