"""A register of floats, whose methods write the instructions that a tensor's would run."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import torch
from llvmlite import ir

from rollick.learn.compute.kernels.native import INTEGER, LANES, Code, Value

Operand: TypeAlias = "Vector | float"

_INT32 = ir.IntType(32)
FLOATS, FLAGS, _INTS = (ir.VectorType(x, LANES) for x in (ir.FloatType(), ir.IntType(1), _INT32))
_BYTES = ir.VectorType(ir.IntType(8), LANES)
STORED_AS = {
    torch.float32: FLOATS,
    torch.bool: _BYTES,
    torch.uint8: _BYTES,
    torch.int64: ir.VectorType(INTEGER, LANES),
}
"""The types that a vector can be loaded from. As a float, an integer is exact up to 2**24."""
_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127
_ROUNDER = 1.5 * 2**_MANTISSA_BITS
"""Adding this rounds a float to a whole number, which then stands in its last bits."""
_LOG_2_HEAD = 0.693359375
"""The first bits of log(2): so few that their product with an exponent is exact."""


class Vector:
    """`LANES` floats in a kernel that is being written. A comparison gives 1 or 0.

    As in PyTorch, NaN passes through everything but comparisons.
    """

    def __init__(self, code: Code, value: Value) -> None:
        self.code, self._value = code, value

    @property
    def floats(self) -> Value:
        is_flags = self._value.type == FLAGS
        return self.code.uitofp(self._value, FLOATS) if is_flags else self._value

    @property
    def flags(self) -> Value:
        if self._value.type == FLAGS:
            return self._value
        return self.code.fcmp_unordered("!=", self._value, FLOATS(0.0))

    def __add__(self, other: Operand) -> "Vector":
        return Vector(self.code, self.code.fadd(self.floats, self._floats_of(other)))

    def __sub__(self, other: Operand) -> "Vector":
        return Vector(self.code, self.code.fsub(self.floats, self._floats_of(other)))

    def __rsub__(self, other: float) -> "Vector":
        return self.full(other) - self

    def __mul__(self, other: Operand) -> "Vector":
        return Vector(self.code, self.code.fmul(self.floats, self._floats_of(other)))

    def __truediv__(self, other: Operand) -> "Vector":
        return Vector(self.code, self.code.fdiv(self.floats, self._floats_of(other)))

    def __rtruediv__(self, other: float) -> "Vector":
        return self.full(other) / self

    def __neg__(self) -> "Vector":
        return Vector(self.code, self.code.fneg(self.floats))

    def __lt__(self, other: Operand) -> "Vector":
        return self._compared("<", other)

    def __le__(self, other: Operand) -> "Vector":
        return self._compared("<=", other)

    def __gt__(self, other: Operand) -> "Vector":
        return self._compared(">", other)

    def __ge__(self, other: Operand) -> "Vector":
        return self._compared(">=", other)

    def __and__(self, other: "Vector") -> "Vector":
        return Vector(self.code, self.code.and_(self.flags, other.flags))

    def __or__(self, other: "Vector") -> "Vector":
        return Vector(self.code, self.code.or_(self.flags, other.flags))

    def __invert__(self) -> "Vector":
        return Vector(self.code, self.code.xor(self.flags, FLAGS(1)))

    __radd__, __rmul__ = __add__, __mul__

    def full(self, number: float) -> "Vector":
        return Vector(self.code, self._floats_of(number))

    def eq(self, other: Operand) -> "Vector":
        return self._compared("==", other)

    def isnan(self) -> "Vector":
        return ~self.eq(self)

    def where(self, condition: "Vector", other: Operand) -> "Vector":
        chosen = self.code.select(condition.flags, self.floats, self._floats_of(other))
        return Vector(self.code, chosen)

    def maximum(self, other: Operand) -> "Vector":
        return self.where((self > other) | self.isnan(), other)

    def minimum(self, other: Operand) -> "Vector":
        return self.where((self < other) | self.isnan(), other)

    def addcmul(self, a: "Vector", b: Operand) -> "Vector":
        """Give `self + a * b`, in one instruction."""
        return a._called("fma", self._floats_of(b), self.floats)

    def lerp(self, end: "Vector", weight: "Vector | float") -> "Vector":
        """Go from the nearer end, so that both ends are exact."""
        weight, span = Vector(self.code, self._floats_of(weight)), end - self
        return self.addcmul(span, weight).where(weight < 0.5, end.addcmul(span, weight - 1))

    def abs(self) -> "Vector":
        return self._called("fabs")

    def ceil(self) -> "Vector":
        return self._called("ceil")

    def sqrt(self) -> "Vector":
        return self._called("sqrt")

    def exp(self) -> "Vector":
        """Give 2**n * exp(rest), for the whole number n that leaves the smallest rest."""
        code, x = self.code, self.maximum(-88).minimum(89)  # There, 2**n is 0 and infinity.
        shifted = x.full(_ROUNDER).addcmul(x, 1 / math.log(2))
        n = shifted - _ROUNDER
        rest = x.addcmul(n, -_LOG_2_HEAD).addcmul(n, _LOG_2_HEAD - math.log(2))
        exponent = code.add(code.bitcast(shifted.floats, _INTS), _INTS(_EXPONENT_BIAS))
        power = Vector(code, code.bitcast(code.shl(exponent, _INTS(_MANTISSA_BITS)), FLOATS))
        return power * rest._polynomial([1 / math.factorial(k) for k in range(8)])

    def log_of_positive(self) -> "Vector":
        """Give n * log(2) + log(rest), with a rest within a factor of sqrt(2) from 1."""
        code, shift = self.code, _INTS(_MANTISSA_BITS)
        bits, least_rest = (code.bitcast(x.floats, _INTS) for x in (self, self.full(0.5**0.5)))
        n = code.ashr(code.sub(bits, least_rest), shift)
        rest = Vector(code, code.bitcast(code.sub(bits, code.shl(n, shift)), FLOATS))
        ratio = (rest - 1) / (rest + 1)
        of_rest = ratio * (ratio * ratio)._polynomial([2 / k for k in range(1, 11, 2)])
        logarithm = of_rest.addcmul(Vector(code, code.sitofp(n, FLOATS)), math.log(2))
        return logarithm.where(self < math.inf, self)

    def sigmoid(self) -> "Vector":
        return 1 / (1 + (-self).exp())

    def tanh(self) -> "Vector":
        near_zero = self * (self * self)._polynomial([1, -1 / 3, 2 / 15, -17 / 315])
        return near_zero.where(self.abs() < 0.2, 1 - 2 / (1 + (2 * self).exp()))

    def shuffled(self, lanes: Sequence[int], other: "Vector | None" = None) -> "Vector":
        """Pick lanes. Those of `other` are numbered on from this one's."""
        picked = self.code.shuffle_vector(self.floats, (other or self).floats, _INTS(list(lanes)))
        return Vector(self.code, picked)

    def _floats_of(self, other: Operand) -> Value:
        return other.floats if isinstance(other, Vector) else FLOATS(float(other))

    def _compared(self, sign: str, other: Operand) -> "Vector":
        return Vector(self.code, self.code.fcmp_ordered(sign, self.floats, self._floats_of(other)))

    def _called(self, name: str, *others: Value) -> "Vector":
        return Vector(self.code, self.code.intrinsic(f"llvm.{name}", FLOATS, self.floats, *others))

    def _polynomial(self, coefficients: Sequence[float]) -> "Vector":
        """Give a polynomial of this vector. The constant comes first."""
        total = self.full(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            total = self.full(coefficient).addcmul(total, self)
        return total


def first_lanes(code: Code, count: Value) -> Vector:
    """Give the mask of so many lanes."""
    counts = _spread(code, code.trunc(count, _INT32))
    return Vector(code, code.icmp_signed("<", _INTS(list(range(LANES))), counts))


def load_one(code: Code, pointer: Value, dtype: torch.dtype = torch.float32) -> Vector:
    """Load one number into every lane."""
    return _as_vector(code, _spread(code, code.load(pointer, typ=STORED_AS[dtype].element)))


def store_one(vector: Vector, pointer: Value, dtype: torch.dtype) -> None:
    """Store the first lane."""
    vector.code.store(vector.code.extract_element(_as_stored(vector, dtype), _INT32(0)), pointer)


def load(
    code: Code,
    pointer: Value,
    mask: Vector | None = None,
    dtype: torch.dtype = torch.float32,
    stride: Value | None = None,
) -> Vector:
    """Load numbers that lie side by side, or else `stride` bytes apart. Masked lanes get 0."""
    kind = STORED_AS[dtype]
    if not (mask or stride):
        return _as_vector(code, code.load(pointer, typ=kind, align=1))
    name = f"llvm.masked.{'gather' if stride else 'load'}.{dtype.itemsize}"
    where, flags = _places(code, pointer, stride), mask.flags if mask else FLAGS(1)
    return _as_vector(code, code.intrinsic(name, kind, where, _INT32(1), flags, kind(None)))


def store(
    vector: Vector,
    pointer: Value,
    mask: Vector | None = None,
    dtype: torch.dtype = torch.float32,
    stride: Value | None = None,
) -> None:
    code, stored = vector.code, _as_stored(vector, dtype)
    if not (mask or stride):
        code.store(stored, pointer, align=1)
        return
    name = f"llvm.masked.{'scatter' if stride else 'store'}.{dtype.itemsize}"
    where, flags = _places(code, pointer, stride), mask.flags if mask else FLAGS(1)
    code.intrinsic(name, ir.VoidType(), stored, where, _INT32(1), flags)


def _places(code: Code, pointer: Value, stride: Value | None) -> Value:
    """Give a pointer for each lane, if there is a stride."""
    if not stride:
        return pointer
    offsets = code.mul(_spread(code, stride), STORED_AS[torch.int64](list(range(LANES))))
    pointers = code.gep(pointer, [offsets], source_etype=ir.IntType(8))
    pointers.type = ir.VectorType(pointer.type, LANES)  # llvmlite takes it for one pointer.
    return pointers


def _spread(code: Code, number: Value) -> Value:
    blank = ir.VectorType(number.type, LANES)(ir.Undefined)
    return code.shuffle_vector(code.insert_element(blank, number, _INT32(0)), blank, _INTS(0))


def _as_vector(code: Code, stored: Value) -> Vector:
    if stored.type == FLOATS:
        return Vector(code, stored)
    narrow = code.zext(stored, _INTS) if stored.type == _BYTES else code.trunc(stored, _INTS)
    return Vector(code, code.sitofp(narrow, FLOATS))


def _as_stored(vector: Vector, dtype: torch.dtype) -> Value:
    if dtype == torch.float32:
        return vector.floats
    if dtype == torch.bool:
        return vector.code.zext(vector.flags, _BYTES)
    whole = vector.code.fptosi(vector.floats, _INTS)
    return (vector.code.sext if dtype == torch.int64 else vector.code.trunc)(
        whole, STORED_AS[dtype]
    )
