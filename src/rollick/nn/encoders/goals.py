"""Goal conditioning by a hypernetwork, which generates a layer's weights from the goal."""

import math

import torch
from torch import Tensor, nn

from rollick.nn.layers import LayerNorm, Linear, Stack, Swish, dense
from rollick.nn.onnx.graph import Value


class HyperLayer(nn.Module):
    """A dense layer whose weights a small network generates from each row's goal."""

    def __init__(self, inputs: int, width: int, goal_width: int) -> None:
        super().__init__()
        self._shape = (inputs, width)
        generator, bound = Linear(width, inputs * width), 1 / math.sqrt(inputs * width)
        nn.init.uniform_(generator.weight, -bound, bound)
        self.weights = Stack(*dense(goal_width, width, 2), LayerNorm(), generator)
        self.bias = nn.Parameter(torch.zeros(width))
        self.activation = Swish()

    def forward(self, x: Tensor, goal: Tensor) -> Tensor:
        """Map `x` (n, inputs) to (n, width), with weights generated from `goal` (n, goal_width)."""
        weights = self.weights(goal).unflatten(1, self._shape)
        return self.activation.forward((x[:, None] @ weights).squeeze(1) + self.bias)

    def emit(self, x: Value, goal: Value) -> Value:
        weights = self.weights.emit(goal).rows(*self._shape)
        product = x.op("Unsqueeze", rank=3, axes=[1]) @ weights
        return self.activation.emit(product.squeeze(1) + self.bias)
