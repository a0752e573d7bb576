"""Whole episodes, step by step, for people to look at."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
from PIL import Image
from pydantic import Field

from rollick.core.specs import SensorSpec
from rollick.core.steps import Actions, Array, Floats
from rollick.monitor.diagnosis.evidence import Numbers

TraceEnding = Literal["ended", "timed out", "goes on"]

_MAX_NUMBERS, _MAX_PICTURE_SENSORS = 60_000, 2
_MAX_FRAMES, _MAX_SIDE, _FRAMES_ACROSS, _SHARP_SIDE = 300, 320, 16, 48
_CHANNEL_COLOURS = np.array(
    [(230, 159, 0), (86, 180, 233), (0, 158, 115), (240, 228, 66), (213, 94, 0), (204, 121, 167)]
)


@dataclass(frozen=True)
class Frames:
    """Pictures of one size, side by side in the rows of one image.

    Attributes:
        every: One is kept for so many steps. Only the files of older runs have more than 1.
        skipped: The trace's first steps that have none.
    """

    name: str
    image: Annotated[str, Field(pattern=r"^data:image/(png|jpeg);base64,")]
    width: int
    height: int
    across: int
    count: int
    every: int = 1
    skipped: int = 0


@dataclass(frozen=True)
class Observed:
    """A sensor's values from the index `first` on, of `size` in all. Each goes by the steps."""

    name: str
    size: int
    values: list[Numbers]
    first: int = 0


@dataclass(frozen=True)
class Trace:
    """One episode. Each array goes by its steps.

    Attributes:
        ending: `goes on` means that it had not ended when it was kept.
        rewards: What each step's action earned.
        values: What the critic expected from each step on, if there is a critic.
        step_seconds: How long to show each step for.
        earlier_steps: Those before these, too many to keep. They earned `earlier_reward`.
        run_step: The behavior's step when the last of these arrived, if they are from training.
        left_out: The names of the sensors that are not kept.
    """

    title: str
    ending: TraceEnding
    rewards: Numbers
    values: Numbers | None
    continuous: list[Numbers]
    discrete: list[Numbers]
    observed: list[Observed]
    frames: list[Frames]
    step_seconds: float = 0.1
    earlier_steps: int = 0
    earlier_reward: float = 0
    run_step: int | None = None
    left_out: list[str] = field(default_factory=list)


def make_trace(
    title: str,
    ending: TraceEnding,
    sensors: Sequence[SensorSpec],
    observations: Sequence[Array],
    actions: Actions,
    rewards: Floats,
    values: Floats | None = None,
) -> Trace:
    """Make a trace of bounded size from columns that have a row for each step."""
    seen = [pair for pair in zip(sensors, observations, strict=True) if not pair[0].is_empty]
    numbers = [(sensor, x.reshape(len(x), -1)) for sensor, x in seen if not sensor.is_picture]
    pictures = [(sensor, x) for sensor, x in seen if sensor.is_picture]
    most = max(1, _MAX_NUMBERS // len(rewards) // max(1, len(numbers)))
    skipped = max(0, len(rewards) - _MAX_FRAMES)  # The end is where an episode is won or lost.
    return Trace(
        title,
        ending,
        rewards.astype(np.float32),
        None if values is None else values.astype(np.float32),
        list(actions.continuous.T.astype(np.float32)),
        list(actions.discrete.T.astype(np.float32)),
        [_observed(sensor, x, most) for sensor, x in numbers],
        [
            make_frames(sensor.name, [_as_image(one, sensor) for one in x[skipped:]], skipped)
            for sensor, x in pictures[:_MAX_PICTURE_SENSORS]
        ],
        left_out=[sensor.name for sensor, _ in pictures[_MAX_PICTURE_SENSORS:]],
    )


def make_frames(name: str, images: Sequence[Image.Image], skipped: int = 0) -> Frames:
    shrink = math.ceil(max(images[0].size) / _MAX_SIDE)
    width, height = images[0].reduce(shrink).size
    across = min(len(images), _FRAMES_ACROSS)
    sheet = Image.new("RGB", (across * width, math.ceil(len(images) / across) * height))
    for index, image in enumerate(images):
        sheet.paste(image.reduce(shrink), (index % across * width, index // across * height))
    # JPEG is far quicker and smaller, but would smear the cells of a grid.
    kind = "png" if max(width, height) <= _SHARP_SIDE else "jpeg"
    data = io.BytesIO()
    sheet.save(data, kind, quality=85, compress_level=3)
    text = f"data:image/{kind};base64,{base64.b64encode(data.getvalue()).decode()}"
    return Frames(name, text, width, height, across, len(images), skipped=skipped)


def _observed(sensor: SensorSpec, values: Array, most: int) -> Observed:
    """Keep at most so many of a sensor's values (steps, size). A stack's newest come last."""
    size, is_stack = values.shape[1], sensor.frames > 1 or sensor.name.startswith("Stacking")
    first = max(0, size - most) if is_stack else 0
    return Observed(sensor.name, size, list(values.T[first : first + most]), first)


def _as_image(picture: Array, sensor: SensorSpec) -> Image.Image:
    """Show the latest frame of a stack. Channels that are no colours each get one."""
    frame = np.moveaxis(picture[-(len(picture) // sensor.frames) :], 0, -1)
    channels = frame.shape[2]
    unit = 255 if sensor.bytes else 1
    if channels in (1, 3):
        colours = np.broadcast_to(frame * (255 // unit), (*frame.shape[:2], 3))
    else:
        colours = frame / unit @ np.resize(_CHANNEL_COLOURS, (channels, 3))
    return Image.fromarray(colours.clip(0, 255).astype(np.uint8))
