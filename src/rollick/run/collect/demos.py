"""The recordings under a `demo_path`, checked against the behavior that is to learn from them."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from rollick.config.sections.run import RunSettings
from rollick.core.errors import DemoError
from rollick.core.recording import Recording
from rollick.core.specs import BehaviorSpec, PictureOrder, SensorSpec
from rollick.core.steps import Array
from rollick.unity.demo import Demo, check_demo, find_demos, read_demo


def read_demos(path: str) -> list[Demo]:
    return [read_demo(file) for file in find_demos(Path(path))]


def check_demo_paths(settings: RunSettings) -> None:
    """Refuse bad recordings before the game starts, unless some behavior could train anyway."""
    errors = []
    for behavior in settings.all_behaviors.values():
        try:
            for path in behavior.demo_paths:
                for file in find_demos(Path(path)):
                    check_demo(file)
        except DemoError as error:
            errors.append(error)
    if len(errors) == len(settings.all_behaviors):
        raise errors[0]


def fitting_recordings(
    path: str, spec: BehaviorSpec, order: PictureOrder | None
) -> list[Recording]:
    recordings = [_fitted(demo, spec, order) for demo in read_demos(path)]
    if not any(recording.is_step.any() for recording in recordings):
        raise DemoError(f"{path} holds no whole step: an observation, and the action taken on it.")
    return recordings


def _fitted(demo: Demo, spec: BehaviorSpec, order: PictureOrder | None) -> Recording:
    recording = demo.recording
    own, actions = recording.spec, recording.spec.actions
    if demo.branches_are_guessed and len(actions.branches) == len(spec.actions.branches):
        actions = replace(
            actions, branches=tuple(map(max, actions.branches, spec.actions.branches))
        )
    # A sensor of size 0 is never read, so either side may have one that the other lacks.
    recorded, live = (
        {index: x.shape for index, x in enumerate(side.sensors) if 0 not in x.shape}
        for side in (own, spec)
    )
    if [*recorded.values()] != [*live.values()] or actions != spec.actions:
        table = "\n".join(_side_by_side(own, spec))
        raise DemoError(f"{demo.path} does not fit its agents. Record it again.\n{table}")
    seen = [np.empty((len(recording.done), *x.shape), x.dtype) for x in spec.sensors]
    for source, index in zip(recorded, live, strict=True):
        seen[index], sensor = recording.observations[source], spec.sensors[index]
        if source in demo.unordered_sensors:
            seen[index] = _in_order(seen[index], order or sensor.written_as, demo, sensor)
    return replace(recording, observations=tuple(seen))


def _in_order(seen: Array, order: PictureOrder | None, demo: Demo, sensor: SensorSpec) -> Array:
    if not order:
        raise DemoError(
            f"{demo.path} does not say in which order the picture `{sensor.name}` was written. Add "
            "`--picture-order hwc` if it was recorded with com.unity.ml-agents 3.0 to 4.0.0, or "
            "`--picture-order chw` if with a later one."
        )
    channels, height, width = sensor.shape
    return (
        seen if order == "chw" else seen.reshape(-1, height, width, channels).transpose(0, 3, 1, 2)
    )


def _side_by_side(recorded: BehaviorSpec, wanted: BehaviorSpec) -> Iterator[str]:
    def column(spec: BehaviorSpec) -> list[str]:
        actions = f"{spec.actions.continuous} continuous, branches {list(spec.actions.branches)}"
        return [actions, *(f"{sensor.shape} {sensor.name}" for sensor in spec.sensors)]

    left, right = ["The recording", *column(recorded)], ["The behavior", *column(wanted)]
    for one, other in itertools.zip_longest(left, right, fillvalue="-"):
        yield f"  {one:<{max(map(len, left))}}   {other}"
