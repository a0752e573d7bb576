"""A policy as the ONNX file that Unity loads."""

import copy

import numpy as np
import onnxruntime
import torch

from rollick.core.errors import TrainingError
from rollick.core.model_file import open_session
from rollick.nn.graph import Graph
from rollick.nn.policy import Policy

_TRIAL_BATCH = 3
_TOLERANCE = 1e-2  # Far above rounding, and far below a wrong graph.


def export(policy: Policy) -> bytes:
    graph = Graph()
    policy.emit(graph)
    graph.prune()
    return graph.serialize()


@torch.no_grad()
def check_export(policy: Policy) -> None:
    """Run the exported model, so that a fault shows before training and not after it."""
    policy = copy.deepcopy(policy).cpu()
    spec, rng = policy.design.spec, np.random.default_rng(0)
    seen = [rng.random((_TRIAL_BATCH, *sensor.shape), np.float32) for sensor in spec.sensors]
    allowed = np.ones((_TRIAL_BATCH, spec.actions.choices), np.float32)
    memory = np.zeros((_TRIAL_BATCH, 1, policy.backbone.memory_size), np.float32)
    feed = {f"obs_{index}": x for index, x in enumerate(seen)}
    feed |= {"action_masks": allowed, "recurrent_in": memory}

    session = open_session(export(policy))
    results = session.run(None, {node.name: feed[node.name] for node in session.get_inputs()})
    outputs = {
        node.name: torch.tensor(x) for node, x in zip(session.get_outputs(), results, strict=True)
    }

    tensors = [torch.from_numpy(x) for x in seen]
    wanted, _ = policy(tensors, torch.from_numpy(allowed) > 0, torch.from_numpy(memory[:, 0]))
    errors = [
        branch.amax(1) - branch.gather(1, outputs["deterministic_discrete_actions"][:, [index]]).T
        for index, branch in enumerate(wanted.branches)
    ]
    if spec.actions.continuous:
        errors.append(outputs["deterministic_continuous_actions"] - policy.squash(wanted.mean))
    if not all(error.abs().max() < _TOLERANCE for error in errors):
        raise TrainingError(
            f"The exported model does not act as the network does (onnxruntime "
            f"{onnxruntime.__version__}, PyTorch {torch.__version__}). Please report this."
        )
