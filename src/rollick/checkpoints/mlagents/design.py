"""Working out the policy in a checkpoint of ML-Agents, which holds nothing but its tensors.

The tensors give the network's settings and the actions. The sensors come from a model of the same
run, or from the normalisers.
"""

import itertools
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from torch import Tensor

from rollick.checkpoints.checkpoint import Checkpoint
from rollick.config.sections.network import MemorySettings, NetworkSettings
from rollick.core.errors import ModelError
from rollick.core.model_file import barracuda_inputs, input_shapes, read_model
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec, Version
from rollick.nn.heads import ClippedGaussian, TanhGaussian
from rollick.nn.policy import PolicyDesign

_ENCODERS = {(16, 8): "simple", (32, 8): "nature_cnn", (16, 3): "resnet", (35, 3): "match3"}
"""Each `vis_encode_type`, by the channels and the kernel size of its first convolution."""
_GOAL_LAYER = "policy.backbone.hyper.weights.0.weight"
_MOST_SENSORS_TO_GUESS_GOALS = 16


def infer_design(saved: Checkpoint, spec: BehaviorSpec) -> PolicyDesign:
    """Return the design that the policy's tensors imply, for agents with this spec."""
    is_sac = "policy.continuous.log_deviation.weight" in saved.tensors
    return PolicyDesign(spec, infer_network(saved), TanhGaussian if is_sac else ClippedGaussian)


def possible_specs(path: Path, saved: Checkpoint) -> Iterator[list[BehaviorSpec]]:
    """Yield the specs that each source allows, from the most reliable source to the least.

    A folder can hold models of a game that has changed since, so the checkpoint's own comes first.
    """
    folder = path.parent
    own = [path.with_suffix(".onnx"), folder / f"{folder.name}-{saved.step}.onnx"]
    others = [*sorted(folder.glob("*.onnx")), folder.parent / f"{folder.name}.onnx"]
    for models in (own, others):
        specs: list[BehaviorSpec] = []
        for model in models:
            with suppress(ModelError):  # One that is missing or damaged says nothing.
                file = read_model(model)
                package = (2,) if barracuda_inputs(file) else ()
                specs += _specs(saved, input_shapes(file), package)
        yield list(dict.fromkeys(specs))
    yield _specs(saved, {}, ())


def infer_network(saved: Checkpoint) -> NetworkSettings:
    """Return the settings that the policy's tensors imply."""
    layers = list(_matching(saved, r"backbone\.(trunk\.\d+|hyper)\.bias").values())
    first_convolutions = _matching(saved, r".*\.encoders\.(\d+)\.0\.0\.weight").values()
    encoders = [_ENCODERS.get((len(x), x.shape[-1]), "simple") for x in first_convolutions]
    lstm = saved.tensors.get("policy.backbone.memory.lstm.weight_hh_l0")
    return NetworkSettings(
        normalize=bool(_normalizers(saved)),
        hidden_units=max(map(len, layers), default=1),
        num_layers=len(layers),
        vis_encode_type=encoders[0] if encoders else "fully_connected",
        memory=None if lstm is None else MemorySettings(memory_size=2 * lstm.shape[1]),
        goal_conditioning_type="hyper" if _GOAL_LAYER in saved.tensors else "none",
    )


def _specs(
    saved: Checkpoint, inputs: Mapping[str, tuple[int, ...]], package: Version
) -> list[BehaviorSpec]:
    sensors = [SensorSpec(f"obs_{i}", shape) for i, shape in enumerate(_shapes(saved, inputs))]
    actions = ActionSpec(len(saved.tensors.get("policy.continuous.mean.bias", ())), saved.branches)
    # If two choices of goals fit, the game must be asked, however many more there are.
    choices = itertools.islice(_with_goals(saved, sensors), 2) if sensors else ()
    return [BehaviorSpec(choice, actions, package) for choice in choices]


def _shapes(saved: Checkpoint, inputs: Mapping[str, tuple[int, ...]]) -> list[tuple[int, ...]]:
    """Return each sensor's shape.

    A model of version 0.25 joins all vectors in one input, and numbers its pictures apart. PyTorch
    may drop the input of a sensor of size 0.
    """
    shapes = {int(index): tuple(mean.shape) for index, mean in _normalizers(saved).items()}
    shapes |= {
        int(x[1]): inputs[x[0]] for name in inputs if (x := re.fullmatch(r"obs_(\d+)", name))
    }
    pictures = sorted(map(int, _matching(saved, r".*\.encoders\.(\d+)\.2\.bias")))
    for number, index in enumerate(pictures):
        if shape := inputs.get(f"visual_observation_{number}"):
            shapes[index] = shape
    return [shapes.get(index, (0,)) for index in range(max(shapes, default=-1) + 1)]


def _with_goals(saved: Checkpoint, sensors: list[SensorSpec]) -> Iterator[tuple[SensorSpec, ...]]:
    """Yield each way to mark sensors as goals that gives the goal layer its number of inputs."""
    if (layer := saved.tensors.get(_GOAL_LAYER)) is None:
        yield tuple(sensors)
    elif len(sensors) <= _MOST_SENSORS_TO_GUESS_GOALS:
        widths = [len(layer) if x.is_picture else x.shape[0] * x.is_vector for x in sensors]
        for goals in itertools.product(*((False, True) if x else (False,) for x in widths)):
            if sum(itertools.compress(widths, goals)) == layer.shape[1]:
                yield tuple(replace(x, goal=goal) for x, goal in zip(sensors, goals, strict=True))


def _normalizers(saved: Checkpoint) -> dict[str, Tensor]:
    return _matching(saved, r"normalizer\.sensors\.(\d+)\.mean")


def _matching(saved: Checkpoint, pattern: str) -> dict[str, Tensor]:
    """Return the policy's tensors whose names match, under the pattern's first group."""
    matches = (re.fullmatch(rf"policy\.{pattern}", name) for name in saved.tensors)
    return {match[1]: saved.tensors[match[0]] for match in matches if match}
