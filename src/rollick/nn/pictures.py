"""The encoders that `vis_encode_type` chooses from."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rollick.core.errors import ConfigError
from rollick.core.specs import SensorSpec
from rollick.core.steps import Array
from rollick.core.system.plugins import ENCODER, load_plugin
from rollick.nn.layers import (
    Conv,
    Flatten,
    LeakyReLU,
    MaxPool,
    ReLU,
    Residual,
    Stack,
    Swish,
    he_linear,
)
from rollick.nn.onnx.graph import Value, concat


class Design(NamedTuple):
    """A kind of encoder for pictures, which `vis_encode_type` names."""

    layers: Callable[[int], list[nn.Module]]
    """Builds the layers, given the picture's number of channels."""
    min_side: int
    activation: type[nn.Module] = LeakyReLU
    coarse_side: int | None = None
    """A larger picture is first averaged down, until its shorter side is about this long."""
    takes_maxima: bool = False
    """The layers' maps are read out by `CellsAndMaxima`, and not just flattened."""


class Shrink(nn.Module):
    """Averages squares of pixels: (n, C, H, W) becomes (n, C, H // factor, W // factor).

    Pictures that have that size already pass through, so a replay can keep them shrunk.
    """

    def __init__(self, sensor: SensorSpec, factor: int) -> None:
        super().__init__()
        channels, height, width = sensor.shape
        self._factor, self.shape = factor, (channels, height // factor, width // factor)

    def forward(self, x: Tensor) -> Tensor:
        return x if x.shape[1:] == self.shape else functional.avg_pool2d(x, self._factor)

    def stored(self, pictures: Array) -> Array:
        """Shrink pictures as the game sends them. Bytes stay bytes."""
        small = self(torch.as_tensor(pictures).float())
        return np.asarray(small.round() if pictures.dtype == np.uint8 else small, pictures.dtype)

    def emit(self, x: Value) -> Value:
        """Emit a convolution, since none of Unity's own models has an average pooling."""
        if self._factor == 1:
            return x
        square = [self._factor] * 2
        weights = torch.eye(self.shape[0])[..., None, None] * torch.ones(square) / self._factor**2
        biases = torch.zeros(self.shape[0])
        return x.op("Conv", weights, biases, kernel_shape=square, strides=square, pads=[0] * 4)


class CellsAndMaxima(nn.Module):
    """Turns maps (n, C, H, W) into (n, width): a few of them cell by cell, and each one's maximum.

    The cells say where things are. A maximum says that a pattern is somewhere, such as a head that
    faces a wall, so what is learnt of it in one place holds in all others.
    """

    WHOLE_MAPS = 8

    def __init__(self, shape: Sequence[int]) -> None:
        super().__init__()
        self._channels, *self._size = shape
        self._cells = math.prod(self._size)
        self.width = self.WHOLE_MAPS * self._cells + self._channels
        self._activation = LeakyReLU()  # Before the maxima, it would give the same at more cost.

    def forward(self, x: Tensor) -> Tensor:
        cells, maxima = x[:, : self.WHOLE_MAPS].flatten(1), x.flatten(2).max(2).values
        return self._activation.forward(torch.cat([cells, maxima], 1))

    def emit(self, x: Value) -> Value:
        """Slice rows and not maps, since Unity's oldest importer reorders the axes of those."""
        cells = x.rows(self._channels * self._cells).slice(1, 0, self.WHOLE_MAPS * self._cells)
        maxima = x.op("MaxPool", kernel_shape=self._size, strides=[1, 1]).rows(self._channels)
        return self._activation.emit(concat([cells, maxima], 1))


def _convolutions(*shapes: tuple[int, int, int]) -> Callable[[int], list[nn.Module]]:
    """Return a builder of convolutions. Each shape is (channels, kernel, stride)."""

    def build(channels: int) -> list[nn.Module]:
        layers: list[nn.Module] = []
        for outputs, kernel, stride in shapes:
            layers += [Conv(channels, outputs, kernel, stride), LeakyReLU()]
            channels = outputs
        return layers

    return build


def _grid(channels: int) -> list[nn.Module]:
    return [Conv(channels, 32, 3, padding=1)]


def _resnet(channels: int) -> list[nn.Module]:
    def block(width: int) -> Residual:
        first, second = (Conv(width, width, 3, padding=1) for _ in range(2))
        return Residual(Swish(), first, Swish(), second)

    layers: list[nn.Module] = []
    for width in (16, 32, 32):
        layers += [Conv(channels, width, 3, padding=1), MaxPool(3, 2), block(width), block(width)]
        channels = width
    return [*layers, Swish()]


# A picture that is too small is offered the first of these that fits.
DESIGNS: dict[str, Design] = {
    "simple": Design(_convolutions((16, 8, 4), (32, 4, 2)), 20),
    "match3": Design(_convolutions((35, 3, 1), (144, 3, 1)), 5),
    "fully_connected": Design(_convolutions(), 1),
    "grid": Design(_grid, 3, takes_maxima=True),
    "coarse": Design(_convolutions((16, 4, 2), (32, 3, 2)), 16, coarse_side=21),
    "nature_cnn": Design(_convolutions((32, 8, 4), (64, 4, 2), (64, 3, 1)), 36),
    "resnet": Design(_resnet, 15, ReLU),
}


def _design(name: str) -> Design:
    return DESIGNS.get(name) or load_plugin(ENCODER, name)


def shrink_for(sensor: SensorSpec, name: str) -> Shrink | None:
    """Give the layer with which the encoder of this name begins, if it shrinks this sensor."""
    if not sensor.is_picture or sensor.is_empty or not (side := _design(name).coarse_side):
        return None
    return Shrink(sensor, max(1, round(min(sensor.shape[1:]) / side)))


def picture_encoder(sensor: SensorSpec, name: str, width: int) -> Stack:
    """Build the layers that encode pictures (n, C, H, W) as (n, width)."""
    design, side = _design(name), min(sensor.shape[1:])
    if side < design.min_side:
        fitting = next(other for other in DESIGNS if DESIGNS[other].min_side <= side)
        raise ConfigError(
            f"The sensor `{sensor.name}` is {sensor.shape[2]} by {sensor.shape[1]} pixels, and "
            f"`vis_encode_type: {name}` needs {design.min_side} or more each way. "
            f"Set `vis_encode_type: {fitting}` under `network_settings`."
        )
    layers = Stack(*design.layers(sensor.shape[0]))
    if shrink := shrink_for(sensor, name):
        layers.insert(0, shrink)
    maps = layers(torch.zeros(1, *sensor.shape))[0]
    flat = CellsAndMaxima(maps.shape) if design.takes_maxima else Flatten(maps.numel())
    return Stack(layers, flat, he_linear(flat.width, width, 1.41), design.activation())
