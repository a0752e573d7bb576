"""Carrying out a start plan: restoring a new learner's tensors, or carrying over what fits."""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from torch import nn

from rollick.checkpoints.checkpoint import Checkpoint
from rollick.checkpoints.designs import read_design
from rollick.checkpoints.policies import answering, policy_in
from rollick.checkpoints.start.calibration import Calibration
from rollick.checkpoints.start.plan import StartPlan
from rollick.checkpoints.transfer.matching import Matching, match
from rollick.checkpoints.transfer.networks import Transfer
from rollick.checkpoints.transfer.scales import has_unmeasured
from rollick.checkpoints.transfer.summary import (
    as_table,
    describe_changes,
    game_rows,
    kept_rows,
    network_rows,
)
from rollick.core.errors import ResultsError
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.learn.imitation.distillation import Distillation
from rollick.learn.learner import Learner
from rollick.learn.rewards.exploration import Exploration
from rollick.nn.policy import Policy, PolicyDesign
from rollick.nn.roles import CRITICS, POLICY, roles_of

logger = logging.getLogger(__name__)

DISTILLATION_STEPS, _LEAST_DISTILLATION_STEPS = 16_000, 1000
"""It takes no more than half of `max_steps`."""


class Preparations(NamedTuple):
    """What a loaded learner still needs the game's first steps for."""

    calibration: Calibration | None = None
    distillation: Distillation | None = None


def live_checkpoint(learner: Learner) -> Checkpoint:
    """Gather a learner's own tensors. Writing to them restores it."""
    tensors = learner.policy.state_dict(prefix=f"{POLICY}.")
    networks: dict[str, nn.Module] = {POLICY: learner.policy}
    for optimizer in learner.optimizers:
        tensors |= optimizer.state_dict()
        networks |= dict(optimizer.networks.named_children())
    roles = roles_of(networks)
    return Checkpoint(0, tensors, learner.policy.design.spec.actions.branches, roles)


def load(plan: StartPlan, learner: Learner) -> Preparations:
    """Write the plan's checkpoint, if it has one, into a learner that was built by that plan."""
    if not plan.checkpoint:
        return Preparations()
    if plan.path:
        at_step = f", at step {plan.step}" if plan.step else ""
        logger.info("%s starts from %s%s.", plan.name, plan.path, at_step)
    if plan.restores and plan.path:
        saved = plan.checkpoint if learner.optimizers else plan.checkpoint.only(f"{POLICY}.")
        return _restore(plan.path, saved, learner)
    return _carry_over(plan, plan.checkpoint, learner)


def _restore(path: Path, saved: Checkpoint, learner: Learner) -> Preparations:
    """Restore every tensor, or explain why the checkpoint is not one of this game and settings."""
    design, live, listed = learner.policy.design, live_checkpoint(learner), ""
    if "design" in saved.values:  # For ML-Agents' checkpoints, only the tensors say what differs.
        old = read_design(saved.values["design"])
        listed = as_table([*describe_changes(old.spec, design.spec), *network_rows(old, design)])
    if listed := listed or "".join(f"\n  {misfit}" for misfit in saved.restore(live)):
        raise ResultsError(
            f"The game or the settings have changed since {path} was saved:{listed}\nThat file "
            "is as it was. To keep what the agent has learnt, start a new run from it, with "
            f"`--run-id NEW_NAME --initialize-from {path.parent.parent.name}`."
        )
    if not has_unmeasured(saved.only("policy.normalizer.").tensors):
        return Preparations()
    # The run had new inputs, and was stopped before it had measured them.
    unchanged = match(design.spec, design.spec, {})
    transfer = Transfer(policy_in(saved, path), saved.tensors, saved.roles, unchanged)
    return Preparations(Calibration.if_needed(learner.policy, live, transfer))


