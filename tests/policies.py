"""Small policies of every design, for property-based tests."""

import torch
from hypothesis import strategies as st

from rollick.config.sections.network import NetworkSettings
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.nn.heads import ClippedGaussian, TanhGaussian
from rollick.nn.pictures import DESIGNS
from rollick.nn.policy import Policy, PolicyDesign


@st.composite
def policies(draw, of_mlagents=False):
    """With `of_mlagents`, it has none of the settings that only Rollick has."""
    own = st.none() if of_mlagents else st.booleans()
    encoders = [name for name in DESIGNS if not (of_mlagents and name in ("grid", "coarse"))]
    encoder, small = draw(st.sampled_from(encoders)), st.integers(1, 5)
    least, spread = DESIGNS[encoder].min_side, 70 if DESIGNS[encoder].coarse_side else 5
    side = st.integers(least, least + spread)
    shapes = st.tuples(small) | st.tuples(small, small) | st.tuples(small, side, side)
    sensors = tuple(
        SensorSpec("sensor", shape, goal=len(shape) != 2 and draw(st.booleans()))
        for shape in draw(st.lists(shapes, min_size=1, max_size=4))
    )
    if draw(st.booleans()):
        sensors = (SensorSpec("empty", (0,)), *sensors)
    branches = tuple(draw(st.lists(small, max_size=3)))
    network = NetworkSettings(
        normalize=draw(st.booleans()),
        normalize_pictures=draw(own),
        normalize_entities=draw(own),
        pool_entities=draw(own),
        hidden_units=draw(st.integers(2, 12)),
        num_layers=draw(st.integers(0, 3)),
        layer_norm=draw(own),
        vis_encode_type=encoder,
        memory=draw(st.sampled_from([None, {"memory_size": 2}, {"memory_size": 10}])),
        goal_conditioning_type=draw(st.sampled_from(["hyper", "none"])),
        deterministic=draw(st.booleans()),
    )
    actions = ActionSpec(draw(st.integers(0 if branches else 1, 3)), branches)
    spec = BehaviorSpec(sensors, actions, draw(st.sampled_from([(), (2, 0, 1)])))
    torch.manual_seed(draw(st.integers(0, 1000)))
    policy = Policy(
        PolicyDesign(spec, network, draw(st.sampled_from([ClippedGaussian, TanhGaussian])))
    )
    for weights in policy.requires_grad_(False).parameters():  # So that no bias hides at zero.
        weights.add_(torch.randn_like(weights), alpha=0.1)
    policy.normalizer.update([3 * torch.randn(9, *s.shape) + 1 for s in sensors], torch.arange(9))
    return policy
