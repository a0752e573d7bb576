"""Bringing checkpoints of earlier formats up to today's."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from rollick.checkpoints.transfer.backbones import under
from rollick.nn.roles import ACTOR, POLICY, PRIOR, Role, Roles

_PARTS_RENAMED_IN_2 = {
    "body": "backbone",
    "senses": "observation_encoder",
    "seeing": "observation_embedding",
    "doing": "action_embedding",
    "foresight": "forward_model",
    "hindsight": "inverse_model",
    "pupil": "predictor",
    "verdict": "classifier",
    "price": "beta",
}
_ROLES_BY_NAME = {
    ACTOR: Role.ACTOR,
    **dict.fromkeys(("q", "q_target"), Role.TWIN_CRITIC),
    **dict.fromkeys(("curiosity", "gail", "rnd"), Role.SIGNAL),
    **dict.fromkeys(("return_scale", "exploration"), Role.RUN),
}


def from_format_1(
    tensors: Mapping[str, Any], values: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Rename some parts of the networks as format 2 did, and file all state under its owner.

    Format 1 left the list of checkpoints and the best model to the run's `training_status.json`.
    """
    old, behavior = values["run"], {}
    if pool := values.get("pool"):
        snapshots = [
            ({key: x.numpy() for key, x in _renamed(weights).items()}, *rest)
            for weights, *rest in pool["snapshots"]
        ]
        behavior["OpponentPool"] = pool | {"snapshots": snapshots}
    run = {"SelfPlay": old.get("league", {}), "Curriculum": old.get("lessons", {})}
    new = {"design": values["design"], "serial": old["serial"], "behavior": behavior, "run": run}
    return _renamed(tensors), new


def from_format_2(tensors: Mapping[str, Any]) -> dict[str, Any]:
    """Give `auto` an actor, of which the policy is an average from format 3 on.

    Before, it trained the policy itself. No other trainer has a return scale.
    """
    if "return_scale.gamma" not in tensors:
        return dict(tensors)
    layers = [name for name in tensors if re.match(r"policy\.(?!normalizer)", name)]
    actor = {name.replace("policy", "actor", 1): tensors[name].clone() for name in layers}
    trained = re.compile(r"^(adam\.(?:actor|main))\.policy")
    return actor | {trained.sub(r"\1.actor", name): x for name, x in tensors.items()}


def from_format_3(tensors: Mapping[str, Any]) -> dict[str, Any]:
    """Give the signal `rnd` the layout of `auto`'s exploration, as in format 4."""
    moved = re.compile(r"\brnd\.predictor\.(?:backbone\.|(normalizer\.))")
    return {
        moved.sub(lambda found: f"rnd.{found[1] or 'predictor.'}", name): tensor
        for name, tensor in tensors.items()
    }


def from_format_4(tensors: Mapping[str, Any], roles: Roles) -> tuple[dict[str, Any], Roles]:
    """Give `auto`'s off-policy learner the prior of format 5, in place of its target critic."""
    if roles.get("q_target") != Role.TWIN_CRITIC:
        return dict(tensors), roles
    prior = {f"{PRIOR}.{name}": x.clone() for name, x in under(tensors, ACTOR).items()}
    kept = {name: x for name, x in tensors.items() if not name.startswith("q_target.")}
    roles = {name: role for name, role in roles.items() if name != "q_target"}
    return kept | prior, roles | {PRIOR: Role.ACTOR}


def replay_from_format_4(state: Mapping[str, Any]) -> dict[str, Any]:
    """Give the replay of that learner the columns of format 5. Each step is a trajectory by itself.

    Before, a row had several rewards ahead, and said whether the episode went on after the last.
    """
    pieces = []
    for *observations, continuous, rewards, steps, goes_on, _, lengths, hops in state["pieces"]:
        allowed, discrete = (np.empty((len(steps), 0), kind) for kind in (np.bool_, np.int64))
        outcome = (rewards[:, 0], np.maximum(goes_on, steps > 1))
        pieces.append([*observations, allowed, continuous, discrete, *outcome, lengths, hops])
    return {**state, "pieces": pieces}


def infer_roles(tensors: Mapping[str, Any]) -> Roles:
    """Tell the networks' roles by their tensors, for ML-Agents and for formats up to 3."""
    names = dict.fromkeys(name.partition(".")[0] for name in tensors)
    acting = under(tensors, f"{ACTOR if ACTOR in names else POLICY}.backbone")

    def role(name: str) -> Role:
        own, backbone = under(tensors, name), under(tensors, f"{name}.backbone")
        if "largest_group" in own:
            return Role.GROUP_CRITIC
        if not under(own, "heads"):
            return Role.POLICY if backbone else Role.OTHER
        is_shared = backbone.keys() == acting.keys() and all(
            torch.equal(x, acting[key]) for key, x in backbone.items()
        )
        return Role.SHARED_CRITIC if is_shared else Role.CRITIC

    return {name: _ROLES_BY_NAME.get(name) or role(name) for name in names if name != "adam"}


def _renamed(tensors: Mapping[str, Any]) -> dict[str, Any]:
    return {
        re.sub(r"[^.]+", lambda part: _PARTS_RENAMED_IN_2.get(part[0], part[0]), name): tensor
        for name, tensor in tensors.items()
    }
