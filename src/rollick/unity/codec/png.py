"""Compressed pictures: RGB files back to back, whose planes make up the channels."""

import io
from collections.abc import Sequence

import numpy as np
from PIL.PngImagePlugin import PngImageFile

from rollick.core.errors import GameError
from rollick.core.steps import Array

_END_CHUNK = b"\0\0\0\0IEND\xaeB`\x82"
_GREY = (0, 0, 0)


def read_png(data: bytes, shape: Sequence[int], mapping: Sequence[int]) -> Array:
    """Decode to (C, H, W) uint8. Channel k is the mean of the planes that `mapping` sends to k."""
    channels, height, width = shape
    *files, rest = data.split(_END_CHUNK)
    if rest or not files:
        raise GameError("sent no PNG, or one that is cut short")
    if len(files) > max(len(mapping), channels):
        raise GameError(f"sent {len(files)} PNGs for {channels} channels")
    planes = np.concatenate([_planes(file + _END_CHUNK, (width, height)) for file in files])
    if mapping:
        # A stacked sensor sends one black file for a frame that it lacks, however deep a frame is.
        planes = np.pad(planes, [(max(0, len(mapping) - len(planes)), 0), (0, 0), (0, 0)])
        return _mapped(planes, mapping, channels)
    if len(planes) < channels:
        raise GameError(f"sent {len(planes)} planes for {channels} channels")
    return _mapped(planes, _GREY, 1) if channels == 1 else planes[:channels]


def _planes(file: bytes, size: tuple[int, int]) -> Array:
    try:
        image = PngImageFile(io.BytesIO(file))
        if image.size != size:
            raise GameError(f"sent a picture of {image.size} pixels, and not of {size}")
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB")).transpose(2, 0, 1)
    except (OSError, SyntaxError, ValueError) as error:
        raise GameError(f"sent a damaged PNG ({error})") from error


def _mapped(planes: Array, mapping: Sequence[int], channels: int) -> Array:
    targets = np.array(mapping)
    if len(targets) != len(planes) or set(mapping) - {-1} != set(range(channels)):
        raise GameError(f"maps {len(planes)} planes to {channels} channels by {list(mapping)}")
    groups = [planes[targets == channel] for channel in range(channels)]
    means = [(group.sum(0, np.uint32) + len(group) // 2) // len(group) for group in groups]
    return np.array(means, np.uint8)
