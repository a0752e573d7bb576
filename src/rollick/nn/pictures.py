"""The encoders that `vis_encode_type` chooses from."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import nn

from rollick.core.errors import ConfigError
from rollick.core.specs import SensorSpec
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


class Design(NamedTuple):
    """A kind of encoder for pictures, which `vis_encode_type` names."""

    layers: Callable[[int], list[nn.Module]]
    """Builds the layers, given the picture's number of channels."""
    min_side: int
    activation: type[nn.Module] = LeakyReLU


def _convolutions(*shapes: tuple[int, int, int]) -> Callable[[int], list[nn.Module]]:
    """Return a builder of convolutions. Each shape is (channels, kernel, stride)."""

    def build(channels: int) -> list[nn.Module]:
        layers: list[nn.Module] = []
        for outputs, kernel, stride in shapes:
            layers += [Conv(channels, outputs, kernel, stride), LeakyReLU()]
            channels = outputs
        return layers

    return build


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
    "grid": Design(_convolutions((16, 3, 1)), 3),
    "nature_cnn": Design(_convolutions((32, 8, 4), (64, 4, 2), (64, 3, 1)), 36),
    "resnet": Design(_resnet, 15, ReLU),
}


def picture_encoder(sensor: SensorSpec, name: str, width: int) -> Stack:
    """Build the layers that encode pictures (n, C, H, W) as (n, width)."""
    design, side = DESIGNS.get(name) or load_plugin(ENCODER, name), min(sensor.shape[1:])
    if side < design.min_side:
        fitting = next(other for other in DESIGNS if DESIGNS[other].min_side <= side)
        raise ConfigError(
            f"The sensor `{sensor.name}` is {sensor.shape[2]} by {sensor.shape[1]} pixels, and "
            f"`vis_encode_type: {name}` needs {design.min_side} or more each way. "
            f"Set `vis_encode_type: {fitting}` under `network_settings`."
        )
    layers = Stack(*design.layers(sensor.shape[0]))
    flat = layers(torch.zeros(1, *sensor.shape)).numel()
    return Stack(layers, Flatten(flat), he_linear(flat, width, 1.41), design.activation())
