"""What a model costs a game: its size, and its time for a decision."""

import math
import statistics
import time

from rollick.core.model_file import ModelFile
from rollick.evaluation.play.players import Player
from rollick.sdk.model import Model

CROWD = 100
_TRIALS, _MOST_SECONDS = 200, 0.25


def cost(player: Player) -> dict[str, float]:
    """Measure a player's model. Times are in microseconds, on one core."""
    model, data = player.load(), player.model or b""
    constants = ModelFile.FromString(data).graph.constants
    return {
        "bytes": len(data),
        "weights": sum(math.prod(constant.shape) for constant in constants),
        "microseconds_alone": _microseconds(model, 1),
        "microseconds_in_crowd": _microseconds(model, CROWD),
    }


def _microseconds(model: Model, agents: int) -> float:
    """Give the median time for each agent, when this many decide at once."""
    feed = {name: model.zeros(name, agents) + 1 for name in model.inputs}
    times: list[float] = []
    while len(times) < _TRIALS and sum(times) < _MOST_SECONDS:
        start = time.perf_counter()
        model.session.run(None, feed)
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times) / agents