def _carry_over(plan: StartPlan, saved: Checkpoint, learner: Learner) -> Preparations:
    """Carry over all that still fits, and log what that was."""
    policy, live = learner.policy, live_checkpoint(learner)
    old = _old_policy(plan.path or Path(), saved, plan.spec)
    matching = match(old.design.spec, plan.spec, plan.changes)
    transfer = Transfer(old, saved.tensors, saved.roles, matching)
    outcome = transfer.into(live.tensors, live.roles)
    rows = [*game_rows(matching), *network_rows(old.design, plan.design)]
    if plan.path and (rows or not all(outcome.kept.values())):
        table = as_table([*rows, *kept_rows(outcome.kept)])
        logger.info("%s keeps what still fits of %s:%s", plan.name, plan.path, table)
    if not plan.path:  # The same run goes on, and so does its search for a reward.
        saved.only(f"{Exploration.name}.").restore(live)
    if not outcome.has_critic:
        learner.warm_up_critic(is_clone=set(saved.roles.values()).isdisjoint(CRITICS))

    losses, distillation = outcome.losses + _losses(old, policy), None
    steps = min(DISTILLATION_STEPS, plan.settings.max_steps // 2)
    if losses and learner.optimizers and steps >= _LEAST_DISTILLATION_STEPS:
        teacher, teachers_losses = _teacher(old, plan.design, matching)
        if mended := [loss for loss in losses if loss not in teachers_losses]:
            logger.info(
                "%s spends its first %d steps on learning to act as it did, because %s.",
                *(plan.name, steps, "; ".join(mended)),
            )
            losses = teachers_losses
            distillation = Distillation(teacher, policy, steps, learner.context)
    if matching.dropped or any(pair.removed for pair in matching.pairs):
        losses.append("it loses inputs or actions that it had")
    if losses:
        logger.warning("%s will not play quite as it did: %s.", plan.name, "; ".join(losses))
    return Preparations(Calibration.if_needed(policy, live, transfer), distillation)


def _teacher(old: Policy, new: PolicyDesign, matching: Matching) -> tuple[Policy, list[str]]:
    """Fit the old policy, with its own network, to the new game. Give what even that one loses."""
    network = old.design.network
    if not any(sensor.is_picture for sensor in old.design.spec.sensors):
        network = network.model_copy(update={"vis_encode_type": new.network.vis_encode_type})
    teacher = Policy(PolicyDesign(new.spec, network, old.design.gaussian))
    tensors, roles = old.state_dict(prefix=f"{POLICY}."), roles_of({POLICY: old})
    transfer = Transfer(old, tensors, roles, matching)
    return teacher, transfer.into(teacher.state_dict(prefix=f"{POLICY}."), roles).losses


def _losses(old_policy: Policy, new_policy: Policy) -> list[str]:
    """Name the changes that tensors do not show, and that make a policy act otherwise."""
    old, new, losses = old_policy.design, new_policy.design, []
    for key in ("normalize_pictures", "normalize_entities"):
        if getattr(old.network, key) and not getattr(new.network, key):
            losses.append(f"`{key}` was switched off")
    if _layers_with_norm(old_policy) != _layers_with_norm(new_policy):
        losses.append("layers with `layer_norm` cannot change without losing much of their skill")
    if old.gaussian is not new.gaussian and old.spec.actions.continuous:
        losses.append("this trainer squashes actions by another curve, so they move by up to 0.15")
    return losses


def _layers_with_norm(policy: Policy) -> list[int]:
    """Give the width of each layer that has layer norm."""
    widths = [len(x) for x in policy.backbone.trunk.parameters() if x.ndim == 1]
    return widths if policy.design.network.layer_norm else []


def _old_policy(path: Path, saved: Checkpoint, spec: BehaviorSpec) -> Policy:
    """Rebuild a checkpoint's policy. ML-Agents' sensors follow from its files, or are guessed."""
    if "design" in saved.values:
        return policy_in(saved, path)
    with suppress(ResultsError):
        return policy_in(saved, path)
    actions = ActionSpec(len(saved.tensors.get("policy.continuous.mean.bias", ())), saved.branches)
    unnamed = [replace(x, name=f"obs_{index}") for index, x in enumerate(spec.sensors)]
    guesses = [tuple(unnamed)]
    first_layer = saved.tensors.get("policy.backbone.trunk.0.weight")
    if len(unnamed) == 1 and first_layer is not None:
        guesses.append((SensorSpec("obs_0", (first_layer.shape[1],)),))
    for sensors in guesses:
        with suppress(ResultsError):
            return policy_in(saved, path, ask_game=answering(BehaviorSpec(sensors, actions)))
    raise ResultsError(
        f"{path} does not fit the game, or its weights are not finite. If the game has changed, "
        "put one of that run's .onnx files beside it, which shows its sensors."
    )
