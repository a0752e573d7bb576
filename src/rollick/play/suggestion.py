"""A first configuration, to suit what random play has shown."""

import json
from collections.abc import Iterator, Mapping

from rollick.play.random_play import RandomPlayStats

_ENCODERS = {"simple": 20, "match3": 5, "fully_connected": 1}
_WIDE_INPUT, _MANY_ACTIONS, _WELL_SCALED = 100, 8, 2


def suggest(found: Mapping[str, RandomPlayStats]) -> str:
    lines = [
        "# Written by `rollick init`. `rollick config` shows all other settings.",
        "behaviors:",
    ]
    for name, stats in found.items():
        lines.append(f"  {json.dumps(name, ensure_ascii=not name.isprintable())}:")
        lines += [
            f"    {text:<34}# {why}" if why else f"    {text}" for text, why in _settings(stats)
        ]
    return "\n".join([*lines, ""])


def _settings(stats: RandomPlayStats) -> Iterator[tuple[str, str]]:
    sensors, actions = stats.spec.sensors, stats.spec.actions
    if stats.in_groups:
        yield "trainer_type: poca", "Its agents are in groups."
    else:
        yield "trainer_type: ppo", "For a slow game, try sac."
    yield "max_steps: 2_000_000", "Decisions of all agents together. You can stop sooner."
    yield "summary_freq: 10_000", ""

    batch_size = (
        128 if not actions.continuous else 1024 if actions.continuous > _MANY_ACTIONS else 512
    )
    kind = (
        "Continuous actions need large" if actions.continuous else "Discrete actions do with small"
    )
    yield "hyperparameters:", ""
    yield f"  batch_size: {batch_size}", f"{kind} batches."
    yield (
        f"  buffer_size: {16 * batch_size}",
        "Steps for each update. More is steadier, and slower.",
    )
    yield "  learning_rate: 3.0e-4", "Lower it if the reward collapses."

    width = sum(sensor.shape[0] for sensor in sensors if sensor.is_vector)
    is_large = width > _WIDE_INPUT or actions.continuous > _MANY_ACTIONS
    yield "network_settings:", ""
    yield f"  hidden_units: {256 if is_large else 128}", "Raise it for a harder task."
    if any(x.sensor.is_vector and not x.sizes.max() < _WELL_SCALED for x in stats.sensors):
        yield "  normalize: true", "Some observations lie well outside -1..1."
    if sides := [min(sensor.shape[1:]) for sensor in sensors if sensor.is_picture]:
        encoder = next(name for name, least in _ENCODERS.items() if least <= min(sides))
        yield f"  vis_encode_type: {encoder}", f"It fits a picture of {min(sides)} pixels."
    if stats.rivals:
        yield "self_play:", "The game has more than one team."
        yield "  save_steps: 20_000", "How often an opponent joins the pool."
        yield "  team_change: 100_000", ""
