"""Statistics from a little random play of a game, and the mistakes that they reveal."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from rollick.core.environment import Environment, GameClosed
from rollick.core.errors import GameError
from rollick.core.specs import BehaviorSpec, SensorSpec
from rollick.core.steps import Array, Step
from rollick.play.actors import RANDOM, ActorSource, EnvRunner

LEAST_SECONDS, LEAST_STEPS = 2, 100
LARGE_VALUE, HUGE_REWARD, ENDLESS_DECISIONS = 100, 20, 1500
"""`LARGE_VALUE` leaves room for Unity's Worm and Crawler, which see distances of around 50."""


class SensorStats:
    """The range and the typical size of each of a sensor's values."""

    def __init__(self, sensor: SensorSpec) -> None:
        self.sensor, self._count, self._squares = sensor, 0, np.zeros(sensor.shape)
        self.low, self.high = np.full(sensor.shape, np.inf), np.full(sensor.shape, -np.inf)

    @property
    def sizes(self) -> Array:
        """The root mean square of each value."""
        return np.sqrt(self._squares / max(1, self._count))

    def add(self, seen: Array) -> None:
        self.low, self.high = np.minimum(self.low, seen.min(0)), np.maximum(self.high, seen.max(0))
        if not self.sensor.bytes:
            self._squares += np.square(seen, dtype=float).sum(0)
        self._count += len(seen)

    def mistakes(self, is_alone: bool) -> Iterator[str]:
        name, sizes = f"The sensor `{self.sensor.name}`", self.sizes
        if not np.isfinite(sizes).all():
            index = np.argwhere(~np.isfinite(sizes))[0].tolist()
            yield f"{name} gives NaN or infinity at {index}. Look for a division by zero."
        elif self.sensor.is_picture and not self.high.any():
            yield f"{name} is all black. A camera cannot render under --no-graphics."
        elif (self.low == self.high).all() and (sizes.size > 1 or is_alone):  # A flag may be rare.
            yield f"{name} is constant. Check that it is filled anew for each decision."
        elif sizes.max() > LARGE_VALUE:
            index = np.argwhere(sizes == sizes.max())[0].tolist()
            yield (
                f"{name} is unscaled: its value at {index} is around {sizes.max():.0f}. Bring "
                "observations to about -1..1, or set `normalize: true`."
            )


class RandomPlayStats:
    """What random play has shown of one behavior: its sensors, rewards, episodes and teams."""

    def __init__(self, spec: BehaviorSpec) -> None:
        self.spec, self.sensors = spec, list(map(SensorStats, spec.sensors))
        self.teams: set[int] = set()
        self.rivals, self.in_groups = False, False
        self.decisions = self.episodes = 0
        self.largest_reward = self.decisions_per_second = 0.0
        self._lengths: Counter[int] = Counter()

    @property
    def agents(self) -> int:
        return len(self._lengths)

    @property
    def is_settled(self) -> bool:
        """Whether enough has been seen that more play would hardly change the findings."""
        has_ends = self.episodes or self._longest > 2 * ENDLESS_DECISIONS
        return bool(self.largest_reward and has_ends and self.decisions >= LEAST_STEPS)

    def add(self, team: int, step: Step) -> None:
        self.teams.add(team)
        for reports in filter(None, (step.decisions, step.endings)):
            rewards = abs(np.r_[reports.reward, reports.group_reward])
            self.largest_reward = float(np.maximum(self.largest_reward, rewards.max()))
            self.in_groups |= bool(reports.group.any())
            for sensor, seen in zip(self.sensors, reports.observations, strict=True):
                sensor.add(seen)
        if step.decisions:
            self.decisions += len(step.decisions.slots)
            self._lengths.update(step.decisions.agents.tolist())
        self.episodes += len(step.endings.slots) if step.endings else 0

    def mistakes(self) -> Iterator[str]:
        for sensor in self.sensors:
            yield from sensor.mistakes(is_alone=len(self.sensors) == 1)
        if not self.largest_reward:
            yield (
                f"No reward ever came, in {self.decisions:,} decisions. If only skill earns one, "
                "add small rewards along the way, curiosity, or recordings."
            )
        elif not self.largest_reward < HUGE_REWARD:
            yield f"Rewards are huge: one was {self.largest_reward:g}. Keep them in about -1..1."
        if not self.episodes and self._longest > ENDLESS_DECISIONS:
            yield (
                f"Episodes never end: none did in {self._longest:,} decisions of one agent. "
                "Set Max Step, or end them."
            )

    @property
    def _longest(self) -> int:
        return max(self._lengths.values(), default=0)


def play_at_random(
    environment: Environment, seconds: float, seed: int
) -> dict[str, RandomPlayStats]:
    """Play at random for `seconds`, or until every behavior has shown a reward and an ending."""
    found: dict[str, RandomPlayStats] = {}
    start = elapsed = 0.0
    with suppress(GameClosed):
        for steps in EnvRunner(environment, [ActorSource(RANDOM)], False, seed).play():
            for (name, team), step in steps.items():
                start = start or time.monotonic()
                found[name] = found.get(name) or RandomPlayStats(step.spec)
                found[name].add(team, step)
            elapsed = start and time.monotonic() - start
            if elapsed > seconds or (
                elapsed > LEAST_SECONDS and all(x.is_settled for x in found.values())
            ):
                break
    if not found:
        raise GameError("The game was stopped before any agent asked for a decision.")
    teams = {team for stats in found.values() for team in stats.teams}
    for stats in found.values():
        stats.rivals = len(teams) > 1
        stats.decisions_per_second = stats.decisions / max(elapsed, 1e-3)
    return found
