"""A first configuration, to suit what random play has shown."""

import json
from collections.abc import Iterator, Mapping

from rollick.monitor.recorder.random_play import RandomPlayStats


def suggest(found: Mapping[str, RandomPlayStats], efforts: Mapping[str, float]) -> str:
    lines = [
        "# Written by `rollick init`. `rollick config` shows all other settings.",
        "behaviors:",
    ]
    for name, stats in found.items():
        lines.append(f"  {json.dumps(name, ensure_ascii=not name.isprintable())}:")
        lines += [f"    {text:<24}# {why}" for text, why in _settings(stats, efforts[name])]
    return "\n".join([*lines, ""])


def _settings(stats: RandomPlayStats, effort: float) -> Iterator[tuple[str, str]]:
    yield "trainer_type: auto", "It chooses its own network and settings."
    speed = f"{stats.decisions_per_second:,.0f} decisions a second"
    yield f"effort: {effort:g}", f"How long it learns from each step. It suits {speed}."
    yield "# max_steps: 1_000_000", "Without this, it trains until it stops improving."
    if stats.rivals:
        yield "self_play:", "The game has more than one team."
        yield "  save_steps: 20_000", "How often an opponent joins the pool."
