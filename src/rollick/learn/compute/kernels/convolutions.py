"""A two-dimensional convolution and its gradients, as matrix products over a picture's patches.

Each product has a row for every pixel, so channels come last in what it writes. Tensors in another
layout are copied to that one, or back.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from rollick.learn.compute.kernels.loops import SUM, accumulate, copy, identity, packed, reduce
from rollick.learn.compute.kernels.products import product
from rollick.learn.compute.kernels.program import Launch


def forward(
    out: Tensor,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    is_transposed: bool,
    output_padding: object,
    groups: int,
) -> list[Launch] | None:
    """Write (n, outputs, h, w), from x (n, inputs, H, W) and a weight (outputs, inputs, i, j)."""
    if is_transposed or groups > 1 or not _is_plain(x, stride, padding, dilation):
        return None
    launches: list[Launch] = []
    patches = _patches(_padded(x, padding, launches), weight, stride)
    filters = packed(weight.permute(2, 3, 1, 0), launches).flatten(0, 2)
    wanted = out.permute(0, 2, 3, 1)
    pixels = wanted if wanted.is_contiguous() else torch.empty(wanted.shape)
    launches += product(pixels.flatten(0, 2)[None], patches[None], filters[None], bias, row_axes=3)
    return launches if pixels is wanted else [*launches, copy(wanted, pixels)]


def backward(
    outs: Sequence[Tensor | None],
    gradient: Tensor,
    x: Tensor,
    weight: Tensor,
    bias_shape: object,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    is_transposed: bool,
    output_padding: object,
    groups: int,
    wanted: object,
) -> list[Launch] | None:
    """Write those gradients that are asked for: of x, of the weight and of the bias."""
    if is_transposed or groups > 1 or not _is_plain(x, stride, padding, dilation):
        return None
    launches: list[Launch] = []
    of_x, of_weight, of_bias = outs
    pixels = packed(gradient.permute(0, 2, 3, 1), launches).flatten(0, 2)
    if of_bias is not None:
        launches += reduce(SUM, identity, of_bias, pixels)
    if of_weight is not None:
        by_tap = _patches(_padded(x, padding, launches), weight, stride).permute(3, 4, 5, 0, 1, 2)
        filters = torch.empty(*by_tap.shape[:3], len(weight))
        launches += product(filters.flatten(0, 2)[None], by_tap[None], pixels[None], row_axes=3)
        launches.append(copy(of_weight, filters.permute(3, 2, 0, 1)))
    if of_x is not None:
        whole, inside = _blank(x, padding)
        patches = _patches(whole, weight, stride)
        filters = packed(weight.permute(0, 2, 3, 1), launches).flatten(1)
        of_patches = torch.empty(len(pixels), filters.shape[1])
        launches += product(of_patches[None], pixels[None], filters[None])
        adding = accumulate(SUM, identity, patches, of_patches.view(patches.shape))
        launches += [copy(whole, 0), adding, copy(of_x, inside)]
    return launches


def _is_plain(
    x: Tensor, stride: Sequence[int], padding: Sequence[int], dilation: Sequence[int]
) -> bool:
    return x.ndim == 4 and len(stride) == len(padding) == 2 and list(dilation) == [1, 1]


def _blank(x: Tensor, padding: Sequence[int]) -> tuple[Tensor, Tensor]:
    """Give zeros in the shape of x with a margin, and the view of them that is within it."""
    (count, channels, height, width), (top, left) = x.shape, padding
    whole = torch.zeros(count, height + 2 * top, width + 2 * left, channels).permute(0, 3, 1, 2)
    return whole, whole[:, :, top : top + height, left : left + width]


def _padded(x: Tensor, padding: Sequence[int], launches: list[Launch]) -> Tensor:
    if not any(padding):
        return x
    whole, inside = _blank(x, padding)
    launches.append(copy(inside, x))
    return whole


def _patches(x: Tensor, weight: Tensor, stride: Sequence[int]) -> Tensor:
    """View x (n, inputs, H, W) as the patch under each output pixel: (n, h, w, i, j, inputs)."""
    windows = x.unfold(2, weight.shape[2], stride[0]).unfold(3, weight.shape[3], stride[1])
    return windows.permute(0, 2, 3, 4, 5, 1)
