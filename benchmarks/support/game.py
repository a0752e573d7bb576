"""The stand-in's player, with more scenes. `STANDIN` names the stand-in's folder."""

import os
import sys
from pathlib import Path

sys.path += [os.environ["STANDIN"], str(Path(__file__).resolve().parents[2] / "tests")]

import arenas
import numpy as np
import player
from academy import Agent
from scenes import SCENES
from wire import Sensor

NOISE = np.random.default_rng(0).random((64, 1296), np.float32)


class Puppet(Agent):
    """Reports when one of `arenas`' games says so."""

    def __init__(self, academy, role, area):
        self.behavior, self.branches = f"{role.behavior}?team={role.team}", (role.choices,)
        self.sensors = (Sensor("Seen", (role.observations,)),)
        self.group = role.grouped * (area + 1)
        super().__init__(academy)

    def tell(self, report):
        self.seen, self.reward, self.group_reward = report.seen, report.reward, report.group_reward
        self.report(report.done, report.interrupted)

    def observe(self):
        return [self.seen]

    def wants_decision(self):
        return False

    def act(self, continuous, discrete):
        pass


def arena(game):
    def build(academy, count):
        rng, puppets = (
            np.random.default_rng(academy.rng.getrandbits(32)),
            [{} for _ in range(count or 16)],
        )
        plays, reset = [], academy.reset

        def step():
            if not plays:
                plays.extend(arenas.episodes(game, rng, academy.parameter, []) for _ in puppets)
                reports = list(map(next, plays))
            else:
                chosen = [{role: p.action[1][0] for role, p in cast.items()} for cast in puppets]
                reports = [play.send(choices) for play, choices in zip(plays, chosen, strict=True)]
            for area, cast in enumerate(puppets):
                for report in reports[area]:
                    if report.player not in cast:
                        cast[report.player] = Puppet(academy, report.player, area)
                    cast[report.player].tell(report)

        academy.before_step.append(step)
        academy.reset = lambda: (plays.clear(), reset())

    return build


class Footballer(Agent):
    """SoccerTwos' sizes, with nothing to learn."""

    sensors = (Sensor("Ahead", (264,)), Sensor("Behind", (72,)))
    branches = (3, 3, 3)

    def __init__(self, academy, field, team):
        self.behavior, self.group = f"SoccerTwos?team={team}", 1 + 2 * field + team
        super().__init__(academy)

    def observe(self):
        return [NOISE[self.rng.randrange(64), :size] for size in (264, 72)]

    def act(self, continuous, discrete):
        pass


def soccer(academy, count):
    fields = [
        [Footballer(academy, field, team) for team in (0, 0, 1, 1)] for field in range(count or 8)
    ]

    def goals():
        for players in fields:
            if academy.rng.random() < 0.01:
                winners = academy.rng.choice([players[:2], players[2:]])
                for footballer in players:
                    footballer.group_reward = 1 if footballer in winners else -1
                    footballer.end()

    academy.after_step.append(goals)


class Everything(Agent):
    """Every kind of sensor and of action, with nothing to learn."""

    behavior = "Everything?team=0"
    sensors = (
        Sensor("Entities", (4, 3)),
        Sensor("Goal", (2,), goal=True),
        Sensor("Picture", (3, 36, 36)),
        Sensor("Vector", (5,)),
    )
    continuous, branches, max_step, group = 2, (3, 2), 10, 1

    def observe(self):
        noise = NOISE[self.rng.randrange(64)]
        picture = (255 * np.tile(noise, 3)).astype(np.uint8).reshape(3, 36, 36)
        return [noise[:12].reshape(4, 3), noise[12:14], picture, 4 * noise[14:19]]

    def act(self, continuous, discrete):
        self.reward = self.rng.random()


def play_from_warm(academy, brain, options, play=player.play):
    """With `WARM_FRAMES`, the report leaves out the waits of so many first frames."""
    if frames := int(os.environ.get("WARM_FRAMES", "0")):
        academy.after_step.append(lambda: academy.frame == frames and brain.waits.clear())
    play(academy, brain, options)


if __name__ == "__main__":
    player.play = play_from_warm
    games = (arenas.sacrifice, arenas.nim, arenas.chase, arenas.dictation)
    more = {game.__name__: arena(game) for game in games} | {"soccer": soccer}
    player.main(
        SCENES | more | {"everything": lambda academy, _: [Everything(academy) for _ in range(2)]}
    )
