"""Rules on ray sensors. Each ray gives a flag for every tag, one for a miss, and a distance."""

import math

import numpy as np

from rollick.monitor.diagnosis.evidence import Evidence, SensorSummary
from rollick.monitor.diagnosis.findings import Finding, listed, plural

_LEAST_OBSERVATIONS = 2000


def unseen_tag(evidence: Evidence) -> Finding | None:
    seen = []
    for sensor in evidence.sensors:
        if sensor.count < _LEAST_OBSERVATIONS or not (width := _values_per_ray(sensor)):
            continue
        tags = sensor.high.reshape(-1, width)[:, :-2]
        if len(unseen := np.flatnonzero(~tags.any(0))):
            seen.append(
                f"In {sensor.count:,} observations, no ray of `{sensor.name}` has met "
                f"{plural('element', len(unseen))} {listed(unseen)} of its Detectable Tags."
            )
    advice = (
        "If it should, check that the object has that tag and a collider, that its layer is in the "
        "Ray Layer Mask, and that the rays are at its height."
    )
    if not seen:
        return None
    return Finding("unseen_tag", "note", evidence.behavior, " ".join(seen), advice)


def _values_per_ray(sensor: SensorSummary) -> int | None:
    """Work out a ray sensor's layout, which Unity does not send: only distances are fractions."""
    if not sensor.is_rays or not np.isfinite([sensor.low, sensor.high]).all():
        return None
    is_fraction = (np.stack([sensor.low, sensor.high]) % 1).any(0)
    width = math.gcd(len(is_fraction), *(1 + np.flatnonzero(is_fraction)).tolist())
    # Where few rays have hit anything, that may span several. It then has more than one flag up.
    has_one_flag = sensor.mean.reshape(-1, width)[:, :-1].sum(1).max() <= 1.001
    return width if width > 2 and is_fraction.any() and has_one_flag else None
