"""When a behavior standardises its observations though its settings do not ask for that."""

import logging
from pathlib import Path

from rollick.config.behavior import BehaviorSettings
from rollick.core.specs import BehaviorSpec
from rollick.learn.algorithms.registry import learner_class
from rollick.store.checkpoint import read_checkpoint

logger = logging.getLogger(__name__)


def with_needed_normalization(
    spec: BehaviorSpec, settings: BehaviorSettings, start: Path | None
) -> BehaviorSettings:
    """Turn `normalize` on for a new clone, and for a policy that was trained with it.

    A clone of unscaled inputs fails with no sign of it, as no game shows how it plays. And weights
    that were trained on scaled inputs are soon wrecked by gradient steps on unscaled ones.
    """
    if learner_class(spec, settings).policy_design(spec, settings).network.normalize:
        return settings
    if not (_was_normalized(start) if start else settings.trainer_type == "bc"):
        return settings
    if start:
        logger.info("%s was trained with `normalize`, so that stays on.", start)
    network = settings.network_settings.model_copy(update={"normalize": True})
    return settings.model_copy(update={"network_settings": network})


def _was_normalized(path: Path) -> bool:
    saved = read_checkpoint(path)
    if design := saved.values.get("design"):
        return bool(design["network"]["normalize"])
    return bool(saved.only("policy.normalizer.").tensors)  # ML-Agents saves only tensors.
