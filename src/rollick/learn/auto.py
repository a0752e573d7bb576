"""What `auto` decides from an agent's sensors and actions, before it has seen any play."""

from rollick.config.behavior import BehaviorSettings
from rollick.config.network import NetworkSettings
from rollick.core.specs import BehaviorSpec
from rollick.learn.rewards.return_scale import MAX_GAMMA, MIN_GAMMA
from rollick.nn.heads import ClippedGaussian
from rollick.nn.pictures import DESIGNS
from rollick.nn.policy import Policy, PolicyDesign

FEW_ACTIONS = 12
"""With more continuous ones, a small critic cannot tell what each is worth, and PPO learns sooner.
It then needs layer norm, and less noise, or a body with so many joints only thrashes about."""
FIRST_LOG_DEVIATION = -0.6
"""Of the noise on more actions than that. It is 0 for fewer."""
GOAL_VARIANCE = 2
"""With this much, a goal switches units on and off from the start. Otherwise what one goal teaches
cancels out what another does, and no gradient leads to heeding it."""
WIDTH_IN_GROUPS = 64
"""A group's critic runs for every groupmate of every step, and so has to be small."""


def is_off_policy(spec: BehaviorSpec, settings: BehaviorSettings) -> bool:
    """Replay wins with a few continuous actions. It misleads where others learn too."""
    return (
        spec.actions.continuous <= FEW_ACTIONS
        and not (spec.actions.branches or spec.in_groups or settings.self_play)
        and all(sensor.is_vector for sensor in spec.sensors)
        and not settings.network_settings.memory
        and list(settings.reward_signals.active) == ["extrinsic"]
    )


def choose_network(spec: BehaviorSpec, given: NetworkSettings) -> NetworkSettings:
    """Fill in the network's settings that the user has not written."""
    # A hypernetwork makes a whole layer for each row, at many times the cost of all the rest.
    chosen: dict[str, object] = {"normalize": True, "goal_conditioning_type": "none"}
    if spec.actions.continuous > FEW_ACTIONS:
        chosen["layer_norm"] = True
    if spec.in_groups:
        chosen["hidden_units"] = WIDTH_IN_GROUPS
    if sides := [min(sensor.shape[1:]) for sensor in spec.sensors if sensor.is_picture]:
        fitting = [name for name, design in DESIGNS.items() if design.min_side <= min(sides)]
        chosen |= {"vis_encode_type": fitting[0], "normalize_pictures": True}
    unset = {key: value for key, value in chosen.items() if key not in given.model_fields_set}
    return given.model_copy(update=unset)


def choose_first_weights(policy: Policy) -> None:
    policy.backbone.amplify_goals(GOAL_VARIANCE)
    if policy.design.spec.actions.continuous > FEW_ACTIONS:
        assert isinstance(policy.continuous, ClippedGaussian)
        policy.continuous.log_deviation.detach().fill_(FIRST_LOG_DEVIATION)


def describe_choices(design: PolicyDesign, settings: BehaviorSettings) -> dict[str, str]:
    """Put the choices into words, by their titles."""
    spec, network, gamma = design.spec, design.network, settings.given_gamma
    method = "soft actor-critic, which replays its past steps"
    if not is_off_policy(spec, settings):
        method = f"{'MA-POCA' if spec.in_groups else 'PPO'}, which reuses its latest steps"
    parts = [f"{network.num_layers} layers of {network.hidden_units} units"]
    if any(sensor.is_picture for sensor in spec.sensors):
        parts.append(f"the `{network.vis_encode_type}` encoder for pictures")
    parts += ["layer norm"] * bool(network.layer_norm) + ["normalised inputs"] * network.normalize
    parts += ["memory"] * bool(network.memory)
    growing = f"from {MIN_GAMMA} up to {MAX_GAMMA}, as its episodes grow longer"
    guides = [name for name in settings.reward_signals.active if name != "extrinsic"]
    guides += ["its recordings"] * bool(settings.behavioral_cloning)
    return {
        "Method": f"{method}, at an effort of {settings.effort or 1:g}",
        "Network": ", ".join(parts),
        "Discount": growing if gamma is None else f"{gamma:g}, as given",
        "Exploration": " and ".join(guides) or "a bonus for new situations, if rewards are rare",
        "Ends": f"at step {settings.max_steps:,}"
        if settings.has_max_steps
        else "once more steps would add little",
    }
