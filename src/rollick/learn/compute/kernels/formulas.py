"""PyTorch's pointwise operators, each as a formula of its arguments."""

import math
from collections.abc import Callable

from rollick.learn.compute.kernels.vectors import Vector


def _silu_backward(gradient: Vector, x: Vector) -> Vector:
    gate = x.sigmoid()
    return gradient * gate * (1 + x * (1 - gate))


def _softplus(x: Vector, beta: Vector, threshold: Vector) -> Vector:
    power = (beta * x).exp()
    rounded = (1 + power) - 1  # Dividing by this makes up for what the sum has lost.
    log1p = power.where(rounded.eq(0), (1 + power).log_of_positive() * (power / rounded))
    return x.where(beta * x > threshold, log1p / beta)


def _softplus_backward(gradient: Vector, x: Vector, beta: Vector, threshold: Vector) -> Vector:
    return gradient.where(beta * x > threshold, gradient * (beta * x).sigmoid())


def _nan_to_num(x: Vector, nan: Vector, most: Vector, least: Vector) -> Vector:
    return nan.where(x.isnan(), most.where(x.eq(math.inf), least.where(x.eq(-math.inf), x)))


FORMULAS: dict[str, Callable[..., Vector]] = {
    "add": lambda a, b, alpha: a.addcmul(b, alpha),
    "sub": lambda a, b, alpha: a.addcmul(b, -alpha),
    "rsub": lambda a, b, alpha: b.addcmul(a, -alpha),
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "neg": lambda x: -x,
    "reciprocal": lambda x: 1 / x,
    "addcmul": lambda x, a, b, value: x.addcmul(value * a, b),
    "lerp": Vector.lerp,
    "abs": Vector.abs,
    "sgn": lambda x: (x > 0) - (x < 0),
    "sqrt": Vector.sqrt,
    "exp": Vector.exp,
    "ceil": Vector.ceil,
    "maximum": Vector.maximum,
    "minimum": Vector.minimum,
    "clamp": lambda x, least, most: x.maximum(least).minimum(most),
    "nan_to_num": _nan_to_num,
    "where": lambda condition, a, b: a.where(condition, b),
    "masked_fill": lambda x, mask, value: value.where(mask, x),
    "eq": Vector.eq,
    "lt": lambda a, b: a < b,
    "le": lambda a, b: a <= b,
    "gt": lambda a, b: a > b,
    "ge": lambda a, b: a >= b,
    "logical_and": lambda a, b: a & b,
    "relu": lambda x: x.maximum(0),
    "threshold_backward": lambda gradient, x, threshold: gradient.where(~(x <= threshold), 0),
    "leaky_relu": lambda x, slope: x.where(x > 0, x * slope),
    "leaky_relu_backward": lambda gradient, x, slope, _: gradient.where(x > 0, gradient * slope),
    "sigmoid": Vector.sigmoid,
    "sigmoid_backward": lambda gradient, y: gradient * y * (1 - y),
    "tanh": Vector.tanh,
    "tanh_backward": lambda gradient, y: gradient * (1 - y * y),
    "silu": lambda x: x * x.sigmoid(),
    "silu_backward": _silu_backward,
    "softplus": _softplus,
    "softplus_backward": _softplus_backward,
}
"""By the operator's name. Each takes all the arguments of that operator's schema."""

_LARGEST = 3.4028234663852886e38
ABSENT = {"min": -math.inf, "max": math.inf, "nan": 0, "posinf": _LARGEST, "neginf": -_LARGEST}
"""What None stands for, by an argument's name."""
