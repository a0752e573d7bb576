"""A network that has grown in any way gives the outputs that it gave before."""

from dataclasses import replace

import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from policies import policies

from rollick.checkpoints.transfer.matching import match
from rollick.checkpoints.transfer.networks import Transfer
from rollick.config.changes import Change, Positions
from rollick.config.sections.network import MemorySettings
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.nn.policy import Policy
from rollick.nn.roles import Role

ROLES = {"policy": Role.POLICY}
AGENTS, SOME = 6, st.sampled_from([0, 0, 1, 3])


def with_new_columns(draw, count):
    """Give the places of `count` old columns among some new ones, and the change that says so."""
    size = count + draw(SOME)
    places = sorted(draw(st.permutations(range(size)))[:count])
    inserted = Positions(frozenset(range(size)) - {*places})
    return size, places, Change(inserted=inserted)


def grown_sensor(draw, sensor):
    """Give the sensor, its change, and a function that puts an old observation into a new one."""
    axis = int(sensor.is_entities)
    size, places, change = with_new_columns(draw, sensor.shape[axis])
    more = draw(SOME)
    if sensor.is_entities:
        grown = replace(sensor, shape=(sensor.shape[0] + more, size))
    else:
        name = f"StackingSensor_size{1 + more}_{sensor.name}" if more else sensor.name
        grown = replace(sensor, name=name, shape=(size * (1 + more), *sensor.shape[1:]))

    def embed(old):
        new = torch.randn(AGENTS, *grown.shape)
        if sensor.is_entities:
            new[:, old.shape[1] :] = 0
            new[:, : old.shape[1], places] = old
        else:
            new[:, [more * size + place for place in places]] = old
        return new

    return grown, change, embed


@st.composite
def growths(draw):
    old = draw(policies())
    spec, network = old.design.spec, old.design.network
    named = tuple(replace(x, name=f"Sensor{index}") for index, x in enumerate(spec.sensors))
    old.design = replace(old.design, spec=replace(spec, sensors=named))

    changes, sources = {}, []
    for index, sensor in enumerate(named):
        if not sensor.is_empty:
            grown, changes[sensor.name], embed = grown_sensor(draw, sensor)
            sources.append((grown, lambda seen, embed=embed, index=index: embed(seen[index])))
    shapes = [(2,), (1, 36, 36)] + [(3, 2)] * (not any(x.is_entities for x in named))
    for shape in draw(st.lists(st.sampled_from(shapes), max_size=2, unique=True)):
        added = SensorSpec(f"Added{len(shape)}", shape, len(shape) == 1 and draw(st.booleans()))
        sources.append((added, lambda seen, shape=shape: torch.randn(AGENTS, *shape)))
    sources = draw(st.permutations(sources))

    continuous, actions, changes["continuous"] = with_new_columns(draw, spec.actions.continuous)
    choices, branches = [], []
    for index, before in enumerate(spec.actions.branches):
        size, places, changes[f"branch {index}"] = with_new_columns(draw, before)
        changes[f"branch {index}"] = changes[f"branch {index}"]._replace(was=f"branch {index}")
        choices.append(places)
        branches.append(size)
    branches += [3] * draw(st.integers(0, 1))

    has_hyper = old.backbone.hyper is not None
    width = network.hidden_units
    grown_network = {
        "hidden_units": width * draw(st.integers(1, 3)) if has_hyper else width + 5 * draw(SOME),
        "num_layers": max(1, network.num_layers) + draw(st.integers(0, 2)),
        "memory": network.memory
        and MemorySettings(memory_size=network.memory_size + 2 * draw(SOME)),
        "normalize": network.normalize or draw(st.booleans()),
        "normalize_entities": network.normalize_entities or draw(st.booleans()),
        "normalize_pictures": network.normalize_pictures or draw(st.booleans()),
    }
    if network.layer_norm:  # Such layers keep their function only at their size.
        del grown_network["hidden_units"], grown_network["num_layers"]
    design = replace(
        old.design,
        spec=BehaviorSpec(tuple(x for x, _ in sources), ActionSpec(continuous, tuple(branches))),
        network=network.model_copy(update=grown_network),
    )
    return old, Policy(design), changes, [embed for _, embed in sources], actions, choices


def observation(sensor, network):
    """A network without a normaliser must get even large values unclipped."""
    values = torch.randn(AGENTS, *sensor.shape)
    if sensor.is_entities:
        return values + values.sign()  # A row near zero would be padding.
    return 20 * values if sensor.is_vector and not network.normalize else values


@settings(max_examples=80)
@given(growths(), st.booleans())
def test_a_grown_network_gives_the_old_outputs(growth, is_calibrated):
    old, new, changes, embeds, actions, choices = growth
    spec = old.design.spec
    assume(not old.design.network.layer_norm or len(old.backbone.trunk) == len(new.backbone.trunk))
    transfer = Transfer(
        old, old.state_dict(prefix="policy."), ROLES, match(spec, new.design.spec, changes)
    )
    steps = [[observation(x, old.design.network) for x in spec.sensors] for _ in range(2)]
    new_steps = [[embed(seen) for embed in embeds] for seen in steps]
    losses = transfer.into(new.state_dict(prefix="policy."), ROLES).losses
    if is_calibrated:
        for seen in 2 * new_steps:  # A value that comes only once may be taken for a glitch.
            transfer.observe(seen)
        transfer.into(new.state_dict(prefix="policy."), ROLES)
    # The one exception: too narrow a layer is put before one that a goal generates.
    assert not losses or (old.backbone.hyper and not len(old.backbone.trunk))
    assume(not losses)

    def outputs(policy, steps):
        memory = torch.zeros(AGENTS, policy.backbone.memory_size)
        allowed = torch.ones(AGENTS, policy.design.spec.actions.choices, dtype=torch.bool)
        for seen in steps:
            distribution, memory = policy.requires_grad_(False)(seen, allowed, memory)
        return distribution

    before, after = outputs(old, steps), outputs(new, new_steps)
    close = {"atol": 1e-3, "rtol": 1e-3}
    torch.testing.assert_close(after.mean[:, actions], before.mean, **close)
    torch.testing.assert_close(after.log_deviation[:, actions], before.log_deviation, **close)
    assert not after.mean[:, [x for x in range(after.mean.shape[1]) if x not in actions]].any()
    for places, old_branch, branch in zip(choices, before.branches, after.branches, strict=False):
        torch.testing.assert_close(branch[:, places].log_softmax(1), old_branch, **close)
        assert (branch[:, places].exp().sum(1) > 0.95).all()
    for branch in after.branches[len(choices) :]:
        torch.testing.assert_close(branch.exp(), torch.tensor([[0.9999, 5e-5, 5e-5]] * AGENTS))
