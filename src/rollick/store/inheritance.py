"""What a behavior's network settings take over from the checkpoint that it starts from."""

import logging
from pathlib import Path

from rollick.config.behavior import BehaviorSettings
from rollick.core.specs import BehaviorSpec
from rollick.learn.registry import learner_class
from rollick.store.checkpoint import read_checkpoint
from rollick.store.designs import read_design
from rollick.store.mlagents_design import infer_network

logger = logging.getLogger(__name__)


def inherited_settings(
    spec: BehaviorSpec, settings: BehaviorSettings, start: Path | None
) -> BehaviorSettings:
    """What the user has not written of the network's shape is as in the checkpoint.

    A default, or a trainer's own choice, would otherwise cut the network down. `normalize` stays on
    even against the user's word, since gradient steps on unscaled inputs soon wreck such weights.
    """
    if not start:
        # A clone of unscaled inputs fails with no sign of it, as no game shows how it plays.
        return _with(settings, {"normalize": True}) if settings.trainer_type == "bc" else settings
    saved, written = read_checkpoint(start).only("policy."), settings.network_settings
    design = read_design(saved.values["design"]) if "design" in saved.values else None
    old = design.network if design else infer_network(saved)
    keys = ["hidden_units", "num_layers", "layer_norm"]
    if any(".encoders." in name for name in saved.tensors):
        keys += ["vis_encode_type", "normalize_pictures"]
    # ML-Agents saves no sensors, so there only a hypernetwork shows that the agent had a goal.
    goals = [x.goal for x in design.spec.sensors] if design else []
    if any(goals) or any(".hyper." in name for name in saved.tensors):
        keys += ["goal_conditioning_type"]
    changes = {key: getattr(old, key) for key in keys if key not in written.model_fields_set}
    chosen = learner_class(spec, settings).policy_design(spec, settings).network
    if old.normalize and not chosen.normalize:
        logger.info("%s was trained with `normalize`, so that stays on.", start)
        changes["normalize"] = True
    return _with(settings, changes)


def _with(settings: BehaviorSettings, changes: dict[str, object]) -> BehaviorSettings:
    network = settings.network_settings.model_copy(update=changes)
    return settings.model_copy(update={"network_settings": network})
