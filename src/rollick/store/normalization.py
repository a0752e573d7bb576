"""When a behavior standardises its observations though its settings do not ask for that."""

import logging
from pathlib import Path

from rollick.config.behavior import BehaviorSettings
from rollick.store.checkpoint import read_checkpoint

logger = logging.getLogger(__name__)


def with_needed_normalization(settings: BehaviorSettings, start: Path | None) -> BehaviorSettings:
    """Turn `normalize` on for a new clone, and for a policy that was trained with it.

    A clone of unscaled inputs fails with no sign of it, as no game shows how it plays. Weights
    that were trained on standardised inputs mean nothing without them.
    """
    network = settings.network_settings
    if network.normalize or not (
        _has_normalizer(start) if start else settings.trainer_type == "bc"
    ):
        return settings
    if start:
        logger.info("%s was trained with `normalize`, so that stays on.", start)
    network = network.model_copy(update={"normalize": True})
    return settings.model_copy(update={"network_settings": network})


def _has_normalizer(path: Path) -> bool:
    return bool(read_checkpoint(path).only("policy.normalizer.").tensors)
