"""PyTorch's plain layers, with ML-Agents' initial weights and with their ONNX forms."""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from rollick.nn.onnx.graph import Value


class Linear(nn.Linear):
    """A dense layer with zero biases. Weights are normal with `deviation`, or Glorot-uniform."""

    def __init__(self, inputs: int, outputs: int, deviation: float | None = None) -> None:
        super().__init__(inputs, outputs)
        if deviation is None:
            nn.init.xavier_uniform_(self.weight)
        else:
            nn.init.normal_(self.weight, std=deviation)
        nn.init.zeros_(self.bias)

    def emit(self, x: Value) -> Value:
        if x.rank == 2:
            return x.op("Gemm", self.weight, self.bias, transB=1)
        return x @ self.weight.T + self.bias


def he_linear(inputs: int, outputs: int, gain: float = 1) -> Linear:
    return Linear(inputs, outputs, gain / math.sqrt(inputs))


def small_linear(inputs: int, outputs: int) -> Linear:
    return Linear(inputs, outputs, math.sqrt(0.125 / outputs))


class Conv(nn.Conv2d):
    """A two-dimensional convolution."""

    def emit(self, x: Value) -> Value:
        size, pads = self.kernel_size, 2 * self.padding
        return x.op("Conv", *self.parameters(), kernel_shape=size, strides=self.stride, pads=pads)


class MaxPool(nn.MaxPool2d):
    """Max pooling over square windows."""

    def emit(self, x: Value) -> Value:
        return x.op("MaxPool", kernel_shape=[self.kernel_size] * 2, strides=[self.stride] * 2)


class Flatten(nn.Flatten):
    """Turns each row into a vector, whose `width` the exported model must be told."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def emit(self, x: Value) -> Value:
        return x.rows(self.width)


class Swish(nn.SiLU):
    """The activation x * sigmoid(x)."""

    def emit(self, x: Value) -> Value:
        return x * x.op("Sigmoid")


class LeakyReLU(nn.LeakyReLU):
    """The activation that scales negative values down."""

    def emit(self, x: Value) -> Value:
        return x.op("LeakyRelu", alpha=self.negative_slope)


class ReLU(nn.ReLU):
    """The activation that sets negative values to 0."""

    def emit(self, x: Value) -> Value:
        return x.op("Relu")


class LayerNorm(nn.Module):
    """Layer normalisation over the last axis, with no learned scale or shift."""

    EPSILON = 1e-5

    def forward(self, x: Tensor) -> Tensor:
        return functional.layer_norm(x, x.shape[-1:], eps=self.EPSILON)

    def emit(self, x: Value) -> Value:
        centred = x - x.op("ReduceMean", axes=[-1])
        return centred / ((centred**2).op("ReduceMean", axes=[-1]) + self.EPSILON).op("Sqrt")


class Stack(nn.Sequential):
    """A sequence of layers that can be exported. An empty one is the identity."""

    def emit(self, x: Value) -> Value:
        for layer in self:
            x = layer.emit(x)  # type: ignore[operator]
        return x


class Residual(Stack):
    """A stack of layers whose output is added to its input."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(x, super().forward(x))  # type: ignore[no-untyped-call]

    def emit(self, x: Value) -> Value:
        return x + super().emit(x)


class ResidualDense(Stack):
    """Dense layers with layer norm. All but the first add their output to their input.

    Its tensors have the names of those of `dense`, so that the same code carries both over.
    """

    def __init__(self, inputs: int, width: int, layers: int) -> None:
        linears = [he_linear(width if index else inputs, width) for index in range(layers)]
        blocks = [(layer, Stack(LayerNorm(), Swish())) for layer in linears]
        super().__init__(*itertools.chain(*blocks))
        self._blocks = blocks

    def forward(self, x: Tensor) -> Tensor:
        for index, (layer, activation) in enumerate(self._blocks):
            x = x + activation(layer(x)) if index else activation(layer(x))
        return x

    def emit(self, x: Value) -> Value:
        for index, (layer, activation) in enumerate(self._blocks):
            x = x + activation.emit(layer.emit(x)) if index else activation.emit(layer.emit(x))
        return x


def dense(inputs: int, width: int, layers: int, gain: float = 1) -> Stack:
    linears = [he_linear(width if index else inputs, width, gain) for index in range(layers)]
    return Stack(*(part for layer in linears for part in (layer, Swish())))


def join(parts: Sequence[Tensor]) -> Tensor:
    """Concatenate (n, width) tensors by columns. If only one has columns, it is not copied."""
    filled = [part for part in parts if part.shape[1]] or [parts[0]]
    return filled[0] if len(filled) == 1 else torch.cat(filled, 1)
