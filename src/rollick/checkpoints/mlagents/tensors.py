"""Translating the tensors in a checkpoint of ML-Agents to Rollick's names and shapes."""

import re
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

NEVER_READ = ("adam.", "temperatures.", "curiosity.", "gail.", "rnd.")
"""Tensors with these prefixes start afresh. ML-Agents' optimisers know weights only by position,
it does not save SAC's temperatures, and its reward signals were trained with faults."""

_NETWORKS = {
    "Policy": "policy.",
    "Optimizer:critic": "critic.",
    "Optimizer:value_network": "value.",
    "Optimizer:target_network": "target.",
    "Optimizer:q_network": "",
}
# Each pattern and its replacement are applied in this order, to the whole name.
_RENAMES = [
    (r"^(q\d)_network\.", r"\1."),
    (r"network_body\.", "backbone."),
    (r"backbone\._current_max_agents", "largest_group"),
    (r"backbone\.obs_encoder\.self_ent_encoder\.seq_layers", "observation_embedding"),
    (r"backbone\.obs_action_encoder\.self_ent_encoder\.seq_layers", "action_embedding"),
    (r"backbone\.self_attn", "attention"),
    (r"linear_encoder", "_body_endoder"),  # Version 0.25 calls every trunk so.
    (r"backbone\.processors", "backbone.observation_encoder.processors"),  # These are copies.
    (
        r"^policy\.backbone\.observation_encoder\.processors\.(\d+)\.normalizer",
        r"policy.normalizer.sensors.\1",
    ),
    (
        r"observation_encoder\.processors\.(\d+)\.(conv_layers|sequential)",
        r"observation_encoder.encoders.\1.0",
    ),
    (r"observation_encoder\.processors\.(\d+)\.dense(\.0)?", r"observation_encoder.encoders.\1.2"),
    (r"(encoders\.\d+\.0\.\d+)\.layers", r"\1"),
    (
        r"observation_encoder\.processors\.(\d+)\.self_ent_encoder\.seq_layers",
        r"observation_encoder.entities.embeddings.\1",
    ),
    (r"x_self_encoder\.seq_layers", "entities.own"),
    (r"rsa\.", "entities.attention."),
    (r"fc_q", "query"),
    (r"fc_k", "key"),
    (r"fc_v", "value"),
    (r"fc_out", "out"),
    (r"_body_endoder\.layers\.\d+\.hypernet", "hyper.weights"),
    (r"_body_endoder\.(seq_)?layers", "trunk"),
    (r"lstm\.lstm", "memory.lstm"),
    (r"action_model\._continuous_distribution\.mu", "continuous.mean"),
    (r"action_model\._continuous_distribution\.log_sigma", "continuous.log_deviation"),
    (r"action_model\._discrete_distribution\.branches", "discrete.branches"),
    (r"value_heads\.value_heads", "heads"),
]
# These are constants, copies of other tensors, and critics' normalisers, which equal the policy's.
_DROPPED = re.compile(
    r"(version_number|_vector|_deprecated)$|^policy\.heads|^critic\.(continuous|discrete)|\.processors\."
)


def translate(saved: Mapping[str, Any]) -> tuple[int, dict[str, Tensor], tuple[int, ...]]:
    """Return a checkpoint's step, its tensors under Rollick's names, and its branch sizes."""
    tensors = {
        name: tensor
        for network, prefix in _NETWORKS.items()
        for key, tensor in saved.get(network, {}).items()
        if not _DROPPED.search(name := _renamed(prefix + key))
    }
    if "critic.attention.key.bias" in tensors:
        tensors = _convert_group_critic(tensors)
    _convert_normalizers(tensors)
    _move_hyper_biases(tensors)
    branches = _join_branches(tensors)
    return int(saved["global_step"]["_GlobalSteps__global_step"]), tensors, branches


def _renamed(name: str) -> str:
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def _convert_group_critic(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Rename the parts of MA-POCA's critic, which has no backbone around them."""
    tensors = {name.replace("critic.backbone.", "critic."): x for name, x in tensors.items()}
    if "critic.largest_group" not in tensors:  # Early versions did not know the group's size.
        tensors["critic.largest_group"] = torch.tensor(1.0)
        for name, x in tensors.items():
            if re.fullmatch(r"critic\.heads\..*\.weight", name):
                tensors[name] = functional.pad(x, (0, 1))
    return tensors


def _convert_normalizers(tensors: dict[str, Tensor]) -> None:
    for prefix in _prefixes(tensors, "running_mean"):
        count = tensors[f"{prefix}count"] = tensors.pop(f"{prefix}normalization_steps")
        tensors[f"{prefix}mean"] = tensors.pop(f"{prefix}running_mean")
        tensors[f"{prefix}deviation"] = (tensors.pop(f"{prefix}running_variance") / count).sqrt()


def _move_hyper_biases(tensors: dict[str, Tensor]) -> None:
    """Rename the bias of the layer whose weights a hypernetwork generates. It alone has none."""
    for prefix in _prefixes(tensors, "bias"):
        if f"{prefix}weight" not in tensors:
            tensors[re.sub(r"trunk\.\d+\.$", "hyper.bias", prefix)] = tensors.pop(f"{prefix}bias")


def _join_branches(tensors: dict[str, Tensor]) -> tuple[int, ...]:
    prefixes = [prefix for prefix in _prefixes(tensors, "weight") if ".branches." in prefix]
    if not prefixes:
        return ()
    sizes = tuple(len(tensors[f"{prefix}weight"]) for prefix in prefixes)
    for part in ("weight", "bias"):
        joined = torch.cat([tensors.pop(prefix + part) for prefix in prefixes])
        tensors[f"policy.discrete.logits.{part}"] = joined
    return sizes


def _prefixes(tensors: dict[str, Tensor], ending: str) -> list[str]:
    return [name.removesuffix(ending) for name in tensors if name.endswith(f".{ending}")]
